"""An agent that fits each action's reward by least squares."""

import numpy as np
import torch
from pydantic import BaseModel

from loregym.agents.interfaces import Agent, Learner, TrainingPlan
from loregym.agents.table import AGENTS, AgentSpec


class GreedySettings(BaseModel):
    steps: int = 2000


class GreedyPolicy:
    """Takes the legal action with the highest linear estimate of its reward."""

    def __init__(self, weights):
        self.weights = weights  # (features, actions)

    def predict(self, observations, deterministic=True, action_masks=None):
        legal = True if action_masks is None else action_masks
        return np.where(legal, observations @ self.weights, -np.inf).argmax(axis=-1), None


class GreedyLearner(Learner):
    """Acts at random, and fits each action's reward by least squares."""

    def __init__(self, config, envs):
        self.envs = envs
        self.total = config.settings.steps
        shape = (envs.single_observation_space.shape[0], envs.single_action_space.n)
        self.policy = GreedyPolicy(np.zeros(shape))

    def train_to_checkpoint(self, seed, tick):
        self.envs.action_space.seed(seed)
        observations, _ = self.envs.reset(seed=seed)
        steps = []
        while self.done < self.total:
            actions = self.envs.action_space.sample()
            following, rewards, *_ = self.envs.step(actions)
            steps.append((observations[0], actions[0], rewards[0]))
            observations = following
            self.steps = self.done = self.done + 1
            tick()
        seen, taken, paid = map(np.array, zip(*steps, strict=True))
        for action in np.unique(taken):
            rows = taken == action
            self.policy.weights[:, action] = np.linalg.lstsq(seen[rows], paid[rows], 1e-4)[0]

    def weights(self):
        return {"weights": torch.tensor(self.policy.weights)}

    def state(self):
        return self.weights() | {"steps": torch.tensor(self.steps)}

    def restore(self, state):
        self.policy.weights = state["weights"].numpy()
        self.steps = self.done = int(state["steps"])


class GreedyAgent(Agent):
    settings_class = GreedySettings

    def plan(self, settings):
        return TrainingPlan(checkpoints=1)

    def learner(self, config, envs):
        return GreedyLearner(config, envs)

    def load(self, config, stored, observation_space, action_space):
        return GreedyPolicy(stored.weights["weights"].numpy())


GREEDY = GreedyAgent()
AGENTS["least-squares"] = AgentSpec("my_plugin.agent:GREEDY", rewards=("env",))
