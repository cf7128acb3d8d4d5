"""Plain SB3 on event extraction, from the GAIL reward with a live expert. Copy it freely.

For PHEE, run `loregym corpus get phee` and set TASK to
{"corpus": "phee", "encoder": "intfloat/e5-small-v2"}.
"""

import torch
from sb3_contrib import MaskablePPO

import loregym
from loregym.wrappers import VecGAILReward

ENV = "EventExtraction-v0"
TASK = {"corpus": "embedded"}

venv = VecGAILReward(loregym.make_vec_env(ENV, n_envs=128, **TASK), learning_rate=3e-3)
model = MaskablePPO(
    "MlpPolicy",
    venv,
    gamma=0.01,  # The reward judges each decision by itself.
    ent_coef=0.25,  # With much less, the agent settles on "no label" and never recovers.
    normalize_advantage=False,
    learning_rate=lambda remaining: 2e-3 * remaining,
    n_steps=8,
    batch_size=256,
    n_epochs=2,
    policy_kwargs={"net_arch": {"pi": [256], "vf": [32]}, "activation_fn": torch.nn.ReLU},
    seed=0,
)
model.learn(500_000)

scores = loregym.evaluate(model, ENV, split="dev", **TASK)
for metric, score in scores.items():
    print(f"{metric:4}{score['f1']:6.1f}")
