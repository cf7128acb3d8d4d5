"""Whatever a user offers as a policy, as one function from a vector env's step to its actions."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space
from gymnasium.vector.utils import iterate

from loregym.agents.interfaces import EpisodePolicy
from loregym.agents.table import scripted_agents
from loregym.envs.checks import checked_action
from loregym.envs.infos import split_info
from loregym.envs.registry import env_attribute, member_envs
from loregym.envs.spaces import can_read, shape_of
from loregym.errors import LoregymError
from loregym.evaluation.factories import Factory, load_factory, trains

# Its arguments are the observations, the info, and which episodes have just begun.
Act = Callable[[Any, dict[str, Any], np.ndarray], Any]


def _random(envs: Any, seed: int) -> Act:
    if not isinstance(envs.single_action_space, Discrete):
        envs.action_space.seed(seed)
        return lambda *_: envs.action_space.sample()
    rng = np.random.default_rng(seed)
    shape = (envs.num_envs, envs.single_action_space.n)
    first = envs.single_action_space.start

    def act(observations: Any, info: dict[str, Any], starts: np.ndarray) -> Any:
        legal = info.get("action_mask", True)
        return np.where(legal, rng.random(shape), -1).argmax(axis=1) + first

    return act


def _expert(envs: Any, seed: int) -> Act:
    if env_attribute(member_envs(envs)[0], "expert_action") is None:
        raise LoregymError("this env has no expert")
    return lambda *_: np.array(envs.call("expert_action"))


_ON_ANY_ENV = {"random": _random, "expert": _expert}


def baselines() -> list[str]:
    """The names of the agents that need no training."""
    return [*_ON_ANY_ENV, *scripted_agents()]


def is_named(policy: Any) -> bool:
    """Whether this names a baseline or a `module:factory`, and not a run's folder."""
    if not isinstance(policy, str):
        return False
    if policy not in baselines():
        return ":" in policy and not Path(policy).exists()
    if Path(policy, "run.json").exists():
        raise LoregymError(
            f"{policy!r} is both a built-in agent and a run's folder; for the run, write ./{policy}"
        )
    return True


def takes_batches(policy: Any) -> bool:
    """Whether it can act in many envs at once."""
    if isinstance(policy, str):
        return policy in _ON_ANY_ENV
    return hasattr(policy, "observation_space")


def bind(policy: Any, envs: Any, seed: int) -> Act:
    """The policy's actions in `envs`, which must hold one env unless it `takes_batches`."""
    if isinstance(policy, str):
        if policy in _ON_ANY_ENV:
            return _ON_ANY_ENV[policy](envs, seed)
        policy = Factory(load_factory(policy))
    if isinstance(policy, Factory):
        if trains(policy.make):
            raise LoregymError(
                "this agent takes `training`, so it runs only under `loregym benchmark`"
            )
        envs.envs[0].action_space.seed(seed)
        policy = policy.make(envs.envs[0])
    if isinstance(policy, EpisodePolicy):
        policy = policy.policy(envs.envs[0])
    if hasattr(policy, "predict"):
        return _bind_model(policy, envs)
    if callable(policy):
        return _bind_function(policy, envs)
    raise LoregymError(
        f"a policy needs a predict method or must be callable, and {policy!r} is neither"
    )


def _bind_function(function: Callable[..., Any], envs: Any) -> Act:
    """`info` goes to a second required parameter, or else to a parameter of that name."""
    parameters = inspect.signature(function).parameters
    required = [
        parameter
        for parameter in parameters.values()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]

    def act(observations: Any, infos: dict[str, Any], starts: np.ndarray) -> Any:
        (observation,) = iterate(envs.observation_space, observations)
        (info,) = split_info(infos, 1)
        if len(required) > 1:
            action = function(observation, info)
        elif "info" in parameters:
            action = function(observation, info=info)
        else:
            action = function(observation)
        if isinstance(action, np.ndarray):
            action = np.squeeze(action)[()]
        return [_checked(action, envs.single_action_space)]

    return act


def _checked(action: Any, space: Space) -> Any:
    """Another library's env may fail on a wrong action with an assertion, or even take it."""
    if not isinstance(space, Discrete):
        return action
    return checked_action(action, int(space.n), int(space.start))


def _bind_model(model: Any, envs: Any) -> Act:
    """`predict` is given those of SB3's keyword arguments that it takes."""
    _check_spaces(model, envs)
    parameters = inspect.signature(model.predict).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    state = None  # of a recurrent model

    def act(observations: Any, info: dict[str, Any], starts: np.ndarray) -> Any:
        nonlocal state
        offered = {
            "state": state,
            "episode_start": starts,
            "deterministic": True,
            "action_masks": info.get("action_mask"),
        }
        taken = {name: x for name, x in offered.items() if takes_any or name in parameters}
        if normalizer:
            observations = normalizer.normalize_obs(observations)
        chosen = model.predict(observations, **taken)
        actions, state = chosen if isinstance(chosen, tuple) else (chosen, None)
        return np.reshape(actions, envs.num_envs)

    return act


def _check_spaces(model: Any, envs: Any) -> None:
    for name in ("observation_space", "action_space"):
        expected = getattr(model, name, None)
        if expected is None:
            continue
        given = getattr(envs, f"single_{name}")
        fits = expected == given if name == "action_space" else can_read(expected, given)
        if not fits:
            sizes = [getattr(space, "n", shape_of(space)) for space in (expected, given)]
            raise LoregymError(
                f"the policy's {name} does not fit the env's ({sizes[0]} against {sizes[1]}); "
                "pass the env arguments that it was trained with"
            )
