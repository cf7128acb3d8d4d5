"""A reward that pays the opposite of the env's, for the built-in agent `ppo`."""

from dataclasses import replace

from stable_baselines3.common.vec_env import VecEnvWrapper

from loregym.agents.rewards import REWARDS, RewardSpec
from loregym.agents.table import AGENTS


class Negated(VecEnvWrapper):
    def __init__(self, venv, config):
        super().__init__(venv)

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, -rewards, dones, infos


REWARDS["negated"] = RewardSpec("the opposite of the env's reward", "my_plugin.reward:Negated")
AGENTS["ppo"] = replace(AGENTS["ppo"], rewards=(*AGENTS["ppo"].rewards, "negated"))
