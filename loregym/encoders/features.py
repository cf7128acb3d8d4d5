"""Token features: lexical ones that need no download, or a frozen Hugging Face encoder's."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from loregym.devices import choose_device
from loregym.encoders.cache import cached_features
from loregym.encoders.pretrained import fingerprint, load_pretrained
from loregym.errors import LoregymError

if TYPE_CHECKING:  # transformers is slow to import.
    from transformers import PreTrainedModel, PreTrainedTokenizerFast

Texts = Sequence[Sequence[str]]

FEATURES_VERSION = 1  # Part of the cache key: raise it when `_compute` gives other values.
BATCH_PIECES = 4096
LEXICAL_WIDTH = 128


@runtime_checkable
class Featurizer(Protocol):
    """A featurizer turns tokens into the vectors that an env shows."""

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """Return a row for each token of each text, in order: (tokens, width)."""


@dataclass(frozen=True)
class LexicalFeaturizer:
    """Hashes a token's word, stem, ending and shape into fixed codes. It needs no vocabulary."""

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        vocabulary: dict[str, int] = {}
        rows = [vocabulary.setdefault(token, len(vocabulary)) for text in texts for token in text]
        codes = np.frombuffer(b"".join(map(_code, vocabulary)), np.uint8)
        bits = np.unpackbits(codes).reshape(len(vocabulary), LEXICAL_WIDTH)
        return (bits.astype(np.float32) - 0.5)[rows]


@lru_cache(maxsize=2**16)
def _code(token: str) -> bytes:
    word = token.lower()
    has_digit = any(map(str.isdigit, token))
    shape = f"{token[:1].isupper()}{token.isupper()}{token.isalpha()}{has_digit}"
    stem = word[:4]
    ending = word[-3:]
    parts = ((word, 6), (stem, 6), (ending, 2), (shape, 2))  # each with its size in bytes
    return b"".join(
        hashlib.shake_128(json.dumps([i, part]).encode()).digest(size)
        for i, (part, size) in enumerate(parts)
    )


@dataclass(frozen=True)
class EncoderFeaturizer:
    """Computes a frozen encoder's `token_states` once, and caches them on disk."""

    name: str
    weights: str  # the model's fingerprint

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        key = [FEATURES_VERSION, self.weights, [list(text) for text in texts]]
        features = cached_features(key, lambda: _compute(*self._load(), texts))
        return features.astype(np.float32)

    def _load(self) -> tuple["PreTrainedTokenizerFast", "PreTrainedModel"]:
        from loregym.encoders import pieces  # Lexical features must not wait for torch to load.
        from loregym.linear import quickened

        tokenizer, model = load_pretrained(self.name, "AutoModel")
        pieces.check_encoder(tokenizer, model, self.name)
        return tokenizer, quickened(pieces.encoder_of(model)).to(choose_device())


class ResidentFeaturizer(EncoderFeaturizer):
    """Keeps the encoder in memory and caches nothing, which suits text that is seen once."""

    @cached_property
    def _pretrained(self) -> tuple["PreTrainedTokenizerFast", "PreTrainedModel"]:
        return self._load()

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        return _compute(*self._pretrained, texts).astype(np.float32)


def _compute(
    tokenizer: "PreTrainedTokenizerFast", model: "PreTrainedModel", texts: Texts
) -> NDArray[np.float16]:
    import torch

    from loregym.encoders import pieces

    with torch.no_grad():
        states = pieces.token_states(tokenizer, model, texts, BATCH_PIECES)
    return states.cpu().numpy().astype(np.float16)


def load_featurizer(encoder: str | Featurizer, resident: bool = False) -> Featurizer:
    """Return the featurizer that an env's `encoder` argument names.

    Args:
        encoder: `"lexical"`, a Hugging Face encoder's name or folder, or a `Featurizer` of yours.
        resident: Whether to keep the model in memory between calls, and cache nothing on disk.
    """
    if encoder == "lexical":
        return LexicalFeaturizer()
    if isinstance(encoder, str):
        featurizer = ResidentFeaturizer if resident else EncoderFeaturizer
        return featurizer(encoder, fingerprint(encoder))
    if not isinstance(encoder, Featurizer):
        raise LoregymError(
            f"encoder must be 'lexical', a model's name or a Featurizer, not {encoder!r}"
        )
    return encoder
