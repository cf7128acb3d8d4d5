"""Which of a corpus's files are train, dev and test: by the option `splits`, or by their names.

A plain name, such as `test` or `Dev set`, says nothing but its split. A name with other words, such
as `GE_devel_data`, counts only if the names beside it bear it out.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Container, Mapping, Sequence
from pathlib import Path
from typing import Any

from loregym.errors import LoregymError

# In the option `splits`, this key lists the names that only look like a split's.
NO_SPLIT = "none"

_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# These suggest held-out data, and do not say which split.
_HINTS = {
    *("devtest", "testa", "testb", "tests", "tst"),
    *("eval", "evaluation", "validate"),
    *("blind", "held", "heldout", "holdout", "unseen"),
}
_FILLERS = {"data", "dataset", "docs", "documents", "files", "set", "split"}
_FUSED_FILLER = re.compile(rf"\b({'|'.join(_SPLIT_WORDS)})(?:{'|'.join(_FILLERS)})\b")

# A route is the names that lead from the corpus's own folder to a file or folder below it.
Route = tuple[str, ...]


def splits_in_name(name: str) -> set[str]:
    """Return the splits that the words of a file's or folder's name stand for."""
    return {_SPLIT_WORDS[word] for word in _words(name) if word in _SPLIT_WORDS}


def assign_splits(
    root: Path,
    files: Sequence[Path],
    by_file_name: Container[Path],
    option: Mapping[Any, Sequence[str]],
) -> dict[Path, str | None]:
    """Return each file's split, or None. A name that may or may not mean a split is an error.

    Args:
        root: The corpus's folder.
        files: The files below it that hold annotations.
        by_file_name: The files whose own name can give their split. That of a file which is one
            document cannot.
        option: The corpus option `splits`, which overrides the names.
    """
    routes = {file: file.relative_to(root).parts for file in files}
    listed = _listed_splits(root, set(routes.values()), option)
    telling = {
        file: route if file in by_file_name else route[:-1] for file, route in routes.items()
    }
    tree = _NameTree(telling.values(), listed)
    splits: dict[Path, str | None] = {}
    for file, route in routes.items():
        on_route = [listed.get(prefix, NO_SPLIT) for prefix in _prefixes(route)]
        chosen = [split for split in on_route if split != NO_SPLIT]
        splits[file] = chosen[-1] if chosen else tree.split_of(telling[file])

    has_train = "train" in splits.values()
    unassigned = [file for file in files if splits[file] is None]
    hints = _HINTS | _fused_hints(telling.values())
    for file in unassigned:
        for prefix in _prefixes(telling[file]):
            name = prefix[-1]
            would_be_trained_on = not has_train and _words(name) & hints
            if prefix not in listed and (splits_in_name(name) or would_be_trained_on):
                raise _ambiguous(root, "/".join(prefix))
    return splits


def _fused_hints(routes: Collection[Route]) -> set[str]:
    """Return words such as `newstest`, which join a word of some name to `dev` or `test`."""
    names = {name for route in routes for name in route}
    words = {word for name in names for word in _words(name) if len(word) > 2}
    pairs = [(word, split) for word in words for split in ("dev", "test")]
    return {word + split for word, split in pairs} | {split + word for word, split in pairs}


class _NameTree:
    """This holds the splits that names give beyond doubt, except where the option lists a name."""

    def __init__(self, routes: Collection[Route], listed: Collection[Route]) -> None:
        names_in: dict[Route, set[str]] = {}
        for route in routes:
            for prefix in _prefixes(route):
                names_in.setdefault(prefix[:-1], set()).add(prefix[-1])
        self._splits: dict[Route, str] = {}
        for folder, names in names_in.items():
            for name, split in _clear_splits(names).items():
                if (*folder, name) not in listed:
                    self._splits[*folder, name] = split

    def split_of(self, route: Route) -> str | None:
        """Return the split of the innermost plain name, or else of the innermost other name."""
        named = [prefix for prefix in _prefixes(route) if prefix in self._splits]
        if not named:
            return None
        plain = [prefix for prefix in named if _is_plain(prefix[-1])]
        return self._splits[(plain or named)[-1]]


def _clear_splits(names: Collection[str]) -> dict[str, str]:
    """Among the names in one folder, those that mean a split, with that split."""
    splits = {}
    for name in names:
        meant = splits_in_name(name)
        if len(meant) == 1:
            splits[name] = meant.pop()
    anywhere = _word_counts(names)
    in_split_names = _word_counts(splits)
    clear = {}
    for name, split in splits.items():
        # Taking `staff training` for train would leave `staff meetings` out of the corpus.
        counts = in_split_names if split == "train" else anywhere
        recurs = all(counts[word] > 1 for word in _other_words(name))
        if _is_plain(name) or recurs or len(splits) == len(names):
            clear[name] = split
    return clear


def _listed_splits(
    root: Path, files: Collection[Route], option: Mapping[Any, Sequence[str]]
) -> dict[Route, str]:
    """Return the split of each file and folder that the option lists."""
    spellings = _spellings(files) if option else {}
    listed: dict[Route, str] = {}
    for split, names in option.items():
        for name in names:
            routes = spellings.get(Path(name).as_posix())
            if not routes:
                raise LoregymError(
                    f"the corpus option splits names {name!r}, and {root} has no such data"
                )
            for route in routes:
                if listed.setdefault(route, split) != split:
                    raise LoregymError(f"the corpus option splits puts {name!r} in two parts")
    return listed


def _spellings(files: Collection[Route]) -> dict[str, set[Route]]:
    """A user may list a file or folder by its path or its name, with or without an ending."""
    spellings: dict[str, set[Route]] = {}
    routes = {prefix for file in files for prefix in _prefixes(file)}
    for route in routes:
        for path in ("/".join(route), route[-1]):
            stem = path.removesuffix(Path(path).suffix) if route in files else path
            for spelling in (path, stem, f"{stem}.txt"):
                spellings.setdefault(spelling, set()).add(route)
    return spellings


def _ambiguous(root: Path, name: str) -> LoregymError:
    def option(split: str) -> str:
        return json.dumps({"splits": {split: [name]}}, ensure_ascii=False)

    likely = max(splits_in_name(name), default="test")
    return LoregymError(
        f"{root / name}: this name may or may not mean a split; give the corpus option "
        f"{option(likely)} if it does, or {option(NO_SPLIT)} if it does not"
    )


def _prefixes(route: Route) -> list[Route]:
    return [route[:length] for length in range(1, len(route) + 1)]


def _is_plain(name: str) -> bool:
    """Tell whether a name, such as `Test set` or `dev.w1.json`, has only its split before a dot."""
    stem = name.partition(".")[0]
    return bool(splits_in_name(stem)) and not _other_words(stem)


def _word_counts(names: Collection[str]) -> Counter[str]:
    return Counter(word for name in names for word in _other_words(name))


def _other_words(name: str) -> set[str]:
    return _words(name) - _SPLIT_WORDS.keys()


def _words(name: str) -> set[str]:
    """Return a name's words without fillers. `TestSet` and `testset` both give `test`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|[^A-Za-z]", " ", name).lower()
    return set(_FUSED_FILLER.sub(r"\1", spaced).split()) - _FILLERS
