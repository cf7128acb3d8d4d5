"""The files of one document: they share a name, and differ in an ending of either case."""

import os
from pathlib import Path

from loregym.errors import LoregymError

APF = ".apf.xml"
MAX_FILES = 500_000


def files_below(root: Path) -> list[Path]:
    """Every file below a folder, except hidden ones such as those that macOS and editors leave."""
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
    return APF if path.name.lower().endswith(APF) else path.suffix.lower()


def document_name(path: Path) -> str:
    return path.name[: len(path.name) - len(ending(path))]


def sibling(path: Path, wanted: str) -> Path | None:
    candidates = (
        path.with_name(document_name(path) + spelling) for spelling in (wanted, wanted.upper())
    )
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def text_file(annotations: Path, wanted: str) -> Path:
    path = sibling(annotations, wanted)
    if path is None:
        raise LoregymError(
            f"{annotations}: its text, {document_name(annotations)}{wanted}, is missing"
        )
    return path
