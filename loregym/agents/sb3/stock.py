"""The presets as keyword arguments for SB3's own `PPO` and `DQN`."""

from collections.abc import Mapping
from typing import Any, Literal

import gymnasium as gym
import torch
from pydantic import PositiveFloat, PositiveInt
from stable_baselines3.common.vec_env import VecEnv

from loregym.agents.buffers import BalancedReplayBuffer, FreshReplayBuffer
from loregym.agents.env_facts import attribute_of, discriminator_of, id_and_arguments
from loregym.agents.presets import tuned_defaults
from loregym.agents.sb3.networks import policy_kwargs
from loregym.agents.sb3.settings import SB3Settings, Schedule, value_at
from loregym.agents.surprise import SurpriseRolloutBuffer
from loregym.agents.token_focus import TokenFocus
from loregym.envs.events.user_reward import is_user_reward, nearest_built_in
from loregym.envs.family import Family
from loregym.errors import LoregymError

_ACTIVATIONS = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


class StockSettings(SB3Settings):
    """The presets for a stock class. They are tuned for `n_envs` envs."""

    activation: Literal["relu", "tanh"] = "relu"
    token_scale: PositiveFloat = 1.0  # token_focus: of the features of the token in question
    weight_surprises: bool = False  # ppo: whether to use a `SurpriseRolloutBuffer`
    balanced_replay: bool = False  # dqn: whether to sample from a `BalancedReplayBuffer`
    batch_size: PositiveInt = 64
    n_steps: PositiveInt = 2048  # ppo
    train_freq: PositiveInt = 4  # dqn
    gradient_steps: PositiveInt = 1  # dqn


def sb3_settings(env: gym.Env | VecEnv, algorithm: str) -> dict[str, Any]:
    """Return keyword arguments with which SB3's stock `PPO` or `DQN` learns this env.

    Use them as `PPO("MlpPolicy", env, **loregym.sb3_settings(env, "ppo"))`. They also suit
    `MaskablePPO` and `MaskedDQN`. On loregym's ids, none depends on the length of the training.
    Any other env gets settings close to SB3's defaults. For Dict observations, name
    `"MultiInputPolicy"`, and the settings give it a features extractor that embeds ids.

    Args:
        env: The env as it is given to SB3, with all its wrappers: a single one, or a `VecEnv`.
        algorithm: "ppo" or "dqn".

    Returns:
        A new dict. To change a value, write `sb3_settings(env, "ppo") | {"ent_coef": 0.2}`.
    """
    if algorithm not in ("ppo", "dqn"):
        raise LoregymError(f"sb3_settings knows 'ppo' and 'dqn', not {algorithm!r}")
    settings = stock_settings(algorithm, _facts(env))
    n_envs = env.num_envs if isinstance(env, VecEnv) else 1
    space = env.observation_space
    if algorithm == "ppo":
        return ppo_arguments(settings, n_envs, space)
    return _dqn_arguments(settings, n_envs, space) | _replay_arguments(settings, env)


def stock_settings(algorithm: str, facts: Mapping[str, Any]) -> StockSettings:
    """Return the presets of a stock class. `facts` are as for `tuned_defaults`."""
    defaults = tuned_defaults({**facts, "agent": algorithm, "trainer": "stock"})
    return StockSettings(**defaults.settings)


def ppo_arguments(
    settings: StockSettings, n_envs: int, space: gym.Space | None = None
) -> dict[str, Any]:
    """Return PPO's arguments, with about as many steps in a rollout whatever `n_envs` is."""
    batches = max(1, settings.n_steps * settings.n_envs // settings.batch_size)
    steps_per_batch = max(1, round(settings.batch_size / n_envs))  # of each env
    arguments = _shared_arguments("ppo", settings, space) | {
        "n_steps": batches * steps_per_batch,
        "batch_size": n_envs * steps_per_batch,
        "ent_coef": _mean(settings.ent_coef),
    }
    if settings.weight_surprises and not isinstance(space, gym.spaces.Dict):
        arguments["rollout_buffer_class"] = SurpriseRolloutBuffer
        if settings.per_decision:
            arguments["rollout_buffer_kwargs"] = {"per_decision": True}
    return arguments


def _dqn_arguments(settings: StockSettings, n_envs: int, space: gym.Space) -> dict[str, Any]:
    """Return DQN's arguments, with about as many steps for an update whatever `n_envs` is."""
    steps_per_update = settings.train_freq * settings.n_envs / settings.gradient_steps
    return _shared_arguments("dqn", settings, space) | {
        "train_freq": max(1, round(steps_per_update / n_envs)),
        "gradient_steps": max(1, round(n_envs / steps_per_update)),
        "batch_size": settings.batch_size,
        "exploration_initial_eps": value_at(settings.epsilon, 0),
        "exploration_final_eps": value_at(settings.epsilon, 1),
    }


def _shared_arguments(
    algorithm: str, settings: StockSettings, space: gym.Space | None
) -> dict[str, Any]:
    policy = policy_kwargs(algorithm, settings, space)
    policy["activation_fn"] = _ACTIVATIONS[settings.activation]
    if policy.get("features_extractor_class") is TokenFocus:
        policy["features_extractor_kwargs"]["token_scale"] = settings.token_scale
    return {
        **(settings.model_extra or {}),
        "learning_rate": _mean(settings.learning_rate),
        "policy_kwargs": policy,
    }


def _replay_arguments(settings: StockSettings, env: gym.Env | VecEnv) -> dict[str, Any]:
    if isinstance(env.observation_space, gym.spaces.Dict):
        return {}  # SB3 has a buffer of its own for these.
    discriminator = discriminator_of(env)
    if discriminator is None and not (settings.balanced_replay or settings.per_decision):
        return {}
    buffer = BalancedReplayBuffer if settings.balanced_replay else FreshReplayBuffer
    options = {"discriminator": discriminator, "per_decision": settings.per_decision}
    return {"replay_buffer_class": buffer, "replay_buffer_kwargs": options}


def _facts(env: gym.Env | VecEnv) -> dict[str, Any]:
    env_id, arguments = id_and_arguments(env)
    family = attribute_of(env, "family")
    suits_presets = isinstance(env.observation_space, gym.spaces.Box | gym.spaces.Dict)
    if not isinstance(family, Family) or not suits_presets:
        family = Family()
    if family.name == "events" and is_user_reward(arguments.get("reward")):
        arguments["reward"] = nearest_built_in(arguments["reward"])
    facts = {"env": env_id, "family": family.name, "shape": env.observation_space.shape}
    return arguments | facts | _reward_facts(env)


def _reward_facts(env: gym.Env | VecEnv) -> dict[str, Any]:
    discriminator = attribute_of(env, "discriminator")
    if discriminator is None:
        return {"training_reward": "env"}
    # The presets for demonstrations suit the reward that is a logit, which has an absorbing state.
    return {"training_reward": "gail", "demonstrations": discriminator.absorbing_logit is not None}


def _mean(schedule: Schedule) -> float:
    """Return a constant in place of a schedule, since the length of the training is not known."""
    return value_at(schedule, 0.5)
