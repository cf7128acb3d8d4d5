"""The checks that an env makes of its actions and arguments."""

import operator
from numbers import Integral
from typing import Any

import gymnasium as gym

from loregym.errors import LoregymError


class ResetNeeded(LoregymError, gym.error.ResetNeeded):
    """An env was asked about an episode, and has none."""

    def __init__(self, message: str = "no episode is running; call reset()") -> None:
        super().__init__(message)


def checked_action(action: Any, count: int, start: int = 0) -> int:
    """Return `action` as an int, if it belongs to `Discrete(count, start=start)`."""
    last = start + count - 1
    try:
        index = operator.index(action)
    except TypeError:
        index = start - 1
    if not start <= index <= last:
        raise LoregymError(f"action {action!r} is not a whole number from {start} to {last}")
    return index


def checked_count(name: str, value: Any) -> int:
    """Return the argument `name` as an int, if it is a whole number of at least 1."""
    if not isinstance(value, Integral) or value < 1:
        raise LoregymError(f"{name} must be a whole number of at least 1, not {value!r}")
    return int(value)


def check_flags(**flags: Any) -> None:
    """Refuse all but True and False: "no" would count as true, and some flags reveal answers."""
    for name, value in flags.items():
        if value not in (True, False):
            raise LoregymError(f"{name} must be True or False, not {value!r}")
