"""CPU seconds from cached features to TC 55 on PHEE dev, against imitation's GAIL, tuned and at its defaults.

imitation gets the expert's episodes on every training window.
"""

import torch
from learners import expert_transitions, imitation_gail, ours, race
from timing import keep

import loregym

ENV, TASK, GOAL = "EventDetection-v0", {"corpus": "phee", "encoder": "intfloat/e5-small-v2"}, 55
SHORT = {"steps": 262_144, "checkpoints": 16}
NETWORK = {"net_arch": {"pi": [256, 128], "vf": [32]}, "activation_fn": torch.nn.ReLU}
LIMIT, SEEDS = 180, range(3)
# The discriminator's layers, batch, updates for each rollout, learning rate, and whether it scales its input.
DEFAULTS = {"n_envs": 8, "discriminator": ([32, 32], 1024, 2, 1e-3, True)}
TUNED = {
    "n_envs": 256,
    "n_steps": 8,
    "batch_size": 512,
    "n_epochs": 2,
    "gamma": 0.01,
    "learning_rate": 1e-3,
    "ent_coef": 0.2,
    "normalize_advantage": False,
    "policy_kwargs": NETWORK,
    "discriminator": ([256, 128], 256, 8, 2e-3, False),
}


def tc(policy) -> float:
    return loregym.evaluate(policy, ENV, **TASK)["TC"]["f1"]


def peer(seed: int, settings: dict[str, object]) -> dict[str, object]:
    return race(imitation_gail(ENV, TASK, expert, 32_768, seed, **settings), tc, GOAL, LIMIT)


expert, results = expert_transitions(ENV, **TASK), {"loregym": [], "imitation, tuned": []}
for seed in SEEDS:
    results["loregym"].append(race(ours(ENV, "ppo", seed, TASK, SHORT), tc, GOAL, LIMIT))
    results["imitation, tuned"].append(peer(seed, TUNED))
keep("triggers", results | {"imitation, its defaults": [peer(0, DEFAULTS)]})
