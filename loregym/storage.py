"""Where loregym keeps files, and how it writes them so that a kill leaves none half-written.

A file is written in a hidden scratch folder beside its place, and then moved there. The writer
holds a lock on that folder, which a kill frees. So the next writer can tell what was abandoned
from what is still in use, and clears it.
"""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs

from loregym.errors import LoregymError

FilePath = str | os.PathLike[str]

_SCRATCH_NAME = re.compile(r"\.partial-[0-9a-f]{8}-.+")
_LOCK = ".lock"
# A large folder is not listed at every write, or filling it would take quadratic time.
_NAMES_LISTED_PER_WRITE = 100
_writes_until_listing: dict[Path, int] = {}


def data_dir() -> Path:
    """Return the folder of downloaded data. It may be read-only."""
    folder = os.environ.get("LOREGYM_DATA") or platformdirs.user_data_dir("loregym")
    return Path(folder).expanduser()


def cache_dir() -> Path:
    """Return the folder of things that can be computed again."""
    folder = os.environ.get("LOREGYM_CACHE") or platformdirs.user_cache_dir("loregym")
    return Path(folder).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` once the block ends without an error."""
    with scratch_folder(path.parent) as folder:
        # Some libraries choose a format by the suffix.
        scratch = folder / f".partial{path.suffix}"
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new hidden folder in `parent`, which goes when the block ends.

    After a kill, the next write in `parent` removes it.
    """
    from filelock import FileLock

    parent.mkdir(parents=True, exist_ok=True)
    _writes_until_listing[parent] = _writes_until_listing.get(parent, 0) - 1
    if _writes_until_listing[parent] < 0:
        clear_leftovers(parent)
    while True:
        folder = parent / f".partial-{uuid.uuid4().hex[:8]}-loregym"
        with ExitStack() as stack:
            folder.mkdir()
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            # Until it is locked, another writer can take it for a leftover and remove it.
            try:
                stack.enter_context(FileLock(folder / _LOCK))
            except (FileNotFoundError, FileExistsError):
                continue
            if (folder / _LOCK).exists():
                yield folder
                return


def is_scratch(name: str) -> bool:
    """Tell whether this is the name of a writer's scratch space, and so none of the user's."""
    return bool(_SCRATCH_NAME.fullmatch(name))


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch space that killed writers left in a folder."""
    from filelock import FileLock

    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return
    _writes_until_listing[folder] = len(names) // _NAMES_LISTED_PER_WRITE
    for name in filter(is_scratch, names):
        leftover = folder / name
        with suppress(OSError):  # It is in use, gone, or another user's.
            if leftover.is_symlink() or not leftover.is_dir():
                leftover.unlink()
                continue
            with FileLock(leftover / _LOCK, blocking=False):
                shutil.rmtree(leftover)


@contextmanager
def locked(folder: Path, refusal: str) -> Iterator[None]:
    """Hold a folder against other writers, and clear what a killed one left.

    If another writer holds it, the error's message is `refusal` followed by the folder.
    """
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout as error:
        raise LoregymError(f"{refusal} {folder}") from error
    with held:
        clear_leftovers(folder)
        yield


def write_json(path: Path, value: object) -> None:
    """Write a value as indented UTF-8 JSON, whole or not at all."""
    text = json.dumps(value, indent=1, ensure_ascii=False)
    with atomic(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def read_text(path: Path, max_bytes: int = 2**30) -> str:
    """Return a UTF-8 file's text, without a byte-order mark and with its line ends as they are."""
    try:
        if path.stat().st_size > max_bytes:
            raise LoregymError(f"{path}: larger than the limit of {max_bytes:,} bytes; split it")
        return path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise LoregymError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        message = f"{path}, line {line}: not UTF-8 text; save the file as UTF-8"
        raise LoregymError(message) from error
