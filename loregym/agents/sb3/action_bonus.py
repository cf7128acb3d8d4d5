"""A constant that a learner adds to the reward of some actions, whether they are right or wrong."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from loregym.errors import LoregymError


def action_bonuses(by_pattern: Mapping[str, float], names: Sequence[str]) -> NDArray[np.float32]:
    """Return each action's bonus: that of the last pattern to match its name, or else 0."""
    bonuses = np.zeros(len(names), np.float32)
    for pattern, bonus in by_pattern.items():
        matches = [fnmatchcase(name, pattern) for name in names]
        if not any(matches):
            raise LoregymError(
                f"action_bonus: {pattern!r} matches none of the env's action_names, "
                f"which begin {', '.join(names[:8])}"
            )
        bonuses[matches] = bonus
    return bonuses
