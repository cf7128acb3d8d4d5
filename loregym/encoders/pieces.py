"""A vector for each token, from a Hugging Face encoder that reads word pieces."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loregym.encoders.batching import by_length
from loregym.encoders.pretrained import first_line
from loregym.encoders.progress import report_batches
from loregym.errors import LoregymError

if TYPE_CHECKING:  # transformers is slow to import.
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

MAX_CHUNK_PIECES = 512
PROBE_SHAPE = (1, 8)  # (chunks, pieces)

# From padded piece ids (chunks, pieces) and each chunk's length to states (chunks, pieces, width).
PieceEncoder = Callable[[NDArray[np.int64], list[int]], Tensor]


class _Chunk(NamedTuple):
    """A stretch of one text that the encoder can read at once."""

    ids: list[int]
    tokens: NDArray[np.int64]  # each piece's token, counted through all texts; -1 if it is special


def check_tokenizer(
    tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel", name: str
) -> None:
    """Refuse a tokenizer whose pieces cannot be traced to tokens, or that is another model's."""
    if not tokenizer.is_fast:
        raise LoregymError(
            f"the tokenizer of {name!r} gives no character offsets; use another encoder"
        )
    rows = getattr(model.config, "vocab_size", math.inf)
    if tokenizer.vocab_size > rows:
        raise LoregymError(
            f"the tokenizer of {name!r} has {tokenizer.vocab_size:,} pieces, and the model only "
            f"{rows:,}; save the model's own tokenizer beside its weights"
        )


def check_encoder(
    tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel", name: str
) -> None:
    """Refuse a model that does not give a state of one width for each piece in each layer."""
    check_tokenizer(tokenizer, model, name)
    refusal = f"{name!r}, a {model.config.model_type} model, cannot serve as an encoder"
    try:
        layers = probe(encoder_of(model))
        shapes = {tuple(layer.shape) for layer in layers}
        expected = (*PROBE_SHAPE, model.config.hidden_size)
    except Exception as error:  # Each architecture fails in its own way.
        raise LoregymError(f"{refusal} ({first_line(error)}); use another") from error
    if shapes != {expected}:
        raise LoregymError(f"{refusal}, as its layers differ in length or width; use another")


@torch.no_grad()
def probe(model: "PreTrainedModel") -> Sequence[Tensor]:
    """Return the `hidden_states` of a short made-up input, which show how a model behaves."""
    return hidden_states(model, np.zeros(PROBE_SHAPE, np.int64), [PROBE_SHAPE[1]])


def encoder_of(model: "PreTrainedModel") -> "PreTrainedModel":
    """Return the model without its decoder, if it has both parts."""
    return model.get_encoder() if model.config.is_encoder_decoder else model


def normalized(states: Tensor) -> Tensor:
    """Scale each state to zero mean and unit variance, in fp32."""
    return torch.layer_norm(states.float(), states.shape[-1:])


def layer_sum(layers: Sequence[Tensor]) -> Tensor:
    """Return the sum of the normalised layers.

    The low ones keep the word's identity, which decides most triggers. The high ones add context.
    """
    return torch.stack([normalized(layer) for layer in layers]).sum(0)


def hidden_states(
    model: "PreTrainedModel", ids: NDArray[np.int64], lengths: Sequence[int]
) -> Sequence[Tensor]:
    """Return the embeddings and each layer's output, each (chunks, pieces, width)."""
    attended = np.arange(ids.shape[1]) < np.array(lengths)[:, None]  # (chunks, pieces)
    return model(
        input_ids=torch.tensor(ids, device=model.device),
        attention_mask=torch.tensor(attended, device=model.device).long(),
        output_hidden_states=True,
    ).hidden_states


def token_states(
    tokenizer: "PreTrainedTokenizerFast",
    model: "PreTrainedModel",
    texts: Sequence[Sequence[str]],
    batch_pieces: int,
    encode: PieceEncoder | None = None,
) -> Tensor:
    """Return a row for each token of each text: (tokens, width).

    A token is the mean of its pieces, scaled to unit variance, or zeros if it has none. `encode`
    gives the pieces' states, by default the mean of the encoder's layers. Text that is too long
    for the encoder is read in overlapping chunks.
    """
    chunks = list(_chunks(tokenizer, model, texts))
    # The last row takes the special pieces and the padding.
    sums = torch.zeros(sum(map(len, texts)) + 1, model.config.hidden_size, device=model.device)
    batches = list(by_length(_padded_lengths(model, chunks), batch_pieces))
    for done, indices in enumerate(batches):
        report_batches(done, len(batches))
        batch = [chunks[i] for i in indices]
        lengths = [len(chunk.ids) for chunk in batch]
        shape = (len(batch), max(lengths))
        ids = np.full(shape, tokenizer.pad_token_id or 0)
        tokens = np.full(shape, -1)
        for row, chunk in enumerate(batch):
            ids[row, : lengths[row]] = chunk.ids
            tokens[row, : lengths[row]] = chunk.tokens
        states = encode(ids, lengths) if encode else layer_sum(hidden_states(model, ids, lengths))
        rows = torch.tensor(tokens.ravel() % len(sums), device=sums.device)
        sums.index_add_(0, rows, states.flatten(0, 1))
    report_batches(len(batches), len(batches))
    return normalized(sums[:-1])


def _padded_lengths(model: "PreTrainedModel", chunks: Sequence[_Chunk]) -> list[int]:
    """Longformer pads even the shortest chunk to its attention window, and memory follows that."""
    multiple = int(np.max(getattr(model.config, "attention_window", 1)))
    return [math.ceil(len(chunk.ids) / multiple) * multiple for chunk in chunks]


def _chunk_size(tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel") -> int:
    limits = [MAX_CHUNK_PIECES, tokenizer.model_max_length]
    positions = getattr(model.config, "max_position_embeddings", -1)
    if positions > 0:  # XLNet's -1 means that there is no limit.
        limits.append(positions - 2)  # RoBERTa's table has two rows that no piece can use.
    return min(limits)


def _chunks(
    tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel", texts: Sequence[Sequence[str]]
) -> Iterator[_Chunk]:
    size = _chunk_size(tokenizer, model)
    encoded = tokenizer(
        [" ".join(text) for text in texts],
        truncation=True,
        max_length=size,
        stride=size // 4,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        split_special_tokens=True,  # "[SEP]" in a user's text is text
    )
    first_tokens = np.cumsum([0, *map(len, texts)])
    # These count characters, with the space after each token.
    token_ends = [np.cumsum([len(token) + 1 for token in text]) for text in texts]
    for chunk, text in enumerate(encoded["overflow_to_sample_mapping"]):
        offsets = np.array(encoded["offset_mapping"][chunk], np.int64).reshape(-1, 2)
        starts, ends = offsets.T
        in_text = ends > starts  # A special piece covers no character.
        if in_text.any():
            tokens = first_tokens[text] + np.searchsorted(token_ends[text], ends, "right")
            yield _Chunk(encoded["input_ids"][chunk], np.where(in_text, tokens, -1))
