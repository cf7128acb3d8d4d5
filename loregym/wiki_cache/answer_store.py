"""A model's replies on disk, one small file each.

Each file appears whole or not at all, so workers can share the folder, and a kill loses only the
batch in progress. A cache that is full, read-only or damaged costs only time.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from loregym.encoders.cache import write_to_cache


@dataclass(frozen=True)
class _Entry:
    reply: str
    checksum: str  # of the key and the reply
    format: Literal[1] = 1


_ENTRY = TypeAdapter(_Entry)


@dataclass(frozen=True)
class AnswerStore:
    """Maps a key, the strings that determine a reply, to that reply."""

    folder: Path

    def get(self, key: Sequence[str]) -> str | None:
        """Return the stored reply, or None if it has to be computed."""
        try:
            entry = _ENTRY.validate_json(self._path(key).read_bytes())
        except (OSError, ValidationError):
            return None
        return entry.reply if entry.checksum == _digest([*key, entry.reply]) else None

    def put(self, key: Sequence[str], reply: str) -> None:
        entry = _Entry(reply, _digest([*key, reply]))
        write_to_cache(self._path(key), _ENTRY.dump_json(entry))

    def _path(self, key: Sequence[str]) -> Path:
        return self.folder / f"{_digest(key)}.json"


def _digest(strings: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(strings)).encode()).hexdigest()[:32]
