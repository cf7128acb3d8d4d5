"""What the agent is told in the corridor. The observation and the text both come from here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.envs.nethack.level import WANDS, Corridor

Trials = Mapping[tuple[str, str], bool]  # (monster, wand): whether the wand has hurt it


class Situation(NamedTuple):
    """The values of the weapon level's observation, by name.

    Nothing here names a monster. The fields from `fire_hurt` on are 0 when none is adjacent.
    """

    adjacent: bool
    wielding_fire: bool
    wielding_cold: bool
    health: float
    monsters_left: float
    # What earlier attacks on the adjacent monster's type have shown.
    fire_hurt: bool
    cold_hurt: bool
    fire_failed: bool
    cold_failed: bool
    # The same for the other types, as shares of those that the wand can hurt, or cannot.
    fire_hurt_others: float
    cold_hurt_others: float
    fire_failed_on_other: float
    cold_failed_on_other: float
    # These come from the game's table, and are 0 unless a setting reveals them.
    hint: bool
    resists_fire: bool
    resists_cold: bool

    @classmethod
    def read(cls, observation: NDArray[np.float32]) -> "Situation":
        """Read the start of a flat observation, which `QueryAction` may have lengthened."""
        return cls(*observation[: len(cls._fields)].tolist())

    def describe(self, corridor: Corridor, hint: bool, resistances: bool) -> str:
        """Put the situation in words. The flags say what the env's settings reveal."""
        wand = "fire" if self.wielding_fire else "cold"
        lines = [
            f"You wield the wand of {wand}. You have {self.health:.0%} of your health, "
            f"and {self.monsters_left:.0%} of the monsters are left."
        ]
        if not self.adjacent:
            return f"{lines[0]} No monster is next to you."
        lines.append("A monster is next to you.")
        for wand in WANDS:
            lines += self._experience_with(wand, corridor)
            if resistances:
                verb = "resists" if getattr(self, f"resists_{wand}") else "is open to"
                lines.append(f"It {verb} {wand}.")
        if hint:
            which = "one" if self.hint else "neither"
            lines.append(f"It resists {which} of your wands.")
        return " ".join(lines)

    def _experience_with(self, wand: str, corridor: Corridor) -> list[str]:
        lines = []
        if getattr(self, f"{wand}_hurt"):
            lines.append(f"The wand of {wand} has hurt its type.")
        if getattr(self, f"{wand}_failed"):
            lines.append(f"The wand of {wand} has failed on its type.")
        others = round(getattr(self, f"{wand}_hurt_others") * corridor.vulnerable)
        if others:
            lines.append(f"The wand of {wand} has hurt {others} of the other types.")
        failures = round(getattr(self, f"{wand}_failed_on_other") * corridor.resisting)
        if failures:
            types = "another type" if failures == 1 else f"{failures} other types"
            lines.append(f"The wand of {wand} has failed on {types}.")
        return lines


def experience(corridor: Corridor, trials: Trials, monster: str | None) -> list[float]:
    """Return the eight fields of `Situation` that tell what attacks have shown."""
    # Each is a pair: (fire, cold).
    hurt = [0.0, 0.0]
    failed = [0.0, 0.0]
    hurt_others = [0.0, 0.0]
    failed_on_other = [0.0, 0.0]
    if monster is not None:
        for (target, wand), worked in trials.items():
            side = WANDS.index(wand)
            if target == monster and worked:
                hurt[side] = 1.0
            elif target == monster:
                failed[side] = 1.0
            elif worked:
                hurt_others[side] = min(1.0, hurt_others[side] + 1 / corridor.vulnerable)
            else:
                failed_on_other[side] = min(1.0, failed_on_other[side] + 1 / corridor.resisting)
    return hurt + failed + hurt_others + failed_on_other
