"""SB3's DQN, kept to legal actions in warm-up, exploration, the greedy choice and the target."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import flatdim
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy

from loregym.agents.buffers import FreshReplayBuffer
from loregym.agents.forced_queries import ForcedQueries
from loregym.errors import LoregymError


class MaskedDQNPolicy(DQNPolicy):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced = ForcedQueries()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        self.set_training_mode(False)
        observations, batched = self.obs_to_tensor(observation)
        with torch.no_grad():
            values = self.q_net(observations).cpu().numpy()
        if action_masks is not None:
            values = np.where(action_masks, values, -np.inf)
        actions = values.argmax(1)
        return (actions if batched else actions.squeeze(0)), state


class MaskedDQN(DQN):
    """Under a GAIL wrapper, it samples transitions with fresh rewards. Each env explores on its own coin."""

    policy_aliases = {"MlpPolicy": MaskedDQNPolicy}  # noqa: RUF012
    policy: MaskedDQNPolicy
    replay_buffer: FreshReplayBuffer

    def _setup_model(self) -> None:
        self.replay_buffer_class = FreshReplayBuffer
        super()._setup_model()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        assert self.env is not None
        discriminator = getattr(self.env, "discriminator", None)
        if discriminator is None and self.env.has_attr("discriminator"):
            first, *others = self.env.get_attr("discriminator")
            if any(other is not first for other in others):
                raise LoregymError(
                    "each env has a discriminator of its own; wrap them all in one VecGAILReward"
                )
            discriminator = first
        self.replay_buffer.discriminator = discriminator
        self._masked = is_masking_supported(self.env)
        return super()._setup_learn(*args, **kwargs)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        greedy, _ = self.policy.predict(observation, action_masks=action_masks)
        return (
            greedy if deterministic else self._explore(greedy, action_masks, self.exploration_rate)
        ), state

    def _explore(self, greedy: np.ndarray, masks: np.ndarray | None, rate: float) -> np.ndarray:
        best = torch.nn.functional.one_hot(torch.as_tensor(greedy).reshape(-1), flatdim(self.action_space))
        legal = torch.ones_like(best) if masks is None else torch.as_tensor(masks).reshape(best.shape)
        chances = self.policy.forced.mix((1 - rate) * best + rate * legal / legal.sum(1, keepdim=True), masks)
        return torch.multinomial(chances, 1).numpy().reshape(greedy.shape)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Any, Any]:
        assert self.env is not None
        masks = get_action_masks(self.env) if self._masked else None
        greedy, _ = self.policy.predict(self._last_obs, action_masks=masks)
        actions = self._explore(
            greedy, masks, 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        )
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch, next_masks = self.replay_buffer.sample_masked(batch_size, self._vec_normalize_env)
            with torch.no_grad():
                values = self.q_net_target(batch.next_observations)
                best = values.where(next_masks, values.min()).amax(1, keepdim=True)
                targets = batch.rewards + (1 - batch.dones) * self.gamma * best
            loss = torch.nn.functional.smooth_l1_loss(
                self.q_net(batch.observations).gather(1, batch.actions), targets
            )
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
        self.logger.record("train/loss", loss.item())
        self._n_updates += gradient_steps
