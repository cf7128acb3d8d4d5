"""A vector for each token from a Hugging Face encoder, which reads word pieces in a window of fixed size."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loregym.encoders.batching import by_length
from loregym.errors import LoregymError

Read = Callable[[NDArray[np.int64], list[int]], Tensor]  # from padded pieces and their lengths


class _Chunk(NamedTuple):
    """A stretch of one text that fits the encoder's window."""

    pieces: list[int]
    rows: NDArray[np.int64]  # each piece's token; -1 for a special piece


def check_tokenizer(tokenizer: Any, name: str) -> None:
    if not tokenizer.is_fast:
        raise LoregymError(
            f"the tokenizer of {name!r} gives no character offsets; use another encoder"
        )


def encoder_of(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model


def layer_sum(layers: Sequence[Tensor]) -> Tensor:
    """The low layers keep the word's identity, which decides most triggers, and the high ones add context."""
    return torch.stack([torch.layer_norm(layer.float(), layer.shape[-1:]) for layer in layers]).sum(
        0
    )


def hidden_states(
    model: Any, pieces: NDArray[np.int64], lengths: Sequence[int]
) -> Sequence[Tensor]:
    """The embeddings and each layer's output: (chunks, pieces, width)."""
    attended = np.arange(pieces.shape[1]) < np.array(lengths)[:, None]
    return model(
        input_ids=torch.tensor(pieces, device=model.device),
        attention_mask=torch.tensor(attended, device=model.device).long(),
        output_hidden_states=True,
    ).hidden_states


def token_states(
    tokenizer: Any,
    model: Any,
    texts: Sequence[Sequence[str]],
    batch_pieces: int,
    read: Read | None = None,
) -> Tensor:
    """A token is the mean over its word pieces, scaled to unit variance. A token with no pieces is zeros.

    `read` gives the pieces' states, by default the mean over the encoder's layers. Text longer than the
    encoder's window is read in overlapping chunks.
    """
    chunks = list(_chunks(tokenizer, model, texts))
    # The last row takes the special pieces and the padding.
    sums = torch.zeros(sum(map(len, texts)) + 1, model.config.hidden_size, device=model.device)
    for indices in by_length([len(chunk.pieces) for chunk in chunks], batch_pieces):
        batch = [chunks[i] for i in indices]
        width = len(batch[0].pieces)
        pieces = np.full((len(batch), width), tokenizer.pad_token_id or 0)
        rows = np.full((len(batch), width), -1)
        for i, chunk in enumerate(batch):
            pieces[i, : len(chunk.pieces)], rows[i, : len(chunk.pieces)] = chunk
        lengths = [len(chunk.pieces) for chunk in batch]
        states = read(pieces, lengths) if read else layer_sum(hidden_states(model, pieces, lengths))
        sums.index_add_(
            0, torch.tensor(rows.ravel() % len(sums), device=sums.device), states.flatten(0, 1)
        )
    return torch.layer_norm(sums[:-1], sums.shape[-1:])


def _chunks(tokenizer: Any, model: Any, texts: Sequence[Sequence[str]]) -> Iterator[_Chunk]:
    # RoBERTa's table of positions has two rows that no piece can use.
    window = min(
        tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 514) - 2, 512
    )
    encoded = tokenizer(
        [" ".join(text) for text in texts],
        truncation=True,
        max_length=window,
        stride=window // 4,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
        split_special_tokens=True,  # "[SEP]" in a user's text is text
    )
    first_rows = np.cumsum([0, *map(len, texts)])
    ends = [np.cumsum([len(token) + 1 for token in text]) for text in texts]
    columns = (
        encoded[key] for key in ("overflow_to_sample_mapping", "input_ids", "offset_mapping")
    )
    for text, pieces, offsets in zip(*columns, strict=True):
        start, end = np.array(offsets, np.int64).reshape(-1, 2).T
        if (end > start).any():
            rows = first_rows[text] + np.searchsorted(ends[text], end, "right")
            yield _Chunk(pieces, np.where(end > start, rows, -1))
