"""What a user's own env is made of, read through its wrappers and its batch."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.vec_env import VecEnv

from loregym.errors import LoregymError
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.members import find_attribute

# What a vector env adds to the keyword arguments in its spec.
_BATCH_ARGUMENTS = (
    "num_envs",
    "vectorization_mode",
    "vector_kwargs",
    "autoreset_mode",
    "processes",
)


def attribute_of(env: gym.Env | VecEnv, name: str) -> Any:
    """Return an attribute of an env or of any wrapper around it, or None.

    In a `VecEnv` it is the first env's, unless a wrapper around them all has it.
    """
    if not isinstance(env, gym.Env | VecEnv):
        raise LoregymError(
            f"expected the env that SB3 trains on, from gym.make or loregym.make_vec_env, "
            f"and not a {type(env).__name__}"
        )
    if isinstance(env, VecEnv) and hasattr(env, name):
        return getattr(env, name)
    return find_attribute(env, name)


def id_and_arguments(env: gym.Env | VecEnv) -> tuple[str | None, dict[str, Any]]:
    """Return the id and the arguments that the env was made with. Without an id it has neither."""
    spec = attribute_of(env, "spec")
    if not isinstance(spec, EnvSpec):
        return None, {}
    arguments = {name: x for name, x in spec.kwargs.items() if name not in _BATCH_ARGUMENTS}
    return spec.id, arguments


def discriminator_of(env: gym.Env | VecEnv) -> Discriminator | None:
    """Return the discriminator of a GAIL wrapper around the env, or around each env of a batch."""
    first = attribute_of(env, "discriminator")
    if first is None or not isinstance(env, VecEnv) or hasattr(env, "discriminator"):
        return first
    if any(other is not first for other in env.get_attr("discriminator")):
        raise LoregymError(
            "each env has a discriminator of its own; wrap them all in one VecGAILReward"
        )
    return first
