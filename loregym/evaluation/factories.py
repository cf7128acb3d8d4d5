"""A user's agent by the name `module:name`, as a factory: a function that makes a policy."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

from loregym.agents.table import scripted_agents
from loregym.envs.user_code import import_attribute
from loregym.errors import LoregymError


class Factory(NamedTuple):
    """A policy that is made from the env in which it will play."""

    make: Callable[[Any], Any]


def trains(factory: Callable[..., Any]) -> bool:
    """Whether a user's factory trains its policy, and so needs the benchmark's training envs."""
    return "training" in inspect.signature(factory).parameters


def load_factory(name: str) -> Callable[..., Any]:
    """The function from an env to a policy that a scripted agent's name or `module:name` means."""
    if name in scripted_agents():
        return scripted_agents()[name].load()
    named = import_attribute(name, f"the agent {name!r}")
    try:
        parameters = inspect.signature(named).parameters
    except (ValueError, TypeError) as error:
        raise LoregymError(f"cannot load the agent {name!r}: {error}") from error
    is_policy = next(iter(parameters), None) in ("observation", "obs")
    return partial(_with_settings, name, named) if is_policy else named


def bind_settings(name: str, settings: Mapping[str, Any]) -> Callable[..., Any]:
    """The factory of that name, with its settings given."""
    factory = load_factory(name)
    try:
        inspect.signature(factory).bind(None, **settings)
    except TypeError as error:
        raise LoregymError(
            f"{name} must take `env` or `training`, and then its settings: {error}"
        ) from error
    return partial(factory, **settings)


def _with_settings(
    name: str, policy: Callable[..., Any], env: Any, /, **settings: Any
) -> Callable[..., Any]:
    try:
        inspect.signature(policy).bind_partial(**settings)
    except TypeError as error:
        raise LoregymError(f"wrong setting for {name}: {error}") from error
    return partial(policy, **settings)
