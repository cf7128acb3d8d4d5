"""Many passes of one kind as flat arrays, so that a network scores all their decisions at once."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from loregym.envs.events.decisions import Pass
from loregym.envs.events.process import Process

Ints = NDArray[np.int64]


class Decisions:
    """`rows[i]` is the place in its batch of the window that `passes[i]` is about."""

    def __init__(self, process: Process, rows: Sequence[int], passes: Sequence[Pass]) -> None:
        self.process = process
        self.rows = rows
        self.passes = passes
        self.kind = passes[0].kind
        self.lengths = np.array([len(asked.starts) for asked in passes])
        self.firsts = self.lengths.cumsum() - self.lengths
        self.count = int(self.lengths.sum())
        self.in_pass = self.spread(range(len(passes)))
        self.place = np.arange(self.count) - self.firsts[self.in_pass]  # from 0 in each pass
        self.row = self.spread(rows)
        self.layer = self.spread([asked.layer for asked in passes])
        self.event_type = self.spread([asked.event_type for asked in passes])
        self.start = self.join([asked.starts for asked in passes])
        self.end = self.join([asked.ends for asked in passes])

    @cached_property
    def mark(self) -> Ints:
        return self.join([asked.marks for asked in self.passes])

    @cached_property
    def earlier(self) -> Ints:
        return self.join([asked.earlier for asked in self.passes])

    @cached_property
    def offered(self) -> NDArray[np.bool_]:  # (decisions, actions)
        return self.process.offered[self.join([asked.menus for asked in self.passes])]

    @cached_property
    def has_next(self) -> NDArray[np.bool_]:
        """Whether each decision's pass goes on after it."""
        return np.append(self.place[1:] > 0, False)

    def at(self, place: int) -> Ints:
        """The decision at this place of each pass that is long enough."""
        return self.firsts[self.lengths > place] + place

    def legal(self, previous: Ints) -> NDArray[np.bool_]:  # (decisions, actions)
        return self.offered & self.process.follows[previous]

    def previous(self, actions: Ints) -> Ints:
        """The action before each decision in its pass, and 0 before the first."""
        return np.roll(actions, 1) * (self.place > 0)

    def spread(self, values: Sequence[int]) -> Ints:
        """A value for each pass as one for each decision."""
        return np.repeat(np.asarray(values, np.int64), self.lengths)

    def join(self, values: Sequence[Sequence[int]]) -> Ints:
        return np.fromiter(chain.from_iterable(values), np.int64, self.count)

    def split(self, values: np.ndarray) -> list[list]:
        """A value for each decision as a list for each pass."""
        flat = values.tolist()
        return [
            flat[a : a + n]
            for a, n in zip(self.firsts.tolist(), self.lengths.tolist(), strict=True)
        ]
