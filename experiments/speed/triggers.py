"""CPU seconds from cached features to TC 55 on PHEE dev, against imitation's GAIL.

imitation runs both tuned and at its defaults, with the expert's episodes on every training window.
"""

import torch
from learners import PeerDiscriminator, expert_transitions, imitation_gail, ours, race
from timing import keep

import loregym

ENV = "EventDetection-v0"
TASK = {"corpus": "phee", "encoder": "intfloat/e5-small-v2"}
GOAL = 55
SHORT = {"steps": 262_144, "checkpoints": 16}
NETWORK = {"net_arch": {"pi": [256, 128], "vf": [32]}, "activation_fn": torch.nn.ReLU}
LIMIT = 180  # CPU seconds
SEEDS = range(3)
DEFAULTS = {
    "n_envs": 8,
    "discriminator": PeerDiscriminator(
        [32, 32], batch_size=1024, updates=2, learning_rate=1e-3, scales_input=True
    ),
}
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
    "discriminator": PeerDiscriminator([256, 128], batch_size=256, updates=8, learning_rate=2e-3),
}


def tc(policy) -> float:
    """Return a policy's F1 for trigger classification on dev."""
    return loregym.evaluate(policy, ENV, **TASK)["TC"]["f1"]


def peer(seed: int, settings: dict[str, object]) -> dict[str, object]:
    """Race imitation's GAIL with these settings."""
    return race(imitation_gail(ENV, TASK, expert, 32_768, seed, **settings), tc, GOAL, LIMIT)


expert = expert_transitions(ENV, **TASK)
results = {"loregym": [], "imitation, tuned": []}
for seed in SEEDS:
    results["loregym"].append(race(ours(ENV, "ppo", seed, TASK, SHORT), tc, GOAL, LIMIT))
    results["imitation, tuned"].append(peer(seed, TUNED))
keep("triggers", results | {"imitation, its defaults": [peer(0, DEFAULTS)]})
