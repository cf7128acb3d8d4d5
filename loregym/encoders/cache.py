"""Features and replies on disk. A cache that is full, read-only or damaged costs only time."""

import hashlib
import json
import logging
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from loregym.storage import atomic, cache_dir

Features = NDArray[np.float16]  # (tokens, width)

_log = logging.getLogger("loregym")


def cached_features(key: object, compute: Callable[[], Features]) -> Features:
    """Return the features stored under `key`, a JSON value. `compute` gives them if none are."""
    name = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    path = cache_dir() / "features" / f"{name}.safetensors"
    features = _read(path)
    if features is None:
        features = compute()
        write_to_cache(path, save({"features": features, "checksum": _checksum(features)}))
    return features


def write_to_cache(path: Path, content: bytes) -> None:
    """Write the whole file, or else nothing but a warning."""
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(content)
    except OSError as error:
        _warn_once(path.parent, error.strerror)


@cache
def _warn_once(folder: Path, cause: str) -> None:
    _log.warning(
        "Results cannot be cached in %s (%s), so they will be computed again; "
        "set LOREGYM_CACHE to another folder.",
        folder,
        cause,
    )


def _read(path: Path) -> Features | None:
    try:
        # The file is not mapped, because a fault in a mapped file ends the process.
        stored = load(path.read_bytes())
        features = stored["features"]
        intact = np.array_equal(stored["checksum"], _checksum(features))
    except (OSError, SafetensorError, KeyError):
        return None
    return features if intact else None


def _checksum(features: Features) -> NDArray[np.int64]:
    layout = f"{features.dtype} {features.shape}".encode()
    return np.array([zlib.crc32(features.data, zlib.crc32(layout))], np.int64)
