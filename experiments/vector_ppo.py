"""PPO with action masks on `gym.make_vec`, from the GAIL reward with a live expert.

It is one file in the manner of CleanRL, with no RL library, so copy it and change it freely.
PPO is from Schulman et al. (2017), https://arxiv.org/abs/1707.06347.
"""

from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import loregym
from loregym.wrappers.vector import GAILReward


@dataclass(frozen=True)
class Settings:
    """The task and PPO's settings."""

    env_id: str = "EventExtraction-v0"
    env_arguments: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    steps: int = 300_000
    num_envs: int = 128
    rollout_length: int = 8
    epochs: int = 2
    batch_size: int = 256
    hidden: int = 256
    learning_rate: float = 3e-3  # It falls to 0 over the run.
    gamma: float = 0.01  # The reward judges each decision by itself.
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    entropy_weight: float = 0.25  # With much less, the agent settles on "none" for good.
    value_weight: float = 0.5
    max_grad_norm: float = 0.5


class Agent(nn.Module):
    """An actor that picks among the legal actions, and a critic."""

    def __init__(self, width: int, action_count: int, hidden: int) -> None:
        super().__init__()
        self.actor = nn.Sequential(
            nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, action_count)
        )
        self.critic = nn.Sequential(nn.Linear(width, 32), nn.ReLU(), nn.Linear(32, 1))

    def policy(self, observations: Tensor, masks: Tensor) -> Categorical:
        """Return the distribution of actions in each state."""
        logits = self.actor(observations).masked_fill(~masks, -1e8)
        return Categorical(logits=logits, validate_args=False)

    def value(self, observations: Tensor) -> Tensor:
        """Return each state's expected return."""
        return self.critic(observations).squeeze(-1)

    @torch.no_grad()
    def act(self, observation: np.ndarray, info: dict[str, Any]) -> int:
        """Return the likeliest legal action in one env, as `loregym.evaluate` asks."""
        mask = torch.as_tensor(info["action_mask"], dtype=torch.bool)
        return int(self.policy(torch.as_tensor(observation), mask).mode)


def train(settings: Settings) -> Agent:
    """Return a trained agent."""
    torch.manual_seed(settings.seed)
    envs = gym.make_vec(settings.env_id, settings.num_envs, **settings.env_arguments)
    envs = GAILReward(envs, learning_rate=3e-3, seed=settings.seed)
    width = envs.single_observation_space.shape[0]
    action_count = int(envs.single_action_space.n)
    agent = Agent(width, action_count, settings.hidden)
    optimizer = torch.optim.Adam(agent.parameters(), fused=True)

    shape = (settings.rollout_length, settings.num_envs)
    observations = torch.zeros(*shape, width)
    masks = torch.zeros(*shape, action_count, dtype=torch.bool)
    actions = torch.zeros(shape, dtype=torch.int64)
    log_probs = torch.zeros(shape)
    rewards = torch.zeros(shape)
    terminations = torch.zeros(shape, dtype=torch.bool)
    # After an episode's end, Gymnasium spends a step on the reset and ignores its action.
    real = torch.zeros(shape, dtype=torch.bool)

    observation, info = envs.reset(seed=settings.seed)
    rollouts = settings.steps // (settings.rollout_length * settings.num_envs)
    for rollout in range(rollouts):
        optimizer.param_groups[0]["lr"] = settings.learning_rate * (1 - rollout / rollouts)

        # Play.
        for step in range(settings.rollout_length):
            observations[step] = torch.as_tensor(observation)
            masks[step] = torch.as_tensor(info["action_mask"])
            with torch.no_grad():
                policy = agent.policy(observations[step], masks[step])
            actions[step] = policy.sample()
            log_probs[step] = policy.log_prob(actions[step])
            observation, reward, terminated, _, info = envs.step(actions[step].numpy())
            rewards[step] = torch.as_tensor(reward)
            terminations[step] = torch.as_tensor(terminated)
            real[step] = torch.as_tensor(info["_true_reward"])

        # Estimate advantages (GAE). The step after a truncation holds the last observation, whose
        # value counts. Its own advantage is 0, so nothing passes from one episode to another.
        with torch.no_grad():
            values = agent.value(observations)
            next_value = agent.value(torch.as_tensor(observation))
        advantages = torch.zeros(shape)
        next_advantage = torch.zeros(settings.num_envs)
        for step in reversed(range(settings.rollout_length)):
            future = next_value + settings.gae_lambda * next_advantage
            target = rewards[step] + settings.gamma * future * ~terminations[step]
            advantages[step] = (target - values[step]) * real[step]
            next_value = values[step]
            next_advantage = advantages[step]
        returns = advantages + values

        # Learn from the real steps, by the clipped objective (equations 7 and 9).
        places = real.nonzero()  # (real steps, 2)
        for _ in range(settings.epochs):
            for chosen in places[torch.randperm(len(places))].split(settings.batch_size):
                batch = chosen.unbind(1)  # the step and the env of each sample
                states = observations[batch]
                policy = agent.policy(states, masks[batch])
                ratio = (policy.log_prob(actions[batch]) - log_probs[batch]).exp()
                clipped = ratio.clamp(1 - settings.clip_range, 1 + settings.clip_range)
                gain = torch.minimum(ratio * advantages[batch], clipped * advantages[batch])
                value_error = (agent.value(states) - returns[batch]).square()
                bonus = settings.entropy_weight * policy.entropy()
                loss = (settings.value_weight * value_error - gain - bonus).mean()

                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), settings.max_grad_norm)
                optimizer.step()
    envs.close()
    return agent


if __name__ == "__main__":
    chosen = Settings()
    scores = loregym.evaluate(train(chosen).act, chosen.env_id, split="dev", **chosen.env_arguments)
    for metric, score in scores.items():
        print(f"{metric:4}{score['f1']:6.1f}")
