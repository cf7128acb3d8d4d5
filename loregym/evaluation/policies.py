"""Whatever a user offers as a policy, as one function from a vector env's step to its actions."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector.utils import iterate

from loregym.agents.scripted import SCRIPTED
from loregym.envs.making import split_info
from loregym.errors import LoregymError

Act = Callable[
    [Any, dict[str, Any], np.ndarray], Any
]  # observations, info, which episodes have just begun
BATCHED = ("random", "expert")


class Factory(NamedTuple):
    """A policy that is made from the env in which it will play."""

    make: Callable[[Any], Any]


def is_named(policy: Any) -> bool:
    """Whether this names a built-in agent or a `module:factory`, and not a run's folder."""
    if not isinstance(policy, str):
        return False
    if (built_in := policy in (*BATCHED, *SCRIPTED)) and Path(policy, "run.json").exists():
        raise LoregymError(
            f"{policy!r} is both a built-in agent and a run's folder; for the run, write ./{policy}"
        )
    return built_in or (":" in policy and not Path(policy).exists())


def takes_batches(policy: Any) -> bool:
    return policy in BATCHED if isinstance(policy, str) else hasattr(policy, "observation_space")


def is_extractor(policy: Any) -> bool:
    """Whether it can also play whole windows. Importing its class would import torch."""
    return hasattr(policy, "check_task")


def bind(policy: Any, envs: Any, seed: int) -> Act:
    """Unless the policy `takes_batches`, `envs` must hold one ordinary env."""
    if isinstance(policy, str):
        if policy == "expert":
            if not hasattr(envs, "expert_action") and not envs.envs[0].has_wrapper_attr(
                "expert_action"
            ):
                raise LoregymError("this env has no expert")
            return lambda *_: np.array(envs.call("expert_action"))
        if policy == "random":
            rng = np.random.default_rng(seed)
            size = (envs.num_envs, envs.single_action_space.n)
            return lambda _, info, __: np.where(
                info.get("action_mask", True), rng.random(size), -1
            ).argmax(1)
        policy = Factory(load_factory(policy))
    if isinstance(policy, Factory):
        if trains(policy.make):
            raise LoregymError(
                "this agent takes `training`, so it runs only under `loregym benchmark`"
            )
        envs.envs[0].action_space.seed(seed)
        policy = policy.make(envs.envs[0])
    if is_extractor(policy):
        policy = policy.policy(envs.envs[0])
    if hasattr(policy, "predict"):
        return _bind_sb3(policy, envs)
    if not callable(policy):
        raise LoregymError(
            f"a policy needs a predict method or must be callable, and {policy!r} is neither"
        )
    parameters = inspect.signature(policy).parameters
    required = [
        p for p in parameters.values() if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD
    ]

    def act(observations: Any, info: dict[str, Any], _: np.ndarray) -> Any:
        (observation,) = iterate(envs.observation_space, observations)
        (own,) = split_info(info, 1)
        if len(required) > 1:
            action = policy(observation, own)
        else:
            action = policy(observation, info=own) if "info" in parameters else policy(observation)
        return [np.squeeze(action)[()] if isinstance(action, np.ndarray) else action]

    return act


def _bind_sb3(policy: Any, envs: Any) -> Act:
    for name in ("observation_space", "action_space"):
        own, given = getattr(policy, name, None), getattr(envs, f"single_{name}")
        if own is not None and (
            own != given if name == "action_space" else own.shape != given.shape
        ):
            raise LoregymError(
                f"the policy's {name} does not fit the env's ({getattr(own, 'n', own.shape)} against "
                f"{getattr(given, 'n', given.shape)}); pass the env arguments that it was trained with"
            )
    parameters, state = inspect.signature(policy.predict).parameters, None
    normalizer = (
        policy.get_vec_normalize_env() if hasattr(policy, "get_vec_normalize_env") else None
    )
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())

    def act(observations: Any, info: dict[str, Any], starts: np.ndarray) -> Any:
        nonlocal state
        offered = {
            "state": state,
            "episode_start": starts,
            "deterministic": True,
            "action_masks": info.get("action_mask"),
        }
        if normalizer:
            observations = normalizer.normalize_obs(observations)
        chosen = policy.predict(
            observations, **{k: v for k, v in offered.items() if takes_any or k in parameters}
        )
        actions, state = chosen if isinstance(chosen, tuple) else (chosen, None)
        return np.reshape(actions, envs.num_envs)

    return act


def trains(factory: Callable[..., Any]) -> bool:
    return "training" in inspect.signature(factory).parameters


def load_factory(name: str) -> Callable[..., Any]:
    if name in SCRIPTED:
        return SCRIPTED[name]
    module, _, attribute = name.partition(":")
    if "" not in sys.path:
        sys.path.append("")  # A console script does not look in the working folder by itself.
    try:
        named = getattr(importlib.import_module(module), attribute)
        parameters = inspect.signature(named).parameters
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        where = f" in {Path.cwd()} or among the installed ones" * isinstance(
            error, ModuleNotFoundError
        )
        raise LoregymError(f"cannot load the agent {name!r}: {error}{where}") from error
    if next(iter(parameters), None) in ("observation", "obs"):  # a policy itself
        return partial(_with_settings, name, named)
    return named


def _with_settings(
    name: str, policy: Callable[..., Any], env: Any, /, **settings: Any
) -> Callable[..., Any]:
    try:
        inspect.signature(policy).bind_partial(**settings)
    except TypeError as error:
        raise LoregymError(f"wrong setting for {name}: {error}") from error
    return partial(policy, **settings)
