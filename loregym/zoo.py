"""PPO's settings for rl-baselines3-zoo, whose `--conf-file` takes this module's name."""

from typing import Any

from loregym import ENVS
from loregym.envs.registry import family_of

_EXTRACTION = {
    "vec_env_wrapper": [{"loregym.wrappers.VecGAILReward": {"learning_rate": 3e-3}}],
    "n_envs": 128,
    "n_timesteps": 1_000_000,
    "gamma": 0.01,
    "ent_coef": 0.12,  # Without masks, a larger bonus is spent on illegal actions.
    "normalize_advantage": False,
    "learning_rate": "lin_2e-3",
    "n_steps": 8,
    "batch_size": 256,
    "n_epochs": 2,
    "policy_kwargs": (
        "dict(net_arch=dict(pi=[256, 128], vf=[32]), activation_fn=nn.ReLU, "
        "ortho_init=False, optimizer_kwargs=dict(eps=1e-8, fused=True))"
    ),
}
_WEAPON = {
    "n_envs": 16,
    "n_timesteps": 122_880,
    "gamma": 0.95,
    "gae_lambda": 0.9,
    "ent_coef": 0.01,
    "learning_rate": "lin_2e-3",
    "n_steps": 128,
    "batch_size": 256,
    "n_epochs": 6,
}
_BANDIT = {
    "n_envs": 32,
    "n_timesteps": 30_720,
    "learning_rate": 1e-2,
    "n_steps": 64,
    "batch_size": 2048,
}

_BY_FAMILY: dict[str, dict[str, Any]] = {
    "events": _EXTRACTION,
    "weapon": _WEAPON,
    "bandit": _BANDIT,
}

hyperparams = {
    env_id: {"policy": "MlpPolicy", **_BY_FAMILY.get(family_of(env_id).name, {})} for env_id in ENVS
}
