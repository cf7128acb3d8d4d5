"""Where loregym keeps files, and how it writes them so that a kill leaves none half-written."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from loregym.errors import LoregymError

FilePath = str | os.PathLike[str]


def data_dir() -> Path:
    """The folder of downloaded data. It may be read-only."""
    return Path(
        os.environ.get("LOREGYM_DATA") or platformdirs.user_data_dir("loregym")
    ).expanduser()


def cache_dir() -> Path:
    """The folder of things that can be computed again."""
    return Path(
        os.environ.get("LOREGYM_CACHE") or platformdirs.user_cache_dir("loregym")
    ).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path, refusal: str, leftovers: str = ".partial-*") -> Iterator[None]:
    """Hold a folder against other writers, and clear what a killed one left. A kill frees the lock."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise LoregymError(f"{refusal} {folder}") from error
    with held:
        for leftover in folder.glob(leftovers):
            leftover.unlink()
        yield


def write_json(path: Path, value: object) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_text(path: Path, max_bytes: int = 2**30) -> str:
    """The text of a user's UTF-8 file, without a byte-order mark and with its line ends as they are."""
    try:
        if path.stat().st_size > max_bytes:
            raise LoregymError(f"{path}: larger than the limit of {max_bytes:,} bytes; split it")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise LoregymError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LoregymError(
            f"{path}, line {line}: not UTF-8 text; save the file as UTF-8"
        ) from error
