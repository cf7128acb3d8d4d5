"""PPO's settings for rl-baselines3-zoo, whose `--conf-file` takes this module's name.

They are those of `sb3_settings`, for the envs, steps and reward that the presets name.
"""

from typing import Any

from loregym import ENVS
from loregym.agents.sb3.stock import ppo_arguments, stock_settings
from loregym.corpora.loading import EMBEDDED
from loregym.envs.registry import family_of


def _hyperparameters(env_id: str) -> dict[str, Any]:
    family = family_of(env_id)
    reward = family.default_reward
    facts = {"env": env_id, "family": family.name, "training_reward": reward, "corpus": EMBEDDED}
    settings = stock_settings("ppo", facts)
    run = {"policy": "MlpPolicy", "n_envs": settings.n_envs, "n_timesteps": settings.steps}
    if reward == "gail":
        run["vec_env_wrapper"] = [{"loregym.wrappers.VecGAILReward": settings.gail}]
    return run | ppo_arguments(settings, settings.n_envs)


hyperparams = {env_id: _hyperparameters(env_id) for env_id in ENVS}
