"""An env with a family of its own, whose splits are lists of words."""

import gymnasium as gym
import numpy as np

from loregym.envs.family import Family

WORDS = {
    "train": ["walked", "jumped", "asked", "table", "river", "stone"],
    "dev": ["looked", "garden"],
    "test": ["called", "window"],
}


class TenseFamily(Family):
    """Each split has words of its own."""

    def split_arguments(self, split, arguments):
        return {**arguments, "split": split}

    def split_of(self, env):
        return env.unwrapped.split


class TenseEnv(gym.Env):
    """Say whether a word is in the past tense, from its last letter."""

    family = TenseFamily("tense", default_agent="least-squares", test_episodes=20)
    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, split="train"):
        self.split = split

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.word = self.np_random.choice(WORDS[self.split])
        return np.float32([1, self.word[-1] == "d"]), {}

    def step(self, action):
        is_right = action == self.word.endswith("ed")
        info = {"rates": {"held_out": (self.split == "test", 1)}}
        return np.float32([0, 0]), float(is_right), True, False, info


gym.register("Tense-v0", TenseEnv)
