"""The one guard on where a command writes. Commands call it before they do any work.

It refuses to replace anything without `overwrite`, to replace an input at all, and to write to a
place that cannot be written. An input is a file, an open stream, or a folder with all it holds.
"""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

from loregym.errors import LoregymError
from loregym.storage import is_scratch

Place = Path | IO[Any]


def check_file(target: Place, *, overwrite: bool, inputs: Iterable[Place] = ()) -> None:
    """Refuse a file that may not be written. An open stream is refused only if it is an input."""
    if not isinstance(target, Path):
        _spare_inputs([target], inputs)
        return
    if _exists(target):
        if target.is_dir():
            raise LoregymError(f"{target} is a folder; name a file")
        if target.exists() and not target.is_file():
            raise LoregymError(f"{target} is no file; name a file")
        _spare_inputs([target], inputs)
        if not overwrite:
            raise LoregymError(f"{target} exists; pass --overwrite to replace it")
    _check_writable(target.parent)


def check_folder(
    target: Path,
    *,
    overwrite: bool,
    inputs: Iterable[Place] = (),
    names: Iterable[str] | None = None,
    loss: str = "files in it",
) -> None:
    """Refuse a folder that may not be written to.

    `names` are the files that the command writes there, and the folder may hold any others. Where
    they are not known beforehand, anything in it could be replaced, and `loss` says what.
    """
    _check_writable(target)
    if names is not None:
        inputs = list(inputs)
        for name in names:
            check_file(target / name, overwrite=overwrite, inputs=inputs)
        return
    contents = list(target.iterdir()) if target.is_dir() else []
    contents = [path for path in contents if not is_scratch(path.name)]
    _spare_inputs([path for path in contents if not path.is_dir()], inputs)
    if contents and not overwrite:
        raise LoregymError(
            f"{target} is not empty; name a new folder, since --overwrite would replace {loss}"
        )


def run_files(run: object) -> list[Path]:
    """Return the files of the run that a command reads, if `run` names one. They are inputs."""
    if not isinstance(run, str | os.PathLike):
        return []
    folder = Path(run)
    names = ("run.json", "history.json", "network.json", "calibration.json")
    return [*(folder / name for name in names), *folder.glob("*.safetensors")]


def check_distinct(*targets: Place | None) -> None:
    """Refuse two outputs of one command that name the same place."""
    seen = set()
    for target in targets:
        if isinstance(target, Path):
            place = os.path.realpath(target)
            if place in seen:
                raise LoregymError(f"{target} is named for two outputs; name two places")
            seen.add(place)


def _exists(path: Path) -> bool:
    """Whether the name is taken, be it by a link that leads nowhere."""
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise LoregymError(f"{path}: {error.strerror}; write somewhere else") from error
    return True


def _check_writable(folder: Path) -> None:
    """Refuse a folder that can neither take a new file nor be made."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if _exists(place))
    if not nearest.is_dir():
        raise LoregymError(f"{nearest} is a file, where a folder is needed")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise LoregymError(f"{nearest}: Permission denied; write somewhere else")


def _spare_inputs(targets: list[Place], inputs: Iterable[Place]) -> None:
    """Refuse existing files that are an input or lie in one, under whatever name."""
    changed = {}
    for target in targets:
        for place in (target, *_folders_above(target)):
            changed[_identity(place)] = target
    changed.pop(None, None)
    if not changed:
        return
    for source in inputs:
        if _identity(source) in changed:
            raise LoregymError(
                f"writing to {_name(changed[_identity(source)])} would change the input "
                f"{_name(source)}; write somewhere else"
            )


def _folders_above(target: Place) -> list[Path]:
    """The folders that hold a file. For a link, those that hold either of its ends."""
    if not isinstance(target, Path):
        return []
    link = Path(os.path.realpath(target.parent), target.name)
    return [*link.parents, *Path(os.path.realpath(target)).parents]


def _identity(place: Place) -> tuple[int, int] | None:
    """The same for every name of one file or folder, and for every stream that is open on it."""
    try:
        status = place.stat() if isinstance(place, Path) else os.fstat(place.fileno())
    except (OSError, AttributeError):  # It is gone, or a stream in memory.
        return None
    on_disk = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)
    return (status.st_dev, status.st_ino) if on_disk else None


def _name(place: Place) -> str:
    return str(place if isinstance(place, Path) else getattr(place, "name", "a stream"))
