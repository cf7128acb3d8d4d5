"""Importing a user's module, for an env, a reward or an agent.

Only a name that the user has just given may come here, and never one from a run or an entry.
"""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from loregym.errors import LoregymError


def import_module(name: str, purpose: str) -> ModuleType:
    """Import an installed module, or one in the working folder. `purpose` is for messages."""
    if "" not in sys.path:
        sys.path.append("")  # A console script does not look in the working folder by itself.
    if name not in sys.modules:
        importlib.invalidate_caches()  # The file may be newer than Python's listing of its folder.
    if name.endswith(".py") or "/" in name or not name:
        raise LoregymError(
            f"cannot load {purpose}: before the colon goes a module's name, as `import` takes it, "
            "such as mine for mine.py"
        )
    try:
        return importlib.import_module(name)
    except Exception as error:  # A module can raise anything.
        cause = describe_failure(error)
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            cause = f"{error} in {Path.cwd()} or among the installed ones"
        raise LoregymError(f"cannot load {purpose}: {cause}") from error


def import_attribute(name: str, purpose: str) -> Any:
    """Return what `module:attribute` names."""
    module_name, _, attribute = name.partition(":")
    module = import_module(module_name, purpose)
    if not hasattr(module, attribute):
        raise LoregymError(f"cannot load {purpose}: {module_place(module)} has no {attribute!r}")
    return getattr(module, attribute)


def module_place(module: ModuleType) -> str:
    """Name a module by its file, since an installed one hides a user's of the same name."""
    return getattr(module, "__file__", None) or f"the module {module.__name__}"


def describe_failure(error: Exception) -> str:
    """Describe an exception from a user's code, with the last line of theirs that it passed."""
    description = f"{type(error).__name__}: {error}"
    frames = traceback.extract_tb(error.__traceback__)[1:]  # The first frame is the caller's.
    frames = [frame for frame in frames if "importlib" not in frame.filename]
    if not frames:
        return description
    last = [frame for frame in frames if frame.filename == frames[0].filename][-1]
    return f"{description} ({last.filename}, line {last.lineno})"
