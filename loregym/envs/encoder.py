"""Features from a frozen Hugging Face encoder, computed once and cached on disk."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from loregym.envs.features import Texts
from loregym.errors import LoregymError
from loregym.pretrained import load_pretrained
from loregym.storage import atomic, cache_dir

RECIPE = 1  # Part of the cache key: raise it when `_compute` gives other values.
BATCH_PIECES = 4096


class _Chunk(NamedTuple):
    """A stretch of one text that fits the encoder's window."""

    pieces: list[int]
    rows: NDArray[np.int64]  # each piece's token; -1 for a special piece


@dataclass(frozen=True)
class EncoderFeaturizer:
    """A token is the mean over its word pieces and over the encoder's layers, scaled to unit variance.

    The low layers keep the word's identity, which decides most triggers, and the high ones add context.
    Text longer than the encoder's window is read in overlapping chunks. A token with no pieces is zeros.
    """

    name: str
    weights: str  # the model's fingerprint

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        key = json.dumps([RECIPE, self.weights, [list(text) for text in texts]])
        path = cache_dir() / "features" / f"{hashlib.sha256(key.encode()).hexdigest()}.safetensors"
        try:
            features = load_file(path)["features"]
        except (FileNotFoundError, SafetensorError):
            features = self._compute(*load_pretrained(self.name, "AutoModel"), texts)
            with atomic(path) as scratch:
                save_file({"features": features}, scratch)
        return features.astype(np.float32)

    def _compute(self, tokenizer: Any, model: Any, texts: Texts) -> NDArray[np.float16]:
        import torch

        if model.config.is_encoder_decoder:
            model = model.get_encoder()
        chunks = sorted(self._chunks(tokenizer, model, texts), key=lambda chunk: -len(chunk.pieces))
        # The last row takes the special pieces and the padding.
        sums = torch.zeros(sum(map(len, texts)) + 1, model.config.hidden_size)
        done = 0
        while done < len(chunks):
            width = len(chunks[done].pieces)
            batch = chunks[done : done + max(1, BATCH_PIECES // width)]
            done += len(batch)
            pieces = np.full((len(batch), width), tokenizer.pad_token_id or 0)
            rows = np.full((len(batch), width), -1)
            for i, chunk in enumerate(batch):
                pieces[i, : len(chunk.pieces)], rows[i, : len(chunk.pieces)] = chunk
            attended = np.arange(width) < np.array([[len(chunk.pieces)] for chunk in batch])
            with torch.no_grad():
                layers = model(
                    input_ids=torch.tensor(pieces, device=model.device),
                    attention_mask=torch.tensor(attended, device=model.device).long(),
                    output_hidden_states=True,
                ).hidden_states
            states = torch.stack([torch.layer_norm(layer, layer.shape[-1:]) for layer in layers]).sum(0)
            sums.index_add_(0, torch.tensor(rows.ravel() % len(sums)), states.flatten(0, 1).cpu())
        return torch.layer_norm(sums[:-1], sums.shape[-1:]).numpy().astype(np.float16)

    def _chunks(self, tokenizer: Any, model: Any, texts: Texts) -> Iterator[_Chunk]:
        if not tokenizer.is_fast:
            raise LoregymError(
                f"the tokenizer of {self.name!r} gives no character offsets; use another encoder"
            )
        # RoBERTa's table of positions has two rows that no piece can use.
        window = min(
            tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 514) - 2, 512
        )
        first_row = 0
        for text in texts:
            ends = np.cumsum([len(token) + 1 for token in text])
            encoded = tokenizer(
                " ".join(text),
                truncation=True,
                max_length=window,
                stride=window // 4,
                return_overflowing_tokens=True,
                return_offsets_mapping=True,
                split_special_tokens=True,  # "[SEP]" in a user's text is text
            )
            for pieces, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
                start, end = np.array(offsets, np.int64).reshape(-1, 2).T
                if (end > start).any():
                    yield _Chunk(
                        pieces, np.where(end > start, first_row + np.searchsorted(ends, end, "right"), -1)
                    )
            first_row += len(text)


class ResidentFeaturizer(EncoderFeaturizer):
    """The same features for text that is seen once: the model stays in memory, and nothing goes to disk."""

    @cached_property
    def _pretrained(self) -> tuple[Any, Any]:
        return load_pretrained(self.name, "AutoModel")

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        return self._compute(*self._pretrained, texts).astype(np.float32)
