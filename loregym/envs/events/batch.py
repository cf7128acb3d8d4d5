"""The state of many episodes, as arrays. Python runs only where an episode begins a pass."""

from collections.abc import Sequence
from itertools import starmap
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Window
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Pass
from loregym.envs.events.expert import Expert
from loregym.envs.events.feedback import SparseReward
from loregym.envs.events.process import DecisionProcess, Episode

# The columns of `EpisodeBatch.now`. Most are the fields of `Pass`. These describe one decision:
START = 0
END = 1
MENU = 2
MARK = 3
EARLIER = 4
TARGET = 5  # the action that the expert wants, which may be illegal here
ON_PATH = 6  # 1 if the expert's own episode has this decision
# These, the header, are set when a pass begins:
KIND = 7
LAYER = 8
TRIGGER = 9  # its first token
EVENT_TYPE = 10
WINDOW = 11
LENGTH = 12  # the number of decisions in the pass
CURSOR = 13  # how many of them are made
PREVIOUS = 14  # the action taken last in this pass, or 0
_COLUMNS = 15
_ALL = slice(None)

# A pass goes into the arrays as bytes: for a few Python ints that is several times faster than
# numpy.
_DECISION = Struct(f"{KIND}i")
_DECISION_DTYPE = np.dtype((np.int32, KIND))
_HEADER = Struct(f"{_COLUMNS - KIND}q")
_PackedPass = tuple[bytes, bytearray]  # the header and the decisions
_NO_PASS = (bytes(_HEADER.size), bytearray(_DECISION.size))  # after an episode's end


class EpisodeBatch:
    """Steps `size` episodes together, one for each env. A window is named by its index.

    Attributes:
        now: The current decision of each env, in the columns above: (envs, columns).
        masks: The legal actions: (envs, actions).
        expert: The expert's action: (envs,).
        used: 1 for each action taken in the current pass: (envs, actions).
    """

    def __init__(
        self, process: DecisionProcess, windows: Sequence[Window], size: int, sparse: bool
    ) -> None:
        self.process = process
        self.windows = windows
        self.sparse = sparse
        self.episodes: dict[int, Episode] = {}
        # These three are kept for each window that has been played.
        self._experts: dict[int, Expert] = {}
        self._sparse_rewards: dict[int, SparseReward] = {}
        self._first_passes: dict[int, _PackedPass] = {}

        # Each env has room for the longest pass, and one row more for the cursor to end on.
        rows = _longest_pass(process, windows) + 1
        self._bytes_per_env = rows * _DECISION.size
        self._decisions = bytearray(size * self._bytes_per_env)
        self._taken = np.zeros((size, rows), np.int64)
        self._new_headers: dict[int, bytes] = {}  # of each pass begun since `refresh`

        # Where each env starts in a flattened array, since `take` and `put` beat 2-D indexing.
        action_count = len(process.actions.names)
        self._first_rows = np.arange(size) * rows
        self._first_actions = np.arange(size) * action_count

        self.now = np.zeros((size, _COLUMNS), np.int64)
        self.used = np.zeros((size, action_count), np.float32)
        self.refresh()

    def begin(self, env: int, window: int) -> None:
        """Start an episode. Call `refresh` before the next step."""
        episode = Episode(self.process, self.windows[window])
        self.episodes[env] = episode
        if window not in self._experts:
            expert = Expert(self.process, episode.window)
            self._experts[window] = expert
            self._first_passes[window] = self._packed(episode.asked, window)
            if self.sparse:
                self._sparse_rewards[window] = SparseReward(expert.episode)
        self._load(env, *self._first_passes[window])

    def step(
        self, actions: NDArray[np.int64], held: NDArray[np.bool_] | None = None
    ) -> tuple[NDArray[np.float64], list[int]]:
        """Take an action in each env. Return the rewards, and the envs that ended.

        An env that `held` flags takes none and earns 0, and its decision stays pending.
        """
        if self.sparse:
            rewards = np.zeros(len(actions))
        else:
            on_path = self.now[:, ON_PATH]
            rewards = feedback.decision_rewards(actions, self.expert, on_path)
        moving: Any = _ALL
        if held is not None:
            rewards[held] = 0
            moving = ~held
        # An illegal action acts as action 0.
        actions = actions * self.masks.take(self._first_actions + actions)
        cursors = self.now[:, CURSOR]
        self.now[moving, PREVIOUS] = actions[moving]
        self._taken.put(self._rows, actions)
        self.used.put((self._first_actions + actions)[moving], 1)
        cursors[moving] += 1

        ended: list[int] = []
        finished = (cursors == self.now[:, LENGTH]).nonzero()[0]
        if not len(finished):
            return rewards, ended
        passes = self.now[finished, WINDOW : LENGTH + 1].tolist()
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
        if self._new_headers:
            envs = np.fromiter(self._new_headers, np.int64)
            headers = np.frombuffer(b"".join(self._new_headers.values()), np.int64)
            now[envs, KIND:] = headers.reshape(len(envs), -1)
            self.used[envs] = 0
            self._new_headers.clear()
        self._rows = self._first_rows + now[:, CURSOR]
        decisions = np.frombuffer(self._decisions, _DECISION_DTYPE)
        now[:, :KIND] = decisions.take(self._rows, 0)

        offered = self.process.offered[now[:, MENU]]
        self.masks = offered & self.process.follows[now[:, PREVIOUS]]
        targets = now[:, TARGET]
        legal = self.masks.take(self._first_actions + targets)
        self.expert = feedback.expert_actions(targets, legal)

    def taken(self, env: int) -> list[int]:
        """Return the actions taken so far in the env's current pass."""
        return self._taken[env, : self.now.item(env, CURSOR)].tolist()

    def heads(self, env: int | None = None) -> Any:
        """Return the discriminator's head for each env's decision, or for one env's."""
        now = self._columns(env)
        return feedback.discriminator_heads(now[KIND], now[EVENT_TYPE])

    def teaching(self, env: int | None = None) -> Any:
        """Tell for each env, or for one, whether the expert's action is one to learn from."""
        now = self._columns(env)
        targets = np.frombuffer(self._decisions, _DECISION_DTYPE)[:, TARGET]
        before = targets[self._rows - 1] if env is None else targets.item(self._rows.item(env) - 1)
        after_expert = (now[CURSOR] == 0) | (now[PREVIOUS] == before)
        return feedback.teaches(self.process, now[KIND], now[ON_PATH], after_expert)

    def _columns(self, env: int | None) -> Any:
        """Return `now` by columns. One env's are plain ints, which are quicker than arrays."""
        return self.now.T if env is None else self.now[env].tolist()

    def _packed(self, asked: Pass | None, window: int) -> _PackedPass:
        """Return a pass and the expert's advice on it as bytes, in the order of the columns."""
        if asked is None:
            return _NO_PASS
        kind, starts, ends, menus, marks, earlier, layer, trigger, event_type = asked
        targets, on_path = self._experts[window].advise(asked)
        rows = zip(starts, ends, menus, marks, earlier, targets, on_path, strict=False)
        length = len(starts)
        header = _HEADER.pack(kind, layer, trigger[0], event_type, window, length, 0, 0)
        return header, bytearray().join(starmap(_DECISION.pack, rows))

    def _load(self, env: int, header: bytes, decisions: bytearray) -> None:
        self._new_headers[env] = header
        offset = env * self._bytes_per_env
        self._decisions[offset : offset + len(decisions)] = decisions


def _longest_pass(process: DecisionProcess, windows: Sequence[Window]) -> int:
    """Bound a pass's length. It has a decision for each token, or for each entity.

    The entities are the given ones and the agent's, which are at most one a token in each layer.
    """
    layers = max(1, len(process.tag_layers))
    most_tokens = max(len(window.tokens) for window in windows)
    most_entities = max(len(window.entities) for window in windows)
    extra = process.strategy.extra_candidates if process.strategy else 0
    return most_tokens * layers + most_entities + extra
