"""What a discriminator needs to know of an env's current state, asked of one env or of many."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from numpy.typing import NDArray

from loregym.errors import LoregymError
from loregym.wrappers.members import Chosen, EnvMethod, Envs, find_attribute, find_method


class EnvStates(NamedTuple):
    """What the agent itself can know of the current state of each env."""

    observations: NDArray[np.float32]  # (envs, width)
    masks: NDArray[np.bool_]  # (envs, actions)
    heads: NDArray[np.int64]


class ExpertLabels(NamedTuple):
    """What the live expert says of the current state of each env. It comes from the gold."""

    actions: NDArray[np.int64]
    on_path: NDArray[np.bool_]  # whether the expert's own episode has this state
    teaching: NDArray[np.bool_]  # whether the discriminator should learn from it


class LabelledStates(NamedTuple):
    """Some states, with the expert's action in each, the agent's, or both, counted from 0."""

    observations: NDArray[np.float32]  # (states, width)
    masks: NDArray[np.bool_]  # (states, actions)
    heads: NDArray[np.int64]
    expert_actions: NDArray[np.int64] | None
    agent_actions: NDArray[np.int64] | None
    terminated: NDArray[np.bool_] | None = None  # whether the action ended the episode
    truncated: NDArray[np.bool_] | None = None  # whether the episode was cut off after it

    @classmethod
    def joined(cls, parts: Sequence["LabelledStates"]) -> "LabelledStates":
        """Return the states of all parts, which must have the same columns."""
        if len(parts) == 1:
            return parts[0]
        columns: list[Any] = [
            None if pieces[0] is None else np.concatenate(pieces)
            for pieces in zip(*parts, strict=True)
        ]
        return cls(*columns)

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.heads)

    def select(self, rows: NDArray[Any]) -> "LabelledStates":
        """Return the states that an array of indices or of flags picks."""
        if rows.dtype == bool and np.count_nonzero(rows) == len(rows):
            return self
        return self._map(lambda column: column[rows])

    def blank(self, size: int) -> "LabelledStates":
        """Return room for `size` states like these."""
        return self._map(lambda column: np.zeros((size, *column.shape[1:]), column.dtype))

    def put(self, rows: NDArray[np.int64], states: "LabelledStates") -> None:
        """Overwrite these rows."""
        for column, values in zip(self, states, strict=True):
            if column is not None and values is not None:
                column[rows] = values

    def _map(self, change: Callable[[Any], Any]) -> "LabelledStates":
        columns: list[Any] = [None if column is None else change(column) for column in self]
        return LabelledStates(*columns)


def flatten(space: gym.Space, observations: Any) -> NDArray[np.float32]:
    """Copy a batch of observations of any fixed-size space into an array (batch, width)."""
    if isinstance(space, gym.spaces.Box):
        return np.array(observations, np.float32).reshape(-1, math.prod(space.shape))
    if isinstance(space, gym.spaces.Dict):
        return np.hstack([flatten(part, observations[key]) for key, part in space.items()])
    if isinstance(space, gym.spaces.Tuple):
        parts = zip(space, observations, strict=True)
        return np.hstack([flatten(part, values) for part, values in parts])
    batch = np.reshape(observations, (-1, *(space.shape or ())))
    return np.array([gym.spaces.flatten(space, one) for one in batch], np.float32)


def unflatten(space: gym.Space, flat: NDArray[np.float32]) -> Any:
    """Undo `flatten`, for any space but a Tuple. The values of a Box stay floats."""
    if isinstance(space, gym.spaces.Box):
        return flat.reshape(-1, *space.shape)
    if isinstance(space, gym.spaces.Dict):
        ends = np.cumsum([gym.spaces.flatdim(part) for part in space.values()])
        columns = dict(zip(space, np.hsplit(flat, ends[:-1]), strict=True))
        return {key: unflatten(part, columns[key]) for key, part in space.items()}
    return np.array([gym.spaces.unflatten(space, row) for row in flat])


class StateReader:
    """Reads an env's optional methods: its masks, its expert, and what it tells a discriminator."""

    def __init__(self, env: Envs) -> None:
        if isinstance(env, VectorEnv):
            self.space = env.single_observation_space
            actions = env.single_action_space
        else:
            self.space = env.observation_space
            actions = env.action_space
        if not isinstance(actions, gym.spaces.Discrete):
            raise LoregymError(f"a GAIL reward needs Discrete actions, not {actions}")
        self.env = env
        self.action_count = int(actions.n)
        self.first_action = int(actions.start)
        self.env_count = 1 if isinstance(env, gym.Env) else env.num_envs

        self._masks = find_method(env, "action_masks")
        self._heads = find_method(env, "discriminator_head")
        self._expert = find_method(env, "expert_action")
        self._on_path = find_method(env, "on_expert_path")
        self._teaching = find_method(env, "teaches_discriminator")
        self.has_expert = self._expert is not None
        self.head_count = find_attribute(env, "discriminator_heads") if self._heads else 1
        if self.head_count is None:
            raise LoregymError("an env with discriminator_head() needs discriminator_heads too")
        self.head_actions = find_attribute(env, "discriminator_actions") if self._heads else None

    def read(self, observations: Any, chosen: Chosen = None) -> EnvStates:
        """Return the chosen envs' current states. The observations are those of all envs."""
        flat = flatten(self.space, observations)
        if chosen is not None:
            flat = flat[chosen]
        count = len(flat)
        masks = self._masks(chosen) if self._masks else np.ones((count, self.action_count), bool)
        heads = self._heads(chosen) if self._heads else [0] * count
        return EnvStates(flat, np.array(masks, bool), np.array(heads, np.int64))

    def ask_expert(self, with_flags: bool, chosen: Chosen = None) -> ExpertLabels:
        """Return the live expert's labels. Flags that are unwanted, or missing, are true."""
        assert self._expert is not None
        actions = self.counted_from_0(self._expert(chosen))
        on_path = self._flags(self._on_path if with_flags else None, chosen)
        teaching = self._flags(self._teaching if with_flags else None, chosen)
        return ExpertLabels(actions, on_path, teaching)

    def counted_from_0(self, actions: Any) -> NDArray[np.int64]:
        """Copy actions into a flat array, in which the space's first action is 0."""
        flat = np.array(actions, np.int64).ravel()
        return flat - self.first_action if self.first_action else flat

    def _flags(self, method: EnvMethod | None, chosen: Chosen) -> NDArray[np.bool_]:
        if method:
            return np.array(method(chosen), bool)
        return np.ones(self.env_count if chosen is None else len(chosen), bool)
