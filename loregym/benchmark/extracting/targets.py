"""The checks on where output goes, made before any work is done."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from loregym.benchmark.extracting.sources import Source
from loregym.errors import LoregymError


def check_targets(
    sources: Iterable[Source],
    out: Path | IO[str] | None,
    brat: bool,
    html: Path | None,
    overwrite: bool,
) -> None:
    """Refuse to replace a file unasked, and to replace an input at all."""
    inputs = {identity: source for source in sources if (identity := _identity(source.origin))}
    if isinstance(out, Path) and html and out.resolve() == html.resolve():
        raise LoregymError(f"{out} cannot be both the events and the page; name two places")
    for target, is_folder in ((out, brat), (html, False)):
        if target is None:
            continue
        files = _replaceable(target, is_folder) if isinstance(target, Path) else []
        for identity in (_identity(target), *map(_identity, files)):
            if identity and (source := inputs.get(identity)):
                raise LoregymError(
                    f"writing there would change the input {source}; write somewhere else"
                )
        if files and not overwrite:
            raise LoregymError(
                f"{target} is not empty; name a new folder, since --overwrite would replace its "
                "annotation.conf, its visual.conf and any document of the same name, corrections and all"
                if is_folder
                else f"{target} exists; pass --overwrite to replace it"
            )


def _replaceable(target: Path, is_folder: bool) -> list[Path]:
    """The files that writing to this place could replace."""
    existing = next(place for place in (target, *target.absolute().parents) if place.exists())
    if existing == target and not is_folder:
        if not target.is_file():
            raise LoregymError(
                f"{target} is {'a folder' if target.is_dir() else 'no file'}; name a file"
            )
        return [target]
    if not existing.is_dir():
        raise LoregymError(f"{existing} is a file, where a folder is needed")
    if not os.access(existing, os.W_OK):
        raise LoregymError(f"{existing}: Permission denied")
    return list(target.iterdir()) if existing == target else []


def _identity(file: Path | IO[Any]) -> tuple[int, ...] | None:
    """The same for every name of one file on disk, and for every stream that is open on it."""
    with suppress(OSError, AttributeError):
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return None
