"""A model's replies on disk, one small file each.

Each file appears whole or not at all, so workers need no lock, a kill loses only the batch in progress, and
damage to one file costs one reply.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from loregym.errors import LoregymError, validating
from loregym.storage import read_text, write_json

_ADVICE = "this stored answer is damaged, so delete this one file and it will be computed again"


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
        path = self._path(key)
        if not path.exists():
            return None
        with validating(f"{path}:", _ADVICE):
            entry = _ENTRY.validate_json(read_text(path))
        if entry.checksum != _digest([*key, entry.reply]):
            raise LoregymError(f"{path}: wrong checksum; {_ADVICE}")
        return entry.reply

    def put(self, key: Sequence[str], reply: str) -> None:
        try:
            write_json(self._path(key), asdict(_Entry(reply, _digest([*key, reply]))))
        except OSError as error:
            raise LoregymError(
                f"cannot write to {self.folder}: {error.strerror}; set LOREGYM_CACHE to another folder"
            ) from error

    def _path(self, key: Sequence[str]) -> Path:
        return self.folder / f"{_digest(key)}.json"


def _digest(strings: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(strings)).encode()).hexdigest()[:32]
