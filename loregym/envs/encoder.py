"""Features from a frozen Hugging Face encoder, computed once and cached on disk."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from loregym.envs.features import Texts
from loregym.pretrained import load_pretrained
from loregym.storage import atomic, cache_dir

RECIPE = 1  # Part of the cache key: raise it when `_compute` gives other values.
BATCH_PIECES = 4096


@dataclass(frozen=True)
class EncoderFeaturizer:
    """See `token_states`."""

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

        from loregym.envs import pieces
        from loregym.linear import quickened

        pieces.check_tokenizer(tokenizer, self.name)
        with torch.no_grad():
            states = pieces.token_states(
                tokenizer, quickened(pieces.encoder_of(model)), texts, BATCH_PIECES
            )
        return states.cpu().numpy().astype(np.float16)


class ResidentFeaturizer(EncoderFeaturizer):
    """The same features for text that is seen once: the model stays in memory, and nothing goes to disk."""

    @cached_property
    def _pretrained(self) -> tuple[Any, Any]:
        return load_pretrained(self.name, "AutoModel")

    def encode(self, texts: Texts) -> NDArray[np.float32]:
        return self._compute(*self._pretrained, texts).astype(np.float32)
