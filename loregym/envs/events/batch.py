"""The state of many episodes, as arrays. Python runs only where an episode moves on to its next pass."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Kind
from loregym.envs.events.episode import Episode
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import Process
from loregym.envs.events.sparse import sparse_reward
from loregym.errors import LoregymError

# Columns of `Batch.now`. The first seven change with each decision, the next five with each pass.
START, END, MENU, MARK, EARLIER, TARGET, GOLD, KIND, LAYER, TRIGGER, EVENT_TYPE, WINDOW, PREVIOUS = range(13)


class Batch:
    def __init__(self, process: Process, windows: Sequence[Window], size: int, sparse: bool) -> None:
        self.process, self.windows, self.sparse = process, windows, sparse
        self.episodes: dict[int, Episode] = {}
        self._experts: dict[int, Expert] = {}
        self._envs = np.arange(size)
        # A pass has a decision for each token or each entity. One more slot is read after the last.
        layers = len(process.tag_layers) + 1
        longest = max(max(len(window.tokens) * layers, len(window.entities), 1) for window in windows)
        self._decisions = np.zeros((size, KIND, longest + 1), np.int32)
        self._counting = np.arange(longest + 1, dtype=np.int32)
        self._taken = np.zeros((size, longest + 1), np.int32)
        self._length = np.ones(size, np.int64)
        self.cursor = np.zeros(size, np.int64)
        self.now = np.zeros((size, PREVIOUS + 1), np.int64)
        self.used = np.zeros((size, len(process.actions.names)), bool)  # the actions taken in this pass
        self.refresh()

    def begin(self, env: int, window: int) -> None:
        """Start an episode. Call `refresh` before the next step."""
        if window not in self._experts:
            self._experts[window] = Expert(self.process, self.windows[window])
        self.episodes[env] = Episode(self.process, self.windows[window])
        self._load_pass(env, window)

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float64], list[int]]:
        """Take one action in each env, and return the rewards and the envs whose episode it ended."""
        actions = self._checked(actions)
        if self.sparse:
            rewards = np.zeros(len(actions))
        else:
            # A decision that the expert never faces pays at most 0, or inventing triggers would pay.
            rewards = np.where(actions == self.expert, self.now[:, GOLD], -1.0)
        actions = actions * self.masks[self._envs, actions]  # An illegal action acts as action 0.
        self._taken[self._envs, self.cursor] = self.now[:, PREVIOUS] = actions
        self.used[self._envs, actions] = True
        self.cursor += 1

        ended = []
        for env in (self.cursor == self._length).nonzero()[0].tolist():
            episode, window = self.episodes[env], self.now.item(env, WINDOW)
            episode.answer(self.taken(env))
            self._load_pass(env, window)
            if episode.asked is None:
                ended.append(env)
                if self.sparse:
                    rewards[env] = sparse_reward(episode, self._experts[window].episode)
        return rewards, ended

    def refresh(self) -> None:
        """Bring `now`, `masks` and `expert` up to date, after `begin` or `step`."""
        now = self.now
        now[:, :KIND] = self._decisions[self._envs, :, self.cursor]
        self.masks = self.process.offered.take(now[:, MENU], 0) & self.process.follows.take(
            now[:, PREVIOUS], 0
        )
        # Where the agent has missed a span's start, no label beats a span that cannot match.
        self.expert = now[:, TARGET] * self.masks[self._envs, now[:, TARGET]]

    def taken(self, env: int) -> list[int]:
        """The actions taken so far in the env's current pass."""
        return self._taken[env, : self.cursor[env]].tolist()

    def heads(self) -> NDArray[np.int64]:
        """The paper's discriminators: one for tagging, one for types, and one for each event type's roles."""
        return np.where(
            self.now[:, KIND] == Kind.ROLE, 1 + self.now[:, EVENT_TYPE], self.now[:, KIND] == Kind.TYPE
        )

    def _load_pass(self, env: int, window: int) -> None:
        asked = self.episodes[env].asked
        self.cursor[env] = 0
        self.used[env] = False
        if asked is None:
            self._length[env] = 0
            self._decisions[env, :, :2] = 0
            return
        self._length[env] = length = len(asked.starts)
        self.now[env, KIND:] = (asked.kind, asked.layer, asked.trigger.start, asked.event_type, window, 0)
        rows = self._decisions[env, :, :length]
        for row, values in enumerate((*asked[1:6], *self._experts[window].advise(asked))):
            rows[row] = self._counting[values.start : values.stop] if type(values) is range else values

    def _checked(self, actions: ArrayLike) -> NDArray[np.int64]:
        given = np.asarray(actions)
        if given.shape != self._envs.shape:
            raise LoregymError(
                f"expected one action for each of {len(self._envs)} env(s), not shape {given.shape}"
            )
        count = self.used.shape[1]
        # Negative actions wrap round to large ones.
        wrong = given[given.astype(np.uint64) >= count] if given.dtype.kind in "iu" else given
        if len(wrong):
            raise LoregymError(f"action {wrong.tolist()[0]!r} is not a whole number from 0 to {count - 1}")
        return given.astype(np.int64, copy=False)
