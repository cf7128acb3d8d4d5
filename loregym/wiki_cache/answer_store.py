"""A model's replies on disk, one small file each.

Each file appears whole or not at all, so workers can share the folder, and a kill loses only the
batch in progress. A cache that is full, read-only or damaged costs only time.
"""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from loregym.storage import write_json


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
        try:
            write_json(self._path(key), asdict(entry))
        except OSError as error:
            _warn_once(self.folder, error.strerror)

    def _path(self, key: Sequence[str]) -> Path:
        return self.folder / f"{_digest(key)}.json"


@cache
def _warn_once(folder: Path, cause: str) -> None:
    logging.getLogger("loregym").warning(
        "Replies cannot be cached in %s, so the next run computes them again: %s", folder, cause
    )


def _digest(strings: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(strings)).encode()).hexdigest()[:32]
