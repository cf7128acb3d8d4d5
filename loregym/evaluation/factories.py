"""A user's agent by the name `module:name`, as a factory: a function that makes a policy."""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from loregym.agents.table import scripted_agents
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
    module, _, attribute = name.partition(":")
    if "" not in sys.path:
        sys.path.append("")  # A console script does not look in the working folder by itself.
    try:
        named = getattr(importlib.import_module(module), attribute)
        parameters = inspect.signature(named).parameters
    except ModuleNotFoundError as error:
        raise LoregymError(
            f"cannot load the agent {name!r}: {error} in {Path.cwd()} or among the installed ones"
        ) from error
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise LoregymError(f"cannot load the agent {name!r}: {error}") from error
    is_policy = next(iter(parameters), None) in ("observation", "obs")
    return partial(_with_settings, name, named) if is_policy else named


def _with_settings(
    name: str, policy: Callable[..., Any], env: Any, /, **settings: Any
) -> Callable[..., Any]:
    try:
        inspect.signature(policy).bind_partial(**settings)
    except TypeError as error:
        raise LoregymError(f"wrong setting for {name}: {error}") from error
    return partial(policy, **settings)
