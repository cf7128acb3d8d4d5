"""A replay buffer that keeps action masks and pays a learned reward afresh."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium.spaces import flatdim
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples

from loregym.devices import to_device
from loregym.errors import LoregymError
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.states import flatten


class MaskedSamples(NamedTuple):
    transitions: ReplayBufferSamples
    next_masks: torch.Tensor


class FreshReplayBuffer(ReplayBuffer):
    """With `discriminator`, a sampled transition gets today's GAIL reward and not the one that it was paid.

    It serves stock `DQN` too, as `replay_buffer_class`.
    """

    def __init__(
        self, *args: Any, discriminator: Discriminator | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if self.optimize_memory_usage:
            raise LoregymError("FreshReplayBuffer does not support optimize_memory_usage")
        self.discriminator = discriminator
        shape = (self.buffer_size, self.n_envs)
        self.next_masks = np.ones((*shape, flatdim(self.action_space)), bool)
        self.gail_states = np.zeros((*shape, 2), np.int64)  # the head, and the reward's ceiling

    def add(
        self,
        obs: Any,
        next_obs: Any,
        action: Any,
        reward: Any,
        done: Any,
        infos: list[dict[str, Any]],
    ) -> None:
        if "action_mask" in infos[0]:
            self.next_masks[self.pos] = [info["action_mask"] for info in infos]
        if self.discriminator:
            self.gail_states[self.pos] = [info["gail_state"] for info in infos]
        super().add(obs, next_obs, action, reward, done, infos)

    def sample(self, batch_size: int, env: Any = None) -> ReplayBufferSamples:
        return self.sample_masked(batch_size, env).transitions

    def sample_masked(self, batch_size: int, env: Any = None) -> MaskedSamples:
        at = np.unravel_index(
            torch.randint(self.size() * self.n_envs, (batch_size,)).numpy(), self.dones.shape
        )
        observations, actions, rewards = self.observations[at], self.actions[at], self.rewards[at]
        if self.discriminator:
            heads, ceilings = self.gail_states[at].T
            flat = flatten(self.observation_space, observations)
            rewards = self.discriminator.reward(flat, heads, actions[:, 0], ceilings)
        parts = (
            self._normalize_obs(observations, env),
            actions,
            self._normalize_obs(self.next_observations[at], env),
            (self.dones[at] * (1 - self.timeouts[at]))[:, None],
            self._normalize_reward(rewards[:, None], env),
            self.next_masks[at],
        )
        *transitions, next_masks = (to_device(part, self.device) for part in parts)
        return MaskedSamples(ReplayBufferSamples(*transitions), next_masks)
