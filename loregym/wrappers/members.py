"""The optional members of envs, such as `expert_action`, whichever kind of batch holds the envs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv

from loregym.envs.registry import env_attribute, member_envs

Envs = gym.Env | VecEnv | VectorEnv
Chosen = NDArray[np.int64] | None  # the indices of some envs, or None for all
EnvMethod = Callable[[Chosen], Sequence[Any]]  # gives an answer for each chosen env


def find_attribute(envs: Envs, name: str) -> Any:
    """Return an attribute of the first env, or None if it has none."""
    if isinstance(envs, VecEnv):
        return envs.get_attr(name, 0)[0] if envs.has_attr(name) else None
    if isinstance(envs, gym.Env):
        return env_attribute(envs, name)
    for layer in layers(envs):
        if hasattr(layer, name):
            return getattr(layer, name)
    inner = envs.unwrapped
    if isinstance(inner, SyncVectorEnv):
        return find_attribute(inner.envs[0], name)
    return inner.get_attr(name)[0] if _workers_have(inner, name) else None


def find_method(envs: Envs, name: str) -> EnvMethod | None:
    """Return a function that calls a method of the chosen envs, or None if they have none."""
    if isinstance(envs, VecEnv):
        return partial(_ask_sb3, envs, name) if envs.has_attr(name) else None
    if isinstance(envs, gym.Env):
        method = find_attribute(envs, name)
        return partial(_ask_one, method) if method else None
    for layer in layers(envs):
        if hasattr(layer, name):
            return partial(_ask_batch, getattr(layer, name))
    inner = envs.unwrapped
    if isinstance(inner, SyncVectorEnv):
        return partial(_ask_each, inner, name) if inner.envs[0].has_wrapper_attr(name) else None
    return partial(_ask_workers, inner, name) if _workers_have(inner, name) else None


def first_env(envs: Envs) -> AbstractContextManager[Any]:
    """Lend the first single or batched env within, to be looked at in a `with` block.

    Of an `AsyncVectorEnv` it is a new one like its workers'. A `SubprocVecEnv` does not keep the
    means to make one, and gives None.
    """
    inner: Any = envs.unwrapped
    if isinstance(inner, AsyncVectorEnv):
        return closing(inner.env_fns[0]())
    if not isinstance(inner, VecEnv):
        return nullcontext(member_envs(envs)[0])
    held = getattr(inner, "envs", [None])
    return nullcontext(held[0]) if isinstance(held, list) else first_env(held)


def layers(envs: VectorEnv) -> Iterator[VectorEnv]:
    """Yield a vector env's wrappers from the outside in, and then the env itself."""
    yield envs
    if isinstance(envs, VectorWrapper):
        yield from layers(envs.env)


def autoreset_mode(envs: VectorEnv) -> AutoresetMode:
    """Return when a vector env restarts a finished episode. Gymnasium's default is next-step."""
    inner = envs.unwrapped
    # These keep the mode in metadata that all envs of a class share, so the latest made would win.
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        return inner.autoreset_mode
    return AutoresetMode(envs.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))


def _workers_have(envs: VectorEnv, name: str) -> bool:
    # Asking a worker for a missing attribute would end its process.
    return isinstance(envs, AsyncVectorEnv) and all(envs.call("has_wrapper_attr", name))


def _ask_one(method: Callable[[], Any], _: Chosen) -> list[Any]:
    return [method()]


def _ask_sb3(venv: VecEnv, name: str, chosen: Chosen) -> list[Any]:
    return venv.env_method(name, indices=None if chosen is None else chosen.tolist())


def _ask_batch(method: Callable[[], Any], chosen: Chosen) -> Any:
    """A batched env can only answer for all of its envs at once."""
    answers = method()
    return answers if chosen is None else np.asarray(answers)[chosen]


def _ask_each(envs: SyncVectorEnv, name: str, chosen: Chosen) -> list[Any]:
    asked = envs.envs if chosen is None else [envs.envs[env] for env in chosen]
    return [env.get_wrapper_attr(name)() for env in asked]


def _ask_workers(envs: Any, name: str, chosen: Chosen) -> Sequence[Any]:
    """Gymnasium calls every worker or none, so the others' pipes are set aside for the call."""
    if chosen is None:
        return envs.call(name)
    pipes = envs.parent_pipes
    set_aside = {env: pipe for env, pipe in enumerate(pipes) if env not in chosen}
    try:
        for env in set_aside:
            pipes[env] = _IdlePipe()
        answers = envs.call(name)
    finally:
        for env, pipe in set_aside.items():
            pipes[env] = pipe
    return [answers[env] for env in chosen]


class _IdlePipe:
    """Stands in for the pipe to a worker of an `AsyncVectorEnv` that is not to be asked."""

    def send(self, _: Any) -> None:
        pass

    def recv(self) -> tuple[None, bool]:
        return None, True  # no answer, and no error
