"""Training steps per CPU second against imitation's GAIL, with equal networks and updates.

All learn from the same recorded episodes. For each rollout, the discriminator takes 8 steps on 256
expert and 256 agent transitions. imitation has no gradient penalty and no cloning term, so only one
row here has them.
"""

from collections.abc import Callable

import gymnasium as gym
import torch
from learners import PeerDiscriminator, expert_transitions, imitation_gail, ours
from stable_baselines3 import PPO
from timing import RUNS, keep, rates, with_speedups

import loregym
from loregym.linear import quickened
from loregym.wrappers import Demonstrations, VecGAILReward

ENV = "EventDetection-v0"
ROUNDS = 9
STEPS = 8192  # in a round
EPISODES = 200  # of the expert
N_ENVS = 256
HIDDEN = [256, 128]
DISCRIMINATOR = {"hidden": HIDDEN, "batch_size": 256, "gradient_steps": 1}
UNPENALISED = DISCRIMINATOR | {"gradient_penalty": 0}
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
    """Return a function that trains SB3's PPO for a round, under loregym's GAIL wrapper."""
    wrapped = VecGAILReward(loregym.make_vec_env(ENV, N_ENVS, 0, **task), recorded, **UNPENALISED)
    model = PPO("MlpPolicy", wrapped, seed=0, **STOCK)
    if quick:
        quickened(model.policy, "auto")
    return lambda: model.learn(STEPS, reset_num_timesteps=False)


def compare(task: dict[str, str]) -> dict[str, dict[str, float]]:
    """Return each learner's steps per CPU second on one task."""
    path = RUNS / "expert.safetensors"
    recorded = Demonstrations.record(gym.make(ENV, shuffle=False, **task), EPISODES)
    recorded.save(path)
    with_extras = SHARED | {
        "steps": ROUNDS * STEPS,
        "checkpoints": ROUNDS,
        "n_envs": N_ENVS,
        "net_arch": HIDDEN,
        "demonstrations": path,
        "cloning_updates": 0,
        "gail": DISCRIMINATOR,
    }
    settings = with_extras | {"cloning_weight": 0, "gail": UNPENALISED}
    discriminator = PeerDiscriminator(HIDDEN, batch_size=256, updates=8, learning_rate=1e-3)
    peer = STOCK | {"n_envs": N_ENVS, "discriminator": discriminator}
    transitions = expert_transitions(ENV, EPISODES, **task)
    works = {
        "imitation": imitation_gail(ENV, task, transitions, STEPS, 0, **peer).train,
        "loregym train": ours(ENV, "ppo", 0, task, settings).train,
        "loregym train, fp32": ours(ENV, "ppo", 0, task, settings | {"precision": "fp32"}).train,
        "loregym train, with penalty and cloning": ours(ENV, "ppo", 0, task, with_extras).train,
        "stock PPO under VecGAILReward": stock(task, recorded, quick=False),
        "the same, quickened": stock(task, recorded, quick=True),
    }
    measured = rates({name: (work, STEPS) for name, work in works.items()}, ROUNDS)
    return with_speedups(measured, "imitation")


tasks = (
    {"corpus": "embedded", "encoder": "lexical"},
    {"corpus": "phee", "encoder": "intfloat/e5-small-v2"},
)
keep("gail", {task["corpus"]: compare(task) for task in tasks})
