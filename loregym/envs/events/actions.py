"""The actions: how they are numbered, how BIO tags spell spans, and which are legal.

A span is spelled by a B (begin) tag on its first token and an I (inside) tag on each other token.
The tables of legal actions take memory that grows only linearly with the number of labels.
"""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Span
from loregym.corpora.layers import Labelled

MAX_TABLE = 2**20  # the most flags in a `MaskTable` that is worked out in advance


class Actions:
    """The numbered actions of a task.

    Action 0 is "no label". Every other has one meaning, whatever the kind of decision.
    """

    def __init__(self) -> None:
        self.names = ["none"]
        self.labels = [""]
        self.inside: list[int] = []  # the I tags

    def add_choices(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        """Add one action for each label, and return the actions by label."""
        return {label: self.add(f"{prefix}{label}", label) for label in labels}

    def add_tags(self, prefix: str, labels: Iterable[str]) -> dict[str, int]:
        """Add a B and an I action for each label, and return the B actions. I is B + 1."""
        begins = {}
        for label in labels:
            name = prefix + label.strip("<>")
            begins[label] = self.add(f"B-{name}", label)
            self.inside.append(self.add(f"I-{name}", label))
        return begins

    def add(self, name: str, label: str) -> int:
        """Add an action that gives this label, and return it."""
        self.names.append(name)
        self.labels.append(label)
        return len(self.names) - 1

    def following(self, previous: int) -> NDArray[np.bool_]:  # (actions,)
        """Flag what may follow an action: any but an I tag of another span."""
        allowed = np.ones(len(self.names), bool)
        allowed[self.inside] = False
        # The I tag that continues an action's span is that action itself or the next.
        allowed[previous : previous + 2] = True
        return allowed

    def spans(self, tags: Sequence[int], first: int = 0) -> list[Labelled]:
        """Return the spans that legal BIO tags mark. `tags[0]` is token `first`."""
        found: list[Labelled] = []
        inside = -1
        for token in compress(range(len(tags)), tags):
            tag = tags[token]
            end = first + token + 1
            if tag == inside:
                span, label = found[-1]
                found[-1] = (Span(span.start, end), label)
            else:
                found.append((Span(end - 1, end), self.labels[tag]))
                inside = tag + 1
        return found

    def runs(self, taken: Sequence[int]) -> Iterator[tuple[int, int, int]]:
        """Yield where each label among a pass's actions starts and ends, and its first action.

        A tagged span runs over its I tags. A choice, such as a role, is a run of one.
        """
        inside = set(self.inside)
        for start in compress(range(len(taken)), taken):
            if taken[start] in inside:
                continue
            end = start + 1
            while end < len(taken) and taken[end] in inside:
                end += 1
            yield start, end, taken[start]


def with_inside_tags(begins: Iterable[int]) -> list[int]:
    """Return these B tags, each followed by its I tag."""
    return [action for begin in begins for action in (begin, begin + 1)]


class Marks(dict[str, int]):
    """Numbers that tell the agent which entity or trigger is known to stand at a token.

    As with tags, a label maps to its B number, and its I number is the next. 0 is nothing, and 1
    and 2 stand for any entity type unseen in training.
    """

    def __init__(self, labels: Iterable[str]) -> None:
        super().__init__((label, 2 * i + 3) for i, label in enumerate(labels))
        self.count = 2 * len(self) + 3

    def __missing__(self, label: str) -> int:
        return 1


def event_mark(event_type: str) -> str:
    """Return the label in `Marks` of a trigger with this type, which only a nested task shows."""
    return f"<event {event_type}>"


def write_tags(
    tags: list[int], spans: Iterable[Labelled], begins: Mapping[str, int], first: int = 0
) -> list[int]:
    """Write each span into `tags` as B and I numbers. `tags[0]` is token `first`."""
    for (start, end), label in spans:
        begin = begins[label]
        tags[start - first] = begin
        for token in range(start + 1, end):
            tags[token - first] = begin + 1
    return tags


class MenuList(Protocol):
    """A sequence of menus, which may be worked out only when they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Collection[int]: ...


class Menus:
    """The numbered menus of a task.

    A menu is the set of actions that a decision offers beside action 0. Menu 0 is empty. Some of
    a menu's actions may be *unseen*: they give a role to types that never had it in training.
    """

    def __init__(self) -> None:
        self.count = 0
        self._firsts: list[int] = []
        self._lists: list[MenuList] = []
        self._unseen_lists: list[MenuList] = []
        self.add_all([()], [()])

    def add(self, actions: Collection[int], unseen: Collection[int] = ()) -> int:
        """Add a menu of these actions, of which some are `unseen`, and return its number."""
        return self.add_all([actions], [unseen]) if actions else 0

    def add_all(self, menus: MenuList, unseen: MenuList) -> int:
        """Give these menus consecutive numbers, and return the first."""
        first = self.count
        self._firsts.append(first)
        self._lists.append(menus)
        self._unseen_lists.append(unseen)
        self.count += len(menus)
        return first

    def actions(self, menu: int) -> list[int]:
        """Return all that a menu offers, action 0 included."""
        return [0, *self._look_up(self._lists, menu)]

    def unseen(self, menu: int) -> list[int]:
        """Return a menu's unseen actions. Of a role's two tags, only the B tag is one."""
        return list(self._look_up(self._unseen_lists, menu))

    def _look_up(self, lists: Sequence[MenuList], menu: int) -> Collection[int]:
        place = bisect_right(self._firsts, menu) - 1
        return lists[place][menu - self._firsts[place]]


class MaskTable:
    """A table of flags (rows, actions), in which row `i` marks `actions_of(i)`.

    Rows and actions both grow with the labels, so a large table is never held whole.
    """

    def __init__(self, rows: int, actions: int, actions_of: Callable[[int], Any]) -> None:
        self._width = actions
        self._actions_of = actions_of
        fits = rows * actions <= MAX_TABLE
        self._whole = self._build(np.arange(rows)) if fits else None

    def __getitem__(self, rows: Any) -> NDArray[np.bool_]:
        """Return one row, or an array of rows."""
        if self._whole is not None:
            return self._whole.take(rows, 0)
        distinct, places = np.unique(rows, return_inverse=True)
        return self._build(distinct)[places.reshape(np.shape(rows))]

    def _build(self, rows: NDArray[np.int64]) -> NDArray[np.bool_]:
        masks = np.zeros((len(rows), self._width), bool)
        for mask, row in zip(masks, rows.tolist(), strict=True):
            mask[self._actions_of(row)] = True
        return masks
