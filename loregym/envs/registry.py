"""From an env's id to its spec, its family and its envs, with clear errors."""

import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.error import DependencyNotInstalled
from gymnasium.vector import AutoresetMode, VectorEnv

from loregym.envs.family import Family
from loregym.envs.user_code import import_module, module_place
from loregym.errors import LoregymError
from loregym.plugins import load_plugins

_WRONG_CALL = re.compile("unexpected keyword argument|multiple values for|takes no arguments")
_BUILT_FAMILIES: dict[tuple[str, Any], Family] = {}
# While `make_envs` makes envs one by one, this holds what they share.
_SHARED: ContextVar[dict[str, Any]] = ContextVar("shared")
Shared = TypeVar("Shared")


def split_id(env_id: str) -> tuple[str | None, str]:
    """Return the user's module in `module:Id`, if there is one, and the bare id."""
    module, _, name = env_id.rpartition(":")
    return (None if module in ("", "loregym") else module), name


def import_env_module(env_id: str) -> None:
    """Import the module of a `module:Id` that the user has just given, as `gym.make` would."""
    module, name = split_id(env_id) if isinstance(env_id, str) else (None, "")
    if module is None:
        return
    imported = import_module(module, f"the env {env_id!r}")
    if not is_registered(name):
        raise LoregymError(
            f"unknown env {env_id!r}: importing {module_place(imported)} does not register "
            f"{name!r}; it must call gymnasium.register with that id, version included"
        )


def is_registered(name: str) -> bool:
    """Tell whether this process, or an installed plugin, has registered a bare id."""
    if name not in gym.registry:
        load_plugins()
    return name in gym.registry


def env_spec(env_id: str) -> EnvSpec:
    """Return a registered id's spec. Unlike `gym.make`, import no module that the id names."""
    if not isinstance(env_id, str):
        known_id = getattr(getattr(env_id, "spec", None), "id", "EventExtraction-v0")
        raise LoregymError(
            f"expected an env's id, such as {known_id!r}, and not a {type(env_id).__name__}. "
            "loregym makes the env itself, on the right split: pass the id with the env's "
            "arguments, and register a wrapped env under an id of its own"
        )
    _, name = split_id(env_id)
    if name not in gym.registry:
        load_plugins()
    try:
        return gym.spec(name)
    except gym.error.Error as error:  # It suggests a similar id.
        raise LoregymError(
            f"unknown env {env_id!r}: {error} For an env of your own, name the module that "
            f"registers it, as in mine:{name} for mine.py"
        ) from error


def family_of(env_id: str, /, **arguments: Any) -> Family:
    """Return the family that the id's env names, or else the base family."""
    spec = env_spec(env_id)
    creator = _creator(spec)
    names_one = isinstance(getattr(creator, "family", None), Family)
    if names_one or (isinstance(creator, type) and not issubclass(creator, gym.Wrapper)):
        return _named_family(creator)
    # Only the env itself can say what a function or a wrapper has built it from.
    if (spec.id, creator) not in _BUILT_FAMILIES:
        with _explaining_errors(spec), closing(gym.make(spec, **arguments)) as env:
            _BUILT_FAMILIES[spec.id, creator] = family_of_env(env)
    return _BUILT_FAMILIES[spec.id, creator]


def _creator(spec: EnvSpec) -> Any:
    """Return the class or function that makes the id's env."""
    if not isinstance(spec.entry_point, str):
        return spec.entry_point
    try:
        return load_env_creator(spec.entry_point)
    except (ImportError, AttributeError, ValueError, DependencyNotInstalled) as error:
        raise LoregymError(f"cannot load {spec.id} from {spec.entry_point}: {error}") from error


def family_of_env(env: Any) -> Family:
    """Return the family that a single or batched env names, or else the base family."""
    return _named_family(env.unwrapped)


def _named_family(env: Any) -> Family:
    family = getattr(env, "family", None)
    return family if isinstance(family, Family) else Family()


def is_batched(env_id: str) -> bool:
    """Tell whether the id has a batched form, which steps many episodes at once."""
    # Other families' batched envs need not take an autoreset mode or order their episodes.
    return _has_vector_entry(env_id) and family_of(env_id).batched


def _has_vector_entry(env_id: str) -> bool:
    spec = env_spec(env_id)
    return spec.vector_entry_point is not None and not spec.additional_wrappers


def make_envs(
    env_id: str,
    count: int,
    mode: AutoresetMode = AutoresetMode.SAME_STEP,
    /,
    processes: int | None = 1,
    **arguments: Any,
) -> VectorEnv:
    """Make a vector env. It is batched if there are several envs and the id can be.

    `processes` is how many share the envs, on an id that can use several. None lets it choose.
    """
    import_env_module(env_id)
    spec = env_spec(env_id)
    autoreset: dict[str, Any] = {"autoreset_mode": mode}
    with _explaining_errors(spec):
        if _has_vector_entry(env_id) and family_of(env_id, **arguments).multiprocess:
            return gym.make_vec(spec.id, count, processes=processes, **(autoreset | arguments))
        if processes not in (None, 1):
            raise LoregymError(f"{spec.id} runs in one process; leave out processes={processes!r}")
        if count != 1 and is_batched(env_id):
            return gym.make_vec(spec.id, count, **(autoreset | arguments))
        with sharing():
            return gym.make_vec(spec.id, count, "sync", autoreset, **arguments)


@contextmanager
def sharing() -> Iterator[None]:
    """Let the envs that are made in this block share what they load, such as a corpus."""
    outside = _SHARED.set({})
    try:
        yield
    finally:
        _SHARED.reset(outside)


def shared_by_envs(key: str, load: Callable[[], Shared]) -> Shared:
    """Return `load()`, which the envs of one call to `make_envs` run only once for each key."""
    shared = _SHARED.get({})
    if key not in shared:
        shared[key] = load()
    return shared[key]


def member_envs(env: Any) -> list[Any]:
    """Return the single envs in a synchronous vector env. Any other is its own one member."""
    return getattr(env.unwrapped, "envs", [env])


def env_attribute(env: Any, name: str) -> Any:
    """Return an attribute of an env or of any wrapper around it, or None."""
    try:
        return env.get_wrapper_attr(name)
    except AttributeError:
        return None


@contextmanager
def _explaining_errors(spec: EnvSpec) -> Iterator[None]:
    """Turn the error of a wrong env argument, or of a missing package, into a `LoregymError`."""
    try:
        yield
    except DependencyNotInstalled as error:
        raise LoregymError(f"cannot make {spec.id}: {error}") from error
    except TypeError as error:
        if not _WRONG_CALL.search(str(error)):
            raise
        cause = str(error).partition(" was raised")[0]
        advice = ""
        if not str(spec.entry_point).startswith("loregym."):
            advice = "; an env built on one of loregym's must pass its keyword arguments on"
        raise LoregymError(f"wrong env argument for {spec.id}: {cause}{advice}") from error
