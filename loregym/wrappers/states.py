"""What a discriminator needs to know of an env's current state, asked of one env or of many."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from loregym.errors import LoregymError

Ask = Callable[[], Sequence[Any]]


class States(NamedTuple):
    observations: NDArray[np.float32]  # (envs, width)
    masks: NDArray[np.bool_]  # (envs, actions)
    heads: NDArray[np.int64]


def flatten(space: gym.Space, observations: Any) -> NDArray[np.float32]:
    """A batch of observations of any fixed-size space as a new array (batch, width)."""
    if isinstance(space, gym.spaces.Box):
        return np.array(observations, np.float32).reshape(-1, gym.spaces.flatdim(space))
    if isinstance(space, gym.spaces.Dict):
        return np.hstack([flatten(part, observations[key]) for key, part in space.items()])
    if isinstance(space, gym.spaces.Tuple):
        return np.hstack(
            [flatten(part, values) for part, values in zip(space, observations, strict=True)]
        )
    shape = space.shape or ()
    return np.array(
        [gym.spaces.flatten(space, one) for one in np.reshape(observations, (-1, *shape))],
        np.float32,
    )


class StateReader:
    """Reads an env's optional methods: its masks, its expert, and what it tells a discriminator."""

    def __init__(self, env: gym.Env | VecEnv) -> None:
        if not isinstance(env.action_space, gym.spaces.Discrete):
            raise LoregymError(f"a GAIL reward needs Discrete actions, not {env.action_space}")
        self.space, self.actions, self.first_action = (
            env.observation_space,
            int(env.action_space.n),
            int(env.action_space.start),
        )
        self._env = env
        self._masks, self._heads = self._method("action_masks"), self._method("discriminator_head")
        self.on_expert_path, self.expert_action = (
            self._method("on_expert_path"),
            self._method("expert_action"),
        )
        self.teaches_discriminator = self._method("teaches_discriminator")
        self.head_count = 1
        if self._heads:
            name = "discriminator_heads"
            self.head_count = (
                env.get_attr(name)[0] if isinstance(env, VecEnv) else env.get_wrapper_attr(name)
            )

    def read(self, observations: Any) -> States:
        flat = flatten(self.space, observations)
        return States(
            flat,
            np.array(self._masks(), bool)
            if self._masks
            else np.ones((len(flat), self.actions), bool),
            np.array(self._heads(), np.int64) if self._heads else np.zeros(len(flat), np.int64),
        )

    def _method(self, name: str) -> Ask | None:
        env = self._env
        if isinstance(env, VecEnv):
            return partial(env.env_method, name) if env.has_attr(name) else None
        return partial(_ask_one, env, name) if env.has_wrapper_attr(name) else None


def _ask_one(env: gym.Env, name: str) -> list[Any]:
    return [env.get_wrapper_attr(name)()]
