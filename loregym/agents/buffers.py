"""Replay buffers that keep action masks and pay a learned reward afresh."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box, Space, flatdim
from numpy.typing import NDArray
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from loregym.agents.decision_horizon import ends_decision
from loregym.devices import to_device
from loregym.errors import LoregymError
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.states import flatten

MANY_FLAGS = 2048  # From this many flags in an observation, only those that are set are stored.


class MaskedSamples(NamedTuple):
    """Holds sampled transitions, and the legal actions in the states that they lead to."""

    transitions: ReplayBufferSamples
    next_masks: torch.Tensor  # (batch, actions)


class FreshReplayBuffer(ReplayBuffer):
    """A replay buffer that keeps action masks, and can pay a learned reward afresh.

    Given a `discriminator`, it pays each transition when it is sampled, by the discriminator's
    weights at that time. It serves stock `DQN` too, as `replay_buffer_class`. With
    `per_decision`, any action but a query counts as an episode's last.
    """

    # Each is an array, a `SparseObservations` in its place, or a dict of arrays.
    observations: Any
    next_observations: Any
    action_bonuses: NDArray[np.float32] | None = None  # (actions,); added to sampled rewards

    def __init__(
        self,
        buffer_size: int,
        observation_space: Space,
        *args: Any,
        discriminator: Discriminator | None = None,
        per_decision: bool = False,
        **kwargs: Any,
    ) -> None:
        flags = flag_count(observation_space)
        sparse = flags >= MANY_FLAGS
        # SB3 sets aside room for whole observations, so it is shown a small space.
        shown_space = Box(0, 1) if sparse else observation_space
        super().__init__(buffer_size, shown_space, *args, **kwargs)
        if self.optimize_memory_usage:
            raise LoregymError("FreshReplayBuffer does not support optimize_memory_usage")
        shape = (self.buffer_size, self.n_envs)
        if sparse:
            self.observation_space = observation_space
            self.obs_shape = (flatdim(observation_space),)
            self.observations = SparseObservations(shape, observation_space, flags)
            self.next_observations = SparseObservations(shape, observation_space, flags)
        self.discriminator = discriminator
        self._per_decision = per_decision
        self.next_masks = np.ones((*shape, flatdim(self.action_space)), bool)
        self.gail_states = np.zeros((*shape, 2), np.int64)  # the head, and the reward's ceiling

    def add(
        self,
        obs: np.ndarray,
        next_obs: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        """Store a step of each env, with the mask and the GAIL state from its `info`."""
        if "action_mask" in infos[0]:
            self.next_masks[self.pos] = [info["action_mask"] for info in infos]
        if self.discriminator:
            self.gail_states[self.pos] = [info["gail_state"] for info in infos]
        super().add(obs, next_obs, action, reward, done, infos)

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        """Draw transitions, with replacement."""
        return self.sample_masked(batch_size, env).transitions

    def sample_masked(self, batch_size: int, env: VecNormalize | None = None) -> MaskedSamples:
        """Draw as `sample` does, with the masks. `env` is the `VecNormalize` wrapper, if any."""
        places = np.unravel_index(self._draw(batch_size), self.dones.shape)
        observations = _each(self.observations, lambda stored: stored[places])
        next_observations = _each(self.next_observations, lambda stored: stored[places])
        actions = self.actions[places]
        rewards = self.rewards[places]
        if self.discriminator:
            heads, ceilings = self.gail_states[places].T
            flat = flatten(self.observation_space, observations)
            rewards = self.discriminator.reward(flat, heads, actions[:, 0], ceilings)
        if self.action_bonuses is not None:
            rewards = rewards + self.action_bonuses[actions[:, 0]]
        if env:
            observations = env.normalize_obs(observations)
            next_observations = env.normalize_obs(next_observations)
            rewards = env.normalize_reward(rewards).astype(np.float32)
        terminated = self.dones[places] * (1 - self.timeouts[places])
        if self._per_decision:
            terminated[ends_decision(actions[:, 0], self.action_space)] = 1
        arrays = (observations, actions, next_observations, terminated[:, None], rewards[:, None])
        as_tensor = partial(to_device, device=self.device)
        transitions = ReplayBufferSamples(*(_each(array, as_tensor) for array in arrays))
        return MaskedSamples(transitions, as_tensor(self.next_masks[places]))

    def _draw(self, count: int) -> NDArray[np.int64]:
        """Choose among the stored transitions, which are numbered by step and then by env."""
        return torch.randint(self.size() * self.n_envs, (count,)).numpy()


class FreshDictReplayBuffer(FreshReplayBuffer, DictReplayBuffer):  # type: ignore[misc]
    """A `FreshReplayBuffer` for Dict observations, which SB3's own class stores."""


class BalancedReplayBuffer(FreshReplayBuffer):
    """A `FreshReplayBuffer` that replays rare outcomes more often.

    An outcome is an action, and whether its reward was below 0. Each gets a share of the draws in
    proportion to the square root of its count, so the few steps that found something are not lost
    among those that said "none". That biases the values, unless a state and an action fix the
    reward, as they nearly do on extraction.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._outcomes = np.zeros(self.rewards.shape, np.int64)  # (steps, envs)
        self._counts = np.zeros(2 * flatdim(self.action_space), np.int64)

    def add(self, *args: Any, **kwargs: Any) -> None:
        """Store a step of each env, and count its outcomes in place of those that it overwrites."""
        step = self.pos
        if self.full:
            np.subtract.at(self._counts, self._outcomes[step], 1)
        super().add(*args, **kwargs)
        self._outcomes[step] = 2 * self.actions[step, :, 0] + (self.rewards[step] < 0)
        np.add.at(self._counts, self._outcomes[step], 1)

    def reset(self) -> None:
        """Forget all transitions."""
        super().reset()
        self._counts[:] = 0

    def _draw(self, count: int) -> NDArray[np.int64]:
        weights = self._counts.clip(min=1) ** -0.5
        bounds = weights[self._outcomes[: self.size()]].cumsum()
        points = torch.rand(count, dtype=torch.float64).numpy() * bounds[-1]
        return bounds.searchsorted(points)


class SparseObservations:
    """Stands in for an array (steps, envs, width) whose rows end in many flags, most of them 0.

    An extraction env has several flags for each label, and sets about ten at a time.
    """

    def __init__(self, shape: tuple[int, int], space: Space, flags: int) -> None:
        self._width = flatdim(space)
        self._first_flag = self._width - flags
        self._features = np.zeros((*shape, self._first_flag), space.dtype)
        self._flags = np.empty(shape, object)  # the columns that are not 0, and their values

    def __setitem__(self, step: int, observations: NDArray[Any]) -> None:
        self._features[step] = observations[:, : self._first_flag]
        for env, flags in enumerate(observations[:, self._first_flag :]):
            columns = np.flatnonzero(flags != 0)
            self._flags[step, env] = (self._first_flag + columns, flags[columns])

    def __getitem__(self, places: tuple[NDArray[np.intp], ...]) -> NDArray[Any]:  # (batch, width)
        features = self._features[places]
        observations = np.zeros((len(features), self._width), features.dtype)
        observations[:, : self._first_flag] = features
        for row, (columns, values) in zip(observations, self._flags[places], strict=True):
            row[columns] = values
        return observations


def _each(values: Any, change: Callable[[Any], Any]) -> Any:
    """Change an array, or each array of a dict."""
    if isinstance(values, dict):
        return {key: change(array) for key, array in values.items()}
    return change(values)


def flag_count(space: Space) -> int:
    """How many of a flat observation's last values lie between 0 and 1."""
    if not isinstance(space, Box) or len(space.shape) != 1:
        return 0
    is_flag = (space.low == 0) & (space.high == 1)
    return int(is_flag[::-1].cumprod().sum())
