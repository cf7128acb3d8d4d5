"""Token features: lexical ones that need no download, or a frozen Hugging Face encoder's."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from loregym.errors import LoregymError
from loregym.pretrained import fingerprint

Texts = Sequence[Sequence[str]]


@runtime_checkable
class Featurizer(Protocol):
    def encode(self, texts: Texts) -> NDArray[np.float32]:
        """One row for each token of each text, in order: (tokens, width)."""


@dataclass(frozen=True)
class LexicalFeaturizer:
    """Fixed random codes for a token's word, stem, ending and shape. No vocabulary is needed or kept."""

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        rows: dict[str, int] = {}
        index = [rows.setdefault(token, len(rows)) for text in texts for token in text]
        codes = np.frombuffer(b"".join(map(_code, rows)), np.uint8).reshape(len(rows), 16)
        return (np.unpackbits(codes, axis=1).astype(np.float32) - 0.5)[index]


@lru_cache(maxsize=2**16)
def _code(token: str) -> bytes:
    word = token.lower()
    shape = f"{token[:1].isupper()}{token.isupper()}{token.isalpha()}{any(map(str.isdigit, token))}"
    parts = ((word, 6), (word[:4], 6), (word[-3:], 2), (shape, 2))
    return b"".join(
        hashlib.shake_128(json.dumps([i, part]).encode()).digest(n)
        for i, (part, n) in enumerate(parts)
    )


def load_featurizer(encoder: str | Featurizer, resident: bool = False) -> Featurizer:
    """`"lexical"`, a Hugging Face encoder's name or folder, or a `Featurizer` of your own.

    A `resident` encoder keeps its model in memory between calls, and caches no features on disk.
    """
    if encoder == "lexical":
        return LexicalFeaturizer()
    if isinstance(encoder, str):
        from loregym.envs.encoder import EncoderFeaturizer, ResidentFeaturizer

        return (ResidentFeaturizer if resident else EncoderFeaturizer)(
            encoder, fingerprint(encoder)
        )
    if not isinstance(encoder, Featurizer):
        raise LoregymError(
            f"encoder must be 'lexical', a model's name or a Featurizer, not {encoder!r}"
        )
    return encoder
