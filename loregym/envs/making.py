"""Making envs by id with clear errors, and reading a vector env's `info`."""

from collections import defaultdict
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv

from loregym.errors import LoregymError


def env_spec(env_id: str) -> EnvSpec:
    """The spec of a registered id. Unlike `gym.make`, this imports no module that the id names."""
    try:
        return gym.spec(env_id.removeprefix("loregym:"))
    except gym.error.Error as error:
        raise LoregymError(f"unknown env {env_id!r}: {error}") from error


def is_extraction(env_id: str) -> bool:
    return str(env_spec(env_id).entry_point).startswith("loregym.envs.events.")


def make_envs(
    env_id: str, count: int, mode: AutoresetMode = AutoresetMode.SAME_STEP, /, **arguments: Any
) -> VectorEnv:
    """A vector env: batched, if there are several envs and the id can be."""
    spec = env_spec(env_id)
    autoreset: dict[str, Any] = {"autoreset_mode": mode}
    try:
        if count != 1 and is_extraction(env_id):
            return gym.make_vec(spec.id, count, **(autoreset | arguments))
        return gym.make_vec(spec.id, count, "sync", autoreset, **arguments)
    except TypeError as error:
        if "unexpected keyword argument" not in str(error):
            raise
        raise LoregymError(
            f"wrong env argument for {spec.id}: {str(error).partition(' was raised')[0]}"
        ) from error


def tasks_of(env: Any) -> list[Any]:
    """The `Task` of each extraction env inside a single, batched or synchronous vector env."""
    bare = env.unwrapped
    return [
        own.unwrapped.task
        for own in getattr(bare, "envs", [bare])
        if hasattr(own.unwrapped, "task")
    ]


def split_info(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """A vector env's dict of arrays as one dict for each env."""
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    _deal(info, infos)
    return infos


def _deal(info: dict[str, Any], infos: Any) -> None:
    for key, values in info.items():
        if (present := info.get(f"_{key}")) is None:
            continue
        envs = present.nonzero()[0].tolist()
        if isinstance(values, dict):
            _deal(values, inner := defaultdict[int, dict[str, Any]](dict))
            values = [inner[env] for env in envs]
        elif len(envs) < len(present):
            values = values[present]
        for env, value in zip(envs, values, strict=True):
            infos[env][key] = value
