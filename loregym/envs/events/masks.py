"""Which actions are legal, in memory that grows only linearly with the number of labels."""

from bisect import bisect_right
from collections.abc import Callable, Collection
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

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
