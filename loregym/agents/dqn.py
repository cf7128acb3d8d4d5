"""SB3's DQN, kept to legal actions in warm-up, exploration, the greedy choice and the target."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.dqn.policies import DQNPolicy, MultiInputPolicy
from torch import Tensor
from torch.nn.functional import mse_loss, one_hot, smooth_l1_loss

from loregym.agents.buffers import FreshDictReplayBuffer, FreshReplayBuffer
from loregym.agents.env_facts import discriminator_of
from loregym.agents.forced_queries import ForcedQueries
from loregym.errors import LoregymError

Observation = np.ndarray | dict[str, np.ndarray]
HiddenState = tuple[np.ndarray, ...] | None  # SB3 passes it on for recurrent policies.

_LOSSES = {"huber": smooth_l1_loss, "mse": mse_loss}


class MaskedDQNPolicy(DQNPolicy):
    """A Q network that explores by a forced query, else uniformly, else by a softmax over Q.

    Each env tosses its own coin. A `temperature` above 0 spends exploration on the states where no
    action is clearly best.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced = ForcedQueries()
        self.epsilon = 0.0
        self.temperature = 0.0

    def predict(
        self,
        observation: Observation,
        state: HiddenState = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, HiddenState]:
        """Choose a legal action: the best one if `deterministic`, and else an exploring one."""
        self.set_training_mode(False)
        observations, batched = self.obs_to_tensor(observation)
        with torch.no_grad():
            values = self.q_net(observations).cpu()  # (envs, actions)
        legal = torch.ones_like(values, dtype=torch.bool)
        if action_masks is not None:
            legal = torch.as_tensor(action_masks, dtype=torch.bool).reshape(values.shape)
        values = values.masked_fill(~legal, -torch.inf)
        actions = values.argmax(1) if deterministic else self._explore(values, legal)
        if not batched:
            actions = actions.squeeze(0)
        return actions.numpy(), state

    def _explore(self, values: Tensor, legal: Tensor) -> Tensor:
        if self.temperature:
            preferred = (values / self.temperature + self.forced.log_prior(values)).softmax(1)
        else:
            preferred = one_hot(values.argmax(1), values.shape[1])
        uniform = self.epsilon * legal / legal.sum(1, keepdim=True)
        chances = (1 - self.epsilon) * preferred + uniform
        return torch.multinomial(self.forced.mix(chances, legal), 1)[:, 0]


class MaskedMultiInputPolicy(MaskedDQNPolicy, MultiInputPolicy):
    """A `MaskedDQNPolicy` whose default features extractor is SB3's for Dict observations."""


class MaskedDQN(DQN):
    """DQN over legal actions. Under a GAIL wrapper, it samples transitions with fresh rewards.

    SB3 has no public way to mask DQN's actions, so this overrides the hooks that SB3's own
    algorithms do. Two of SB3's private attributes are needed, each in one method here.

    The attribute `loss` is "huber", as in SB3, or "mse". Huber's loss plays down rare and large
    errors, and so underrates a small risk of losing much, such as a fight's risk of death.
    """

    policy_aliases = {  # noqa: RUF012
        "MlpPolicy": MaskedDQNPolicy,
        "MultiInputPolicy": MaskedMultiInputPolicy,
    }
    loss = "huber"
    policy: MaskedDQNPolicy
    replay_buffer: FreshReplayBuffer

    def _setup_model(self) -> None:
        is_dict = isinstance(self.observation_space, Dict)
        default_class = FreshDictReplayBuffer if is_dict else FreshReplayBuffer
        self.replay_buffer_class = self.replay_buffer_class or default_class
        if self.n_steps != 1 or not issubclass(self.replay_buffer_class, FreshReplayBuffer):
            raise LoregymError("MaskedDQN has a replay buffer of its own, with one-step returns")
        super()._setup_model()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        assert self.env is not None
        self.replay_buffer.discriminator = discriminator_of(self.env)
        self._masked = is_masking_supported(self.env)
        return super()._setup_learn(*args, **kwargs)

    def restart(self) -> None:
        """Empty the replay buffer, and time the target network's updates by `num_timesteps`."""
        self.replay_buffer.reset()
        self._n_calls = self.num_timesteps // self.n_envs

    def predict(
        self,
        observation: Observation,
        state: HiddenState = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, HiddenState]:
        """Choose an action among those that `action_masks` allows."""
        self.policy.epsilon = self.exploration_rate
        return self.policy.predict(observation, state, episode_start, deterministic, action_masks)

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        assert self.env is not None
        masks = get_action_masks(self.env) if self._masked else None
        warming_up = self.num_timesteps < learning_starts
        self.policy.epsilon = 1.0 if warming_up else self.exploration_rate
        assert self._last_obs is not None
        actions, _ = self.policy.predict(self._last_obs, deterministic=False, action_masks=masks)
        return actions, actions

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        """Take gradient steps towards targets that count only the legal next actions."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        normalizer = self.get_vec_normalize_env()
        for _ in range(gradient_steps):
            batch, next_masks = self.replay_buffer.sample_masked(batch_size, normalizer)
            targets = batch.rewards
            if self.gamma:
                with torch.no_grad():
                    next_values = self.q_net_target(batch.next_observations)
                best = next_values.where(next_masks, next_values.min()).amax(1, keepdim=True)
                targets = targets + (1 - batch.dones) * self.gamma * best
            values = self.q_net(batch.observations).gather(1, batch.actions)
            loss = _LOSSES[self.loss](values, targets)
            self.policy.optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
        self.logger.record("train/loss", loss.item())
