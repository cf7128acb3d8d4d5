"""Training steps per CPU second against imitation's GAIL, with equal networks, batches and updates.

All learn from the same recorded episodes. For each rollout, the discriminator takes 8 steps on 256 expert
and 256 agent transitions.
"""

from collections.abc import Callable

import gymnasium as gym
import torch
from learners import expert_transitions, imitation_gail, ours
from stable_baselines3 import PPO
from timing import RUNS, keep, rates

import loregym
from loregym.linear import quickened
from loregym.wrappers import Demonstrations, VecGAILReward

ENV, ROUNDS, STEPS, EPISODES, N_ENVS, HIDDEN = "EventDetection-v0", 9, 8192, 200, 256, [256, 128]
SHARED = {
    "gamma": 0.01,
    "n_steps": 8,
    "batch_size": 512,
    "n_epochs": 2,
    "normalize_advantage": False,
}
STOCK = SHARED | {
    "policy_kwargs": {"net_arch": {"pi": HIDDEN, "vf": [32]}, "activation_fn": torch.nn.ReLU}
}


def stock(task: dict[str, str], recorded: Demonstrations, quick: bool) -> Callable[[], object]:
    wrapped = VecGAILReward(loregym.make_vec_env(ENV, N_ENVS, 0, **task), recorded, hidden=HIDDEN)
    model = PPO("MlpPolicy", wrapped, seed=0, **STOCK)
    if quick:
        quickened(model.policy, "auto")
    return lambda: model.learn(STEPS, reset_num_timesteps=False)


def compare(task: dict[str, str]) -> dict[str, object]:
    recorded = Demonstrations.record(gym.make(ENV, shuffle=False, **task), EPISODES)
    recorded.save(path := RUNS / "expert.safetensors")
    settings = SHARED | {
        "steps": ROUNDS * STEPS,
        "checkpoints": ROUNDS,
        "n_envs": N_ENVS,
        "net_arch": HIDDEN,
    }
    settings |= {"demonstrations": path, "gail": {"hidden": HIDDEN, "gradient_steps": 1}}
    peer = STOCK | {"n_envs": N_ENVS, "discriminator": (HIDDEN, 256, 8, 1e-3, False)}
    transitions = expert_transitions(ENV, EPISODES, **task)
    works = {
        "imitation": imitation_gail(ENV, task, transitions, STEPS, 0, **peer)[1],
        "loregym train": ours(ENV, "ppo", 0, task, settings)[1],
        "loregym train, fp32": ours(ENV, "ppo", 0, task, settings | {"precision": "fp32"})[1],
        "stock PPO under VecGAILReward": stock(task, recorded, False),
        "the same, quickened": stock(task, recorded, True),
    }
    found = rates({name: (work, STEPS) for name, work in works.items()}, ROUNDS)
    return {
        name: own | {"times": round(own["median"] / found["imitation"]["median"], 1)}
        for name, own in found.items()
    }


tasks = (
    {"corpus": "embedded", "encoder": "lexical"},
    {"corpus": "phee", "encoder": "intfloat/e5-small-v2"},
)
keep("gail", {task["corpus"]: compare(task) for task in tasks})
