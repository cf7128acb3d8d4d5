"""SB3's DQN, kept to legal actions in warm-up, exploration, the greedy choice and the target."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy
from torch.nn.functional import one_hot, smooth_l1_loss

from loregym.agents.buffers import FreshReplayBuffer
from loregym.agents.forced_queries import ForcedQueries
from loregym.errors import LoregymError


class MaskedDQNPolicy(DQNPolicy):
    """Explores, each env on its own coin: a forced query, else uniformly, else by a softmax over Q.

    A `temperature` above 0 spends exploration on the states where no action is clearly best.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced, self.epsilon, self.temperature = ForcedQueries(), 0.0, 0.0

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
            values = self.q_net(observations).cpu()
        legal = torch.ones_like(values, dtype=torch.bool)
        if action_masks is not None:
            legal = torch.as_tensor(action_masks, dtype=torch.bool).reshape(values.shape)
        values = values.masked_fill(~legal, -torch.inf)
        actions = values.argmax(1)
        if not deterministic:
            own = (
                (values / self.temperature).softmax(1)
                if self.temperature
                else one_hot(actions, values.shape[1])
            )
            chances = (1 - self.epsilon) * own + self.epsilon * legal / legal.sum(1, keepdim=True)
            actions = torch.multinomial(self.forced.mix(chances, legal), 1)[:, 0]
        return (actions if batched else actions.squeeze(0)).numpy(), state


class MaskedDQN(DQN):
    """Under a GAIL wrapper, it samples transitions with fresh rewards."""

    policy_aliases = {"MlpPolicy": MaskedDQNPolicy}  # noqa: RUF012
    policy: MaskedDQNPolicy
    replay_buffer: FreshReplayBuffer

    def _setup_model(self) -> None:
        if self.n_steps != 1 or self.replay_buffer_class not in (None, FreshReplayBuffer):
            raise LoregymError("MaskedDQN has a replay buffer of its own, with one-step returns")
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
        self.policy.epsilon = self.exploration_rate
        return self.policy.predict(observation, state, episode_start, deterministic, action_masks)

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[Any, Any]:
        assert self.env is not None
        masks = get_action_masks(self.env) if self._masked else None
        self.policy.epsilon = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        actions, _ = self.policy.predict(self._last_obs, deterministic=False, action_masks=masks)
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch, next_masks = self.replay_buffer.sample_masked(
                batch_size, self._vec_normalize_env
            )
            targets = batch.rewards
            if self.gamma:
                with torch.no_grad():
                    values = self.q_net_target(batch.next_observations)
                best = values.where(next_masks, values.min()).amax(1, keepdim=True)
                targets = targets + (1 - batch.dones) * self.gamma * best
            loss = smooth_l1_loss(self.q_net(batch.observations).gather(1, batch.actions), targets)
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
        self.logger.record("train/loss", loss.item())
        self._n_updates += gradient_steps
