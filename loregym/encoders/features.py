"""Token features: lexical ones that need no download, or a frozen Hugging Face encoder's."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from loregym.devices import choose_device
from loregym.encoders.cache import cached_features
from loregym.encoders.pretrained import fingerprint, load_pretrained
from loregym.errors import LoregymError

Texts = Sequence[Sequence[str]]

RECIPE = 1  # Part of the cache key: raise it when `_compute` gives other values.
BATCH_PIECES = 4096
LEXICAL_WIDTH = 128


@runtime_checkable
class Featurizer(Protocol):
    """Anything that turns tokens into the vectors that an env shows."""

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """One row for each token of each text, in order: (tokens, width)."""


@dataclass(frozen=True)
class LexicalFeaturizer:
    """Fixed random codes for a token's word, stem, ending and shape. It needs no vocabulary."""

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        vocabulary: dict[str, int] = {}
        rows = [vocabulary.setdefault(token, len(vocabulary)) for text in texts for token in text]
        codes = np.frombuffer(b"".join(map(_code, vocabulary)), np.uint8)
        bits = np.unpackbits(codes).reshape(len(vocabulary), LEXICAL_WIDTH)
        return (bits.astype(np.float32) - 0.5)[rows]


@lru_cache(maxsize=2**16)
def _code(token: str) -> bytes:
    word = token.lower()
    shape = f"{token[:1].isupper()}{token.isupper()}{token.isalpha()}{any(map(str.isdigit, token))}"
    parts = ((word, 6), (word[:4], 6), (word[-3:], 2), (shape, 2))  # each with its size in bytes
    return b"".join(
        hashlib.shake_128(json.dumps([i, part]).encode()).digest(size)
        for i, (part, size) in enumerate(parts)
    )


@dataclass(frozen=True)
class EncoderFeaturizer:
    """A frozen encoder's `token_states`, computed once and cached on disk."""

    name: str
    weights: str  # the model's fingerprint

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        key = [RECIPE, self.weights, [list(text) for text in texts]]
        features = cached_features(key, lambda: _compute(*self._load(), texts))
        return features.astype(np.float32)

    def _load(self) -> tuple[Any, Any]:
        from loregym.encoders import pieces  # Lexical features must not wait for torch to load.
        from loregym.linear import quickened

        tokenizer, model = load_pretrained(self.name, "AutoModel")
        pieces.check_encoder(tokenizer, model, self.name)
        return tokenizer, quickened(pieces.encoder_of(model)).to(choose_device())


class ResidentFeaturizer(EncoderFeaturizer):
    """The same features for text that is seen once: the model stays in memory, not on disk."""

    @cached_property
    def _pretrained(self) -> tuple[Any, Any]:
        return self._load()

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        return _compute(*self._pretrained, texts).astype(np.float32)


def _compute(tokenizer: Any, model: Any, texts: Texts) -> NDArray[np.float16]:
    import torch

    from loregym.encoders import pieces

    with torch.no_grad():
        states = pieces.token_states(tokenizer, model, texts, BATCH_PIECES)
    return states.cpu().numpy().astype(np.float16)


def load_featurizer(encoder: str | Featurizer, resident: bool = False) -> Featurizer:
    """`"lexical"`, a Hugging Face encoder's name or folder, or a `Featurizer` of your own.

    A `resident` encoder keeps its model in memory between calls, and caches no features on disk.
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
