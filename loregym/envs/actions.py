"""The check that an env makes of the action it is given."""

import operator
from typing import Any

from loregym.errors import LoregymError


def checked_action(action: Any, count: int) -> int:
    """`action` as an int, if it belongs to `Discrete(count)`."""
    try:
        index = operator.index(action)
    except TypeError:
        index = -1
    if not 0 <= index < count:
        raise LoregymError(f"action {action!r} is not a whole number from 0 to {count - 1}")
    return index
