"""A hash of the source of a user's agent, env or reward, which tells when one was edited.

It covers the module and all that this imports, at any depth, from the folder that holds it.
Nothing is imported or run to find it.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

_LIBRARY_FOLDERS = ("site-packages", "dist-packages")


def source_hash(*modules: str) -> str | None:
    """Return one hash for these modules, or None if none has its source on this machine.

    A module may be named by something in it, as in `module:factory`.
    """
    names = sorted({name.partition(":")[0] for name in modules})
    hashes = list(filter(None, map(_module_hash, names)))
    if len(hashes) > 1:
        return hashlib.sha256(" ".join(hashes).encode()).hexdigest()
    return hashes[0] if hashes else None


def _module_hash(module: str) -> str | None:
    package = module.partition(".")[0]
    root = _import_root(package)
    if root is None:
        return None
    sources: dict[Path, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        is_library = top == "loregym" or root.name in _LIBRARY_FOLDERS
        if is_library and top != package:
            continue
        for path in _files_of(name, root):
            if path not in sources:
                sources[path] = (root / path).read_bytes().replace(b"\r\n", b"\n")
                waiting += _imported_names(sources[path], path)
    listing = [(path.as_posix(), source) for path, source in sorted(sources.items())]
    return hashlib.sha256(repr(listing).encode()).hexdigest() if sources else None


def _import_root(package: str) -> Path | None:
    """Return the folder from which a job's process imports this top-level module or package."""
    if not package:
        return None
    # An editable install is on no path, so only `find_spec` finds it.
    spec = PathFinder.find_spec(package, [*sys.path, str(Path.cwd())]) or find_spec(package)
    if spec is None:
        return None
    places = [*(spec.submodule_search_locations or ()), spec.origin]
    return Path(places[0]).parent if places[0] else None


def _files_of(name: str, root: Path) -> Iterator[Path]:
    """Yield the files below `root` that importing a dotted name would run."""
    place = Path()
    for part in filter(None, name.split(".")):
        place /= part
        for path in (place / "__init__.py", place.with_suffix(".py")):
            if (root / path).is_file():
                yield path
                break


def _imported_names(source: bytes, path: Path) -> Iterator[str]:
    """Yield the full name of everything that a file imports, in a function too."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # The job reports it, if the file is ever imported.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = list(path.parts[: -node.level]) if node.level else []
            if node.module:
                parents.append(node.module)
            yield from (".".join([*parents, alias.name]) for alias in node.names)
