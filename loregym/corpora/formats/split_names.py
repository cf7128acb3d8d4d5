"""Which of a corpus's files are train, dev and test: by the option `splits`, or by their names."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from loregym.errors import LoregymError

NO_PART = "none"  # In the option `splits`, this lists the names that only look like a part's.

_PART_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
# These suggest held-out data, and do not say which part.
_HINTS = {"devtest", "eval", "evaluation", "held", "heldout", "holdout", "testa", "testb", "tests"}
_FILLERS = {"data", "dataset", "docs", "documents", "files", "set", "split"}
_FUSED_FILLER = re.compile(rf"\b({'|'.join(_PART_WORDS)})(?:{'|'.join(_FILLERS)})\b")

Names = tuple[str, ...]  # the folders that lead from the corpus's own to a file, then the file


def part_words(name: str) -> set[str]:
    """The parts that the words of a file's or folder's name stand for."""
    return {_PART_WORDS[word] for word in _words(name) if word in _PART_WORDS}


def assign_parts(
    root: Path, files: Sequence[Path], by_file_name: bool, splits: Mapping[Any, Sequence[str]]
) -> dict[Path, str | None]:
    """Each file's part, or None. A name that may or may not mean a part is an error.

    Without `by_file_name` a file is one document, whose own name says nothing about its part.
    """
    places = {file: file.relative_to(root).parts for file in files}
    given = _given_parts(root, set(places.values()), splits)
    named = {file: names if by_file_name else names[:-1] for file, names in places.items()}
    tree = _NameTree(named.values(), given)
    parts: dict[Path, str | None] = {}
    for file, names in places.items():
        listed = [
            given[place] for place in _prefixes(names) if given.get(place, NO_PART) != NO_PART
        ]
        parts[file] = listed[-1] if listed else tree.part_of(named[file])

    has_train = "train" in parts.values()
    for file in (file for file, part in parts.items() if part is None):
        for place in _prefixes(named[file]):
            name = place[-1]
            would_be_trained_on = not has_train and _words(name) & _HINTS
            if place not in given and (part_words(name) or would_be_trained_on):
                raise _ambiguous(root, "/".join(place))
    return parts


class _NameTree:
    """The parts that names give beyond doubt."""

    def __init__(self, files: Collection[Names], given: Collection[Names]) -> None:
        folders: dict[Names, set[str]] = {}
        for names in files:
            for place in _prefixes(names):
                folders.setdefault(place[:-1], set()).add(place[-1])
        self._parts = {
            (*folder, name): part
            for folder, names in folders.items()
            for name, part in _clear_parts(names).items()
            if (*folder, name) not in given
        }

    def part_of(self, names: Names) -> str | None:
        """The innermost plain name decides, such as `test`, or else one such as `GE_devel_data`."""
        named = [place for place in _prefixes(names) if place in self._parts]
        plain = [place for place in named if _is_plain(place[-1])]
        return self._parts[(plain or named)[-1]] if named else None


def _clear_parts(names: Collection[str]) -> dict[str, str]:
    """Among the names in one folder, those that mean a part, with that part."""
    parts = {name: min(part_words(name)) for name in names if len(part_words(name)) == 1}
    anywhere = _word_counts(names)
    in_parts = _word_counts(parts)
    clear = {}
    for name, part in parts.items():
        # Taking `staff training` for train would leave `staff meetings` out of the corpus.
        counts = in_parts if part == "train" else anywhere
        recurs = all(counts[word] > 1 for word in _other_words(name))
        if _is_plain(name) or recurs or len(parts) == len(names):
            clear[name] = part
    return clear


def _given_parts(
    root: Path, files: Collection[Names], splits: Mapping[Any, Sequence[str]]
) -> dict[Names, str]:
    """The files and folders that the option lists: by path or by name, with or without an ending."""
    spellings: dict[str, set[Names]] = {}
    for place in {place for names in files for place in _prefixes(names)} if splits else ():
        for path in ("/".join(place), place[-1]):
            stem = path.removesuffix(Path(path).suffix) if place in files else path
            for spelling in (path, stem, f"{stem}.txt"):
                spellings.setdefault(spelling, set()).add(place)
    given: dict[Names, str] = {}
    for part, names in splits.items():
        for name in names:
            places = spellings.get(Path(name).as_posix())
            if not places:
                raise LoregymError(
                    f"the corpus option splits names {name!r}, and {root} has no such data"
                )
            for place in places:
                if given.setdefault(place, part) != part:
                    raise LoregymError(f"the corpus option splits puts {name!r} in two parts")
    return given


def _ambiguous(root: Path, name: str) -> LoregymError:
    def option(part: str) -> str:
        return json.dumps({"splits": {part: [name]}}, ensure_ascii=False)

    likely = max(part_words(name), default="test")
    return LoregymError(
        f"{root / name}: this name may or may not mean a split; give the corpus option "
        f"{option(likely)} if it does, or {option(NO_PART)} if it does not"
    )


def _prefixes(names: Names) -> list[Names]:
    return [names[:length] for length in range(1, len(names) + 1)]


def _is_plain(name: str) -> bool:
    """Whether a name, such as `Test set` or `dev.w1.json`, says nothing but its part before any dot."""
    return not _other_words(name.partition(".")[0]) and bool(part_words(name.partition(".")[0]))


def _word_counts(names: Collection[str]) -> Counter[str]:
    return Counter(word for name in names for word in _other_words(name))


def _other_words(name: str) -> set[str]:
    return _words(name) - _PART_WORDS.keys()


def _words(name: str) -> set[str]:
    """Without fillers. `TestSet` and `testset` are both `test`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])|[^A-Za-z]", " ", name).lower()
    return set(_FUSED_FILLER.sub(r"\1", spaced).split()) - _FILLERS
