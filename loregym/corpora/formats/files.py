"""The files below a folder, and the files of one document.

A document's files share a name, and differ in an ending that may be in either case.
"""

import os
from pathlib import Path

from loregym.errors import LoregymError

APF = ".apf.xml"
MAX_FILES = 500_000


def files_below(root: Path) -> list[Path]:
    """List every file below a folder, except hidden ones such as macOS and editors leave."""
    files: list[Path] = []
    visited = set()
    for folder, folders, names in os.walk(root, onerror=_unreadable, followlinks=True):
        real_folder = os.path.realpath(folder)
        if real_folder in visited:
            folders.clear()
            continue
        visited.add(real_folder)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        if len(files) + len(visited) > MAX_FILES:
            raise LoregymError(
                f"{root} holds more than {MAX_FILES:,} files; name the corpus's own folder"
            )
    return files


def _unreadable(error: OSError) -> None:
    raise LoregymError(f"{error.filename}: {error.strerror}") from error


def ending(path: Path) -> str:
    """Return a file's ending in lower case. ACE's `.apf.xml` counts as one ending."""
    return APF if path.name.lower().endswith(APF) else path.suffix.lower()


def document_name(path: Path) -> str:
    """Return a file's name without its ending."""
    return path.name[: len(path.name) - len(ending(path))]


def sibling(path: Path, wanted: str) -> Path | None:
    """Return the file of the same document that has the ending `wanted`, if there is one."""
    for spelling in (wanted, wanted.upper()):
        candidate = path.with_name(document_name(path) + spelling)
        if candidate.is_file():
            return candidate
    return None


def text_file(annotations: Path, wanted: str) -> Path:
    """Return the file with the ending `wanted` that holds the text of some annotations."""
    path = sibling(annotations, wanted)
    if path is None:
        raise LoregymError(
            f"{annotations}: its text, {document_name(annotations)}{wanted}, is missing"
        )
    return path
