"""CPU seconds to a weapon choice of 0.9 on dev: `train`'s PPO and stock PPO, at their defaults."""

import gymnasium as gym
from learners import Contestant, ours, race
from stable_baselines3 import PPO
from timing import keep

import loregym

ENV = "MiniHack-WeaponQuery-v0"
SEEDS = range(3)
GOAL = 0.9
LIMIT = 90  # CPU seconds


def stock(seed: int) -> Contestant:
    """Return SB3's PPO at its defaults."""
    model = PPO("MlpPolicy", gym.make(ENV), seed=seed)
    return Contestant(model, lambda: model.learn(4096, reset_num_timesteps=False))


def weapon_choice(policy) -> float:
    """Return a policy's weapon choice on dev, or 0 if it never attacks."""
    return loregym.evaluate(policy, ENV, episodes=40)["weapon_choice"] or 0


results = {"loregym": [], "stock PPO": []}
for seed in SEEDS:  # Both are scored every 4,096 steps.
    tuned = ours(ENV, "ppo", seed, {}, {"checkpoints": 30})
    results["loregym"].append(race(tuned, weapon_choice, GOAL, LIMIT))
    results["stock PPO"].append(race(stock(seed), weapon_choice, GOAL, LIMIT))
keep("weapon", results)
