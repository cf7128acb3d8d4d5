"""The state of many episodes, as arrays. Python runs only where an episode begins a pass."""

from collections.abc import Sequence
from itertools import starmap
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Window
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Pass
from loregym.envs.events.expert import Expert
from loregym.envs.events.feedback import SparseReward
from loregym.envs.events.process import Episode, Process

# Columns of `EpisodeBatch.now`. The first seven change with each decision, and the rest with each pass.
START, END, MENU, MARK, EARLIER, TARGET, GOLD, KIND, LAYER, TRIGGER, EVENT_TYPE, WINDOW, LENGTH = (
    range(13)
)
CURSOR, PREVIOUS = 13, 14  # counted from 0 in each pass

# A pass goes into the arrays as bytes: for a few Python ints that is several times faster than
# numpy.
_DECISION = Struct(f"{KIND}i")
_HEADER = Struct(f"{PREVIOUS + 1 - KIND}q")
_DECISIONS = np.dtype((np.int32, KIND))
_Packed = tuple[bytes, bytearray]
_OVER = (bytes(_HEADER.size), bytearray(_DECISION.size))


class EpisodeBatch:
    def __init__(
        self, process: Process, windows: Sequence[Window], size: int, sparse: bool
    ) -> None:
        self.process = process
        self.windows = windows
        self.sparse = sparse
        self.episodes: dict[int, Episode] = {}
        self._experts: dict[int, Expert] = {}
        self._sparse_rewards: dict[int, SparseReward] = {}
        self._first_passes: dict[int, _Packed] = {}  # A window always starts with the same pass.
        # A pass has a decision for each token or for each entity.
        layers = max(1, len(process.tag_layers))
        longest = max(max(len(window.tokens) * layers, len(window.entities)) for window in windows)
        self._stride = (longest + 1) * _DECISION.size
        self._bytes = bytearray(size * self._stride)
        self._first_rows = np.arange(size) * (longest + 1)
        self._first_actions = np.arange(size) * len(process.actions.names)
        self._taken = np.zeros((size, longest + 1), np.int64)
        self._loaded: dict[int, bytes] = {}  # the header of each pass begun since `refresh`
        self.now = np.zeros((size, PREVIOUS + 1), np.int64)
        self.used = np.zeros((size, len(process.actions.names)), np.float32)  # taken in this pass
        self.refresh()

    def begin(self, env: int, window: int) -> None:
        """Start an episode. Call `refresh` before the next step."""
        episode = self.episodes[env] = Episode(self.process, self.windows[window])
        if window not in self._experts:
            self._experts[window] = Expert(self.process, self.windows[window])
            self._first_passes[window] = self._packed(episode.asked, window)
            if self.sparse:
                self._sparse_rewards[window] = SparseReward(self._experts[window].episode)
        self._load(env, *self._first_passes[window])

    def step(self, actions: NDArray[np.int64]) -> tuple[NDArray[np.float64], list[int]]:
        """Take one action in each env. Returns the rewards, and the envs whose episode ended."""
        if self.sparse:
            rewards = np.zeros(len(actions))
        else:
            rewards = feedback.decision_rewards(actions, self.expert, self.now[:, GOLD])
        # An illegal action acts as action 0.
        actions = actions * self.masks.take(self._first_actions + actions)
        cursors = self.now[:, CURSOR]
        self.now[:, PREVIOUS] = actions
        self._taken.put(self._rows, actions)
        self.used.put(self._first_actions + actions, 1)
        cursors += 1

        ended: list[int] = []
        finished = (cursors == self.now[:, LENGTH]).nonzero()[0]
        if not len(finished):
            return rewards, ended
        passes = self.now[finished, WINDOW:CURSOR].tolist()
        for env, (window, length) in zip(finished.tolist(), passes, strict=True):
            episode = self.episodes[env]
            episode.answer(self._taken[env, :length].tolist())
            self._load(env, *self._packed(episode.asked, window))
            if episode.asked is None:
                ended.append(env)
                if self.sparse:
                    rewards[env] = self._sparse_rewards[window](episode)
        return rewards, ended

    def refresh(self) -> None:
        """Bring `now`, `masks` and `expert` up to date, after `begin` or `step`."""
        now = self.now
        if self._loaded:
            envs = np.fromiter(self._loaded, np.int64)
            now[envs, KIND:] = np.frombuffer(b"".join(self._loaded.values()), np.int64).reshape(
                len(envs), -1
            )
            self.used[envs] = 0
            self._loaded.clear()
        self._rows = self._first_rows + now[:, CURSOR]
        now[:, :KIND] = np.frombuffer(self._bytes, _DECISIONS).take(self._rows, 0)
        self.masks = self.process.offered[now[:, MENU]] & self.process.follows[now[:, PREVIOUS]]
        targets = now[:, TARGET]
        self.expert = feedback.expert_actions(
            targets, self.masks.take(self._first_actions + targets)
        )

    def taken(self, env: int) -> list[int]:
        """The actions taken so far in the env's current pass."""
        return self._taken[env, : self.now.item(env, CURSOR)].tolist()

    def heads(self) -> NDArray[np.int64]:
        return feedback.discriminator_heads(self.now[:, KIND], self.now[:, EVENT_TYPE])

    def teaching(self) -> NDArray[np.bool_]:
        now = self.now
        previous_targets = np.frombuffer(self._bytes, _DECISIONS)[self._rows - 1, TARGET]
        after_expert = (now[:, CURSOR] == 0) | (now[:, PREVIOUS] == previous_targets)
        return feedback.teaches(self.process, now[:, KIND], now[:, GOLD], after_expert)

    def _packed(self, asked: Pass | None, window: int) -> _Packed:
        if asked is None:
            return _OVER
        kind, starts, ends, menus, marks, earlier, layer, trigger, event_type = asked
        rows = zip(
            starts, ends, menus, marks, earlier, *self._experts[window].advise(asked), strict=False
        )
        header = _HEADER.pack(kind, layer, trigger[0], event_type, window, len(starts), 0, 0)
        return header, bytearray().join(starmap(_DECISION.pack, rows))

    def _load(self, env: int, header: bytes, decisions: bytearray) -> None:
        self._loaded[env] = header
        offset = env * self._stride
        self._bytes[offset : offset + len(decisions)] = decisions
