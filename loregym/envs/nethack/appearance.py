"""How a monster looks on the map: its class, which has a letter of its own, and its colour."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from loregym.envs.nethack.game import CLASS_COUNT, COLOURS, SPECIES

SIZE = CLASS_COUNT + len(COLOURS)


@cache
def encode(monster: str | None) -> NDArray[np.float32]:
    """Return the one-hot class and then the one-hot colour, or zeros for no monster."""
    vector = np.zeros(SIZE, np.float32)
    if monster is not None:
        species = SPECIES[monster]
        vector[species.class_number] = 1
        vector[CLASS_COUNT + species.colour] = 1
    return vector


def describe(monster: str) -> str:
    """Put the same two facts in words."""
    species = SPECIES[monster]
    return f'Its class is "{species.class_name}", and it is {COLOURS[species.colour]}.'
