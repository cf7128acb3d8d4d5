"""Whatever a user offers as a policy, as one function from a vector env's step to its actions."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete, Space
from gymnasium.vector.utils import iterate

from loregym.agents.interfaces import EnvPolicy, EpisodePolicy
from loregym.agents.table import scripted_agents
from loregym.envs.checks import checked_action
from loregym.envs.infos import split_info
from loregym.envs.registry import env_attribute, member_envs
from loregym.envs.spaces import can_read, shape_of
from loregym.errors import LoregymError
from loregym.evaluation.factories import Factory, bind_settings, load_factory, trains

# Its arguments are the observations, the info, which episodes have just begun, and what each env's
# last action earned.
Act = Callable[[Any, dict[str, Any], np.ndarray, np.ndarray], Any]
_OFFERED = ("info", "episode_start", "reward")  # what a function may ask for by name


def _random(envs: Any, seed: int) -> Act:
    if not isinstance(envs.single_action_space, Discrete):
        envs.action_space.seed(seed)
        return lambda *_: envs.action_space.sample()
    rng = np.random.default_rng(seed)
    shape = (envs.num_envs, envs.single_action_space.n)
    first = envs.single_action_space.start

    def act(observations: Any, info: dict[str, Any], *_: Any) -> Any:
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
    return isinstance(policy, EnvPolicy) or hasattr(policy, "observation_space")


def with_settings(policy: Any, settings: Mapping[str, Any] | None) -> Any:
    """The named agent with these settings."""
    if not settings:
        return policy
    spec = scripted_agents().get(policy) if isinstance(policy, str) else None
    if not is_named(policy) or (policy in baselines() and not (spec and spec.settings)):
        raise LoregymError(f"{policy} takes no settings; those are for lm and for module:factory")
    return Factory(bind_settings(policy, settings))


def instantiate(policy: Any, envs: Any, seed: int) -> Any:
    """The policy that a factory, or a factory's name, makes for `envs`. Any other is itself."""
    if isinstance(policy, str) and policy not in _ON_ANY_ENV:
        policy = Factory(load_factory(policy))
    if not isinstance(policy, Factory):
        return policy
    if trains(policy.make):
        raise LoregymError("this agent takes `training`, so it runs only under `loregym benchmark`")
    envs.envs[0].action_space.seed(seed)
    return policy.make(envs.envs[0])


def plays_text(policy: Any) -> bool:
    """Whether it reads and writes text, and so must play through `TextGame`."""
    function = policy.func if isinstance(policy, partial) else policy
    return getattr(function, "plays_text", False) is True


def reads_rewards(policy: Any) -> bool:
    """Whether it asks for what each step earned."""
    function = policy if plays_text(policy) else getattr(policy, "predict", policy)
    return callable(function) and "reward" in _open_parameters(function)


def bind(policy: Any, envs: Any, seed: int) -> Act:
    """The policy's actions in `envs`, which must hold one env unless it `takes_batches`."""
    policy = instantiate(policy, envs, seed)
    if isinstance(policy, str) and policy in _ON_ANY_ENV:
        return _ON_ANY_ENV[policy](envs, seed)
    if plays_text(policy):
        raise LoregymError("a policy that plays in text runs only under evaluate and benchmark")
    if isinstance(policy, EnvPolicy):
        step = policy.policy(envs)
        return lambda observations, *_: step(observations)
    if isinstance(policy, EpisodePolicy):
        policy = policy.policy(envs.envs[0])
    if hasattr(policy, "predict"):
        return _bind_model(policy, envs)
    if callable(policy):
        return _bind_function(policy, envs)
    raise LoregymError(
        f"a policy needs a predict method or must be callable, and {policy!r} is neither"
    )


def caller(function: Callable[..., Any]) -> Callable[[Any, dict[str, Any], bool, float], Any]:
    """Call a function with its observation, and those of `_OFFERED` that it has a parameter for.

    `info` also goes to a second required parameter of any other name.
    """
    parameters = _open_parameters(function)
    required = [
        name
        for name, parameter in parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    info_is_second = len(required) > 1 and required[1] not in _OFFERED[1:]
    by_position = required[: 1 + info_is_second]
    by_name = [name for name in _OFFERED if name in parameters and name not in by_position]

    def call(observation: Any, info: dict[str, Any], episode_start: bool, reward: float) -> Any:
        offered = dict(zip(_OFFERED, (info, episode_start, reward), strict=True))
        arguments = (observation, info) if info_is_second else (observation,)
        return function(*arguments, **{name: offered[name] for name in by_name})

    return call


def _open_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """A function's parameters, without those that a setting has filled."""
    filled = function.keywords if isinstance(function, partial) else {}
    parameters = inspect.signature(function).parameters
    return {name: parameter for name, parameter in parameters.items() if name not in filled}


def _bind_function(function: Callable[..., Any], envs: Any) -> Act:
    call = caller(function)

    def act(observations: Any, infos: dict[str, Any], starts: Any, rewards: Any) -> Any:
        (observation,) = iterate(envs.observation_space, observations)
        (info,) = split_info(infos, 1)
        action = call(observation, info, bool(starts[0]), float(rewards[0]))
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
    """`predict` is given those of SB3's keyword arguments that it takes, and any `reward`."""
    _check_spaces(model, envs)
    parameters = inspect.signature(model.predict).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    state = None  # of a recurrent model

    def act(observations: Any, info: dict[str, Any], starts: Any, rewards: Any) -> Any:
        nonlocal state
        offered = {
            "state": state,
            "episode_start": starts,
            "deterministic": True,
            "action_masks": info.get("action_mask"),
        }
        taken = {name: x for name, x in offered.items() if takes_any or name in parameters}
        if "reward" in parameters:
            taken["reward"] = rewards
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
