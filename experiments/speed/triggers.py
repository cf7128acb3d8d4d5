"""CPU seconds from cached features to TC 55 on PHEE dev, against imitation's GAIL in several settings.

imitation gets the expert's episodes on every training window, and six times as long as loregym's median.
"""

import statistics

import torch
from learners import expert_transitions, imitation_gail, ours, race
from timing import keep

import loregym

ENV, TASK, GOAL = "EventDetection-v0", {"corpus": "phee", "encoder": "intfloat/e5-small-v2"}, 55
SHORT = {"steps": 262_144, "checkpoints": 16}
NETWORK = {"net_arch": {"pi": [256, 128], "vf": [32]}, "activation_fn": torch.nn.ReLU}
LIKE_OURS = {
    "n_envs": 256,
    "n_steps": 8,
    "batch_size": 512,
    "n_epochs": 2,
    "gamma": 0.01,
    "learning_rate": 1e-3,
}
LIKE_OURS |= {"normalize_advantage": False, "policy_kwargs": NETWORK}
# The discriminator's layers, batch, updates for each rollout, learning rate, and whether it scales its input.
TRIES = {
    "its defaults": {"n_envs": 8, "discriminator": ([32, 32], 1024, 2, 1e-3, True)},
    "like ours": LIKE_OURS | {"ent_coef": 0.2, "discriminator": ([256, 128], 256, 8, 2e-3, False)},
    "more entropy": LIKE_OURS | {"ent_coef": 0.5, "discriminator": ([256, 128], 256, 8, 2e-3, False)},
    "slower policy": LIKE_OURS
    | {"ent_coef": 0.3, "learning_rate": 2e-4, "discriminator": ([64], 512, 16, 3e-3, True)},
}


def tc(policy) -> float:
    return loregym.evaluate(policy, ENV, **TASK)["TC"]["f1"]


results = {"loregym": [race(ours(ENV, "ppo", seed, TASK, SHORT), tc, GOAL, 60) for seed in range(3)]}
limit, expert = (
    6 * statistics.median(run["seconds"] for run in results["loregym"]),
    expert_transitions(ENV, **TASK),
)
for name, settings in TRIES.items():
    results[f"imitation, {name}"] = [
        race(imitation_gail(ENV, TASK, expert, 32_768, 0, **settings), tc, GOAL, limit)
    ]
keep("triggers", results)
