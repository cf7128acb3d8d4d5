"""CPU seconds to a weapon choice of 0.9 on dev: `train`'s PPO against stock PPO, each at its defaults."""

import gymnasium as gym
from learners import ours, race
from stable_baselines3 import PPO
from timing import keep

import loregym

ENV, SEEDS, GOAL, LIMIT = "MiniHack-WeaponQuery-v0", range(3), 0.9, 90


def stock(seed: int):
    model = PPO("MlpPolicy", gym.make(ENV), seed=seed)
    return model, lambda: model.learn(4096, reset_num_timesteps=False)


def weapon_choice(policy) -> float:
    return loregym.evaluate(policy, ENV, episodes=40)["weapon_choice"] or 0


results = {"loregym": [], "stock PPO": []}
for seed in SEEDS:  # Both are scored every 4,096 steps.
    results["loregym"].append(
        race(ours(ENV, "ppo", seed, {}, {"checkpoints": 30}), weapon_choice, GOAL, LIMIT)
    )
    results["stock PPO"].append(race(stock(seed), weapon_choice, GOAL, LIMIT))
keep("weapon", results)
