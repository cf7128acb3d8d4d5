"""The numbering of actions, and BIO tags to and from spans."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Span
from loregym.corpora.layers import Labelled


class Actions:
    """Action 0 is "no label". Every other has one meaning, whatever the kind of decision."""

    def __init__(self) -> None:
        self.names = ["none"]
        self.labels = [""]
        self.inside: list[int] = []  # the I tags

    def add_choices(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        return {label: self._add(f"{prefix}{label}", label) for label in labels}

    def add_tags(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        """Add a B and an I action for each label, and return the B actions. I is always B + 1."""
        begins = {}
        for label in labels:
            begins[label] = self._add(f"B-{prefix}{label.strip('<>')}", label)
            self.inside.append(self._add(f"I-{prefix}{label.strip('<>')}", label))
        return begins

    def _add(self, name: str, label: str) -> int:
        self.names.append(name)
        self.labels.append(label)
        return len(self.names) - 1

    def following(self, previous: int) -> NDArray[np.bool_]:  # (actions,)
        """What may follow an action: all but the I tags, and the I tag that continues its span."""
        allowed = np.ones(len(self.names), bool)
        allowed[self.inside] = False
        allowed[previous : previous + 2] = True  # Its own I tag is itself or the next action.
        return allowed

    def spans(self, tags: Sequence[int], first: int = 0) -> list[Labelled]:
        """The spans that a legal sequence of BIO tags marks; `tags[0]` is token `first`."""
        found: list[Labelled] = []
        inside = -1
        for token in compress(range(len(tags)), tags):
            tag = tags[token]
            end = first + token + 1
            if tag == inside:
                found[-1] = (Span(found[-1][0].start, end), found[-1][1])
            else:
                found.append((Span(end - 1, end), self.labels[tag]))
                inside = tag + 1
        return found


def with_inside_tags(begins: Iterable[int]) -> list[int]:
    """These B tags, each with its I tag."""
    return [action for begin in begins for action in (begin, begin + 1)]


class Marks(dict[str, int]):
    """B numbers for what is known to stand at a token. An entity type unseen in training gets 1."""

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__((label, 2 * i + 3) for i, label in enumerate(labels))
        self.count = 2 * len(self) + 3

    def __missing__(self, label: str) -> int:
        return 1


def write_tags(
    tags: list[int], spans: Iterable[Labelled], begins: Mapping[str, int], first: int = 0
) -> list[int]:
    """Write each span as its label's B number followed by I numbers; `tags[0]` is token `first`."""
    for (start, end), label in spans:
        tags[start - first] = begin = begins[label]
        for token in range(start + 1, end):
            tags[token - first] = begin + 1
    return tags


MAX_TABLE = 2**20  # flags in a table that is worked out in advance


class MenuList(Protocol):
    """Sets of actions, which may be worked out only when they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Collection[int]: ...


class Menus:
    """Numbered sets of the actions that a decision offers beside action 0. Menu 0 is empty."""

    def __init__(self) -> None:
        self.count = 0
        self._firsts: list[int] = []
        self._lists: list[MenuList] = []
        self.add_all([()])

    def add(self, actions: Collection[int]) -> int:
        """The number of a menu of these actions."""
        return self.add_all([actions]) if actions else 0

    def add_all(self, menus: MenuList) -> int:
        """Give these menus consecutive numbers, and return the first."""
        first = self.count
        self._firsts.append(first)
        self._lists.append(menus)
        self.count += len(menus)
        return first

    def actions(self, menu: int) -> list[int]:
        """All that a menu offers."""
        place = bisect_right(self._firsts, menu) - 1
        return [0, *self._lists[place][menu - self._firsts[place]]]


class MaskTable:
    """A table of flags (rows, actions), in which row `i` marks `actions_of(i)`.

    Rows and actions both grow with the labels, so a large table is never held whole.
    """

    def __init__(self, rows: int, actions: int, actions_of: Callable[[int], Any]) -> None:
        self._width = actions
        self._actions_of = actions_of
        self._whole = self._build(np.arange(rows)) if rows * actions <= MAX_TABLE else None

    def __getitem__(self, rows: Any) -> NDArray[np.bool_]:
        """One row, or an array of rows."""
        if self._whole is not None:
            return self._whole.take(rows, 0)
        distinct, places = np.unique(rows, return_inverse=True)
        return self._build(distinct)[places.reshape(np.shape(rows))]

    def _build(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        masks = np.zeros((len(rows), self._width), bool)
        for mask, row in zip(masks, rows.tolist(), strict=True):
            mask[self._actions_of(row)] = True
        return masks
