"""Stock SB3 classes on the embedded corpus: with their defaults, and with `sb3_settings`.

    python experiments/first_script.py [CASE:SEED ...]

With no arguments it runs every case, on 3 seeds. It scores dev alone, and adds each run to
results/first_script.json. CPU seconds are those of one thread, from making the env onwards.
"""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import gymnasium as gym
import torch
from filelock import FileLock
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback

import loregym
from loregym.agents.dqn import MaskedDQN
from loregym.wrappers import GAILReward, VecGAILReward

ENV = "EventExtraction-v0"
RESULTS = Path(__file__).parent / "results" / "first_script.json"
LOCK = Path(tempfile.gettempdir()) / "loregym-first-script.lock"
EVERY = 25_000  # the steps between two dev scores


class Case(NamedTuple):
    algorithm: type
    steps: int
    n_envs: int = 1
    gail: bool = False
    tuned: bool = True


CASES = {
    "ppo": Case(PPO, 250_000),
    "dqn": Case(DQN, 200_000),
    "ppo-defaults": Case(PPO, 100_000, tuned=False),
    "dqn-defaults": Case(DQN, 100_000, tuned=False),
    "ppo-masks-batch": Case(MaskablePPO, 200_000, n_envs=64),
    "dqn-masks-batch": Case(MaskedDQN, 100_000, n_envs=64),
    "ppo-gail-batch": Case(PPO, 300_000, n_envs=64, gail=True),
    "dqn-gail-batch": Case(DQN, 200_000, n_envs=64, gail=True),
    "dqn-gail": Case(DQN, 200_000, gail=True),
}


class Clock(BaseCallback):
    """Notes the CPU seconds at which each of a `DevCallback`'s scores was known."""

    def __init__(self, dev: loregym.DevCallback) -> None:
        super().__init__()
        self.dev = dev
        self.start = time.process_time()
        self.seconds: dict[int, float] = {}

    def _on_step(self) -> bool:
        if len(self.seconds) < len(self.dev.history):
            for steps in self.dev.history:
                self.seconds.setdefault(steps, time.process_time() - self.start)
        return True

    def _on_training_end(self) -> None:
        self.seconds[self.model.num_timesteps] = time.process_time() - self.start


def make_env(case: Case):
    if case.n_envs == 1:
        env = gym.make(ENV)
        return GAILReward(env) if case.gail else env
    envs = loregym.make_vec_env(ENV, case.n_envs)
    return VecGAILReward(envs) if case.gail else envs


def run(case: Case, seed: int) -> dict:
    dev = loregym.DevCallback(every=EVERY)
    clock = Clock(dev)
    env = make_env(case)
    name = "dqn" if issubclass(case.algorithm, DQN) else "ppo"
    settings = loregym.sb3_settings(env, name) if case.tuned else {}
    model = case.algorithm("MlpPolicy", env, seed=seed, **settings).learn(case.steps, [dev, clock])
    curve = {"steps": list(dev.history)}
    curve["cpu_seconds"] = [round(clock.seconds[steps]) for steps in dev.history]
    for metric in ("TC", "AC"):
        curve[metric] = [round(figures[metric], 1) for figures in dev.history.values()]
    return curve | {
        "last_success_rate": round(fmean(model.ep_success_buffer), 3),
        "last_return": round(fmean(episode["r"] for episode in model.ep_info_buffer), 1),
    }


def store(key: str, result: dict) -> None:
    """Add a run to the results, which other processes may be adding to as well."""
    with FileLock(LOCK):
        results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
        results[key] = result
        lines = [f" {json.dumps(key)}: {json.dumps(results[key])}" for key in sorted(results)]
        RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    every_run = [f"{name}:{seed}" for name in CASES for seed in range(3)]
    for key in sys.argv[1:] or every_run:
        name, _, seed = key.partition(":")
        result = run(CASES[name], int(seed or 0))
        print(key, result, flush=True)
        store(key, result)
