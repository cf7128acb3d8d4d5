"""A vector for each token, from a Hugging Face encoder that reads word pieces."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loregym.encoders import int8
from loregym.encoders.batching import by_equal_length, by_length
from loregym.encoders.pretrained import first_line
from loregym.encoders.progress import report_batches
from loregym.errors import LoregymError

if TYPE_CHECKING:  # transformers is slow to import.
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

MAX_CHUNK_PIECES = 512
INT8_PADDING = 4  # In int8, a chunk is padded to a multiple of this.
PROBE_SHAPE = (1, 8)  # (chunks, pieces)

# From padded piece ids (chunks, pieces) and each chunk's length to states (chunks, pieces, width).
PieceEncoder = Callable[[NDArray[np.int64], list[int]], Tensor]


class _Chunk(NamedTuple):
    """A stretch of one text that the encoder can read at once."""

    ids: list[int]
    tokens: NDArray[np.int64]  # each piece's token, counted through all texts; -1 if it is special


class PieceBatch(NamedTuple):
    """Holds some chunks, padded to one length."""

    ids: NDArray[np.int64]  # (chunks, pieces)
    lengths: list[int]  # without padding
    tokens: NDArray[np.int64]  # (chunks, pieces), as in `_Chunk`; padding is -1 too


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
    # The last row takes the special pieces and the padding.
    sums = torch.zeros(sum(map(len, texts)) + 1, model.config.hidden_size, device=model.device)
    for ids, lengths, tokens in piece_batches(tokenizer, model, texts, batch_pieces):
        states = encode(ids, lengths) if encode else layer_sum(hidden_states(model, ids, lengths))
        rows = torch.tensor(tokens.ravel() % len(sums), device=sums.device)
        sums.index_add_(0, rows, states.flatten(0, 1))
    return normalized(sums[:-1])


def piece_batches(
    tokenizer: "PreTrainedTokenizerFast",
    model: "PreTrainedModel",
    texts: Sequence[Sequence[str]],
    batch_pieces: int,
) -> Iterator[PieceBatch]:
    """Cut the texts into chunks, and yield those in batches of about `batch_pieces`."""
    chunks = list(_chunks(tokenizer, model, texts))
    batches = list(_batches(model, chunks, chunk_size(tokenizer, model), batch_pieces))
    for done, (batch, padded_length) in enumerate(batches):
        report_batches(done, len(batches))
        lengths = [len(chunk.ids) for chunk in batch]
        shape = (len(batch), padded_length)
        ids = np.full(shape, tokenizer.pad_token_id or 0)
        tokens = np.full(shape, -1)
        for row, chunk in enumerate(batch):
            ids[row, : lengths[row]] = chunk.ids
            tokens[row, : lengths[row]] = chunk.tokens
        yield PieceBatch(ids, lengths, tokens)
    report_batches(len(batches), len(batches))


def quantize(tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel") -> None:
    """Have the model compute in int8 where that is faster; see `int8.quantize`."""
    model.eval()
    int8.quantize(model, lambda texts: token_states(tokenizer, model, texts, MAX_CHUNK_PIECES))


def _batches(
    model: "PreTrainedModel", chunks: Sequence[_Chunk], max_length: int, pieces: int
) -> Iterator[tuple[list[_Chunk], int]]:
    """Yield each batch's chunks, and the length to which they are padded."""
    lengths = [len(chunk.ids) for chunk in chunks]
    # Longformer pads even the shortest chunk to its attention window, and memory follows that.
    window = int(np.max(getattr(model.config, "attention_window", 1)))
    if not int8.is_quantized(model):
        for indices in by_length(_rounded_up(lengths, window), pieces):
            yield [chunks[i] for i in indices], max(lengths[i] for i in indices)
        return

    # Padding changes the last bits of attention's sums, and rounding to int8 magnifies that. So a
    # chunk's padding must follow from its own length.
    padded_lengths = _rounded_up(lengths, max(window, INT8_PADDING))
    is_fused = model.get_correct_attn_implementation(None) != "eager"
    for indices in by_equal_length(padded_lengths, pieces):
        batch = [chunks[i] for i in indices]
        length = padded_lengths[indices[0]]
        # Unfused attention sums in another order for a batch of one, so a chunk that could have had
        # company gets a twin, whose states are dropped.
        if not is_fused and len(batch) == 1 and 2 * length <= pieces:
            batch.append(batch[0]._replace(tokens=np.full_like(batch[0].tokens, -1)))
        yield batch, min(length, max_length)


def _rounded_up(lengths: Sequence[int], multiple: int) -> list[int]:
    return [math.ceil(length / multiple) * multiple for length in lengths]


def chunk_size(tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel") -> int:
    """Return the most pieces that the model reads at once."""
    limits = [MAX_CHUNK_PIECES, tokenizer.model_max_length]
    positions = getattr(model.config, "max_position_embeddings", -1)
    if positions > 0:  # XLNet's -1 means that there is no limit.
        limits.append(positions - 2)  # RoBERTa's table has two rows that no piece can use.
    return min(limits)


def _chunks(
    tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel", texts: Sequence[Sequence[str]]
) -> Iterator[_Chunk]:
    size = chunk_size(tokenizer, model)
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
