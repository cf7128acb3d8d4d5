"""A temporary file for an encoder's states, which would not fit in memory on a large corpus."""

import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from typing import IO, NamedTuple

import torch
from torch import Tensor

from loregym.storage import cache_dir


class _Place(NamedTuple):
    offset: int
    shape: torch.Size
    dtype: torch.dtype


class StateFile:
    """Holds tensors by key. One that the disk has no room for is left out, which costs only time.

    The file has no name, so it goes when its process ends, even by a kill.
    """

    def __init__(self) -> None:
        self._places: dict[bytes, _Place] = {}
        self._size = 0

    def __contains__(self, key: bytes) -> bool:
        return key in self._places

    def __setitem__(self, key: bytes, states: Tensor) -> None:
        data = _bytes_of(states.cpu().contiguous())
        with suppress(OSError):
            self._file.seek(self._size)
            if self._file.write(data) == len(data):
                self._places[key] = _Place(self._size, states.shape, states.dtype)
                self._size += len(data)

    def __getitem__(self, key: bytes) -> Tensor:
        place = self._places[key]
        states = torch.empty(place.shape, dtype=place.dtype)
        self._file.seek(place.offset)
        self._file.readinto(_bytes_of(states))  # type: ignore[attr-defined]
        return states

    @cached_property
    def _file(self) -> IO[bytes]:
        """It lies in the cache folder, because the usual temporary folder may be in memory."""
        cache_dir().mkdir(parents=True, exist_ok=True)
        file = tempfile.TemporaryFile(buffering=0, dir=cache_dir())  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file


def _bytes_of(states: Tensor) -> memoryview:
    return states.flatten().view(torch.uint8).numpy().data
