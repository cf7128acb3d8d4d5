"""What the agent is told on the weapon level. The observation and the text both come from here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.envs.nethack.level import WANDS

Trials = Mapping[tuple[str, str], bool]  # (monster, wand): whether the wand has hurt it
_OTHER_TYPES = 3


class Situation(NamedTuple):
    """Nothing here names a monster. The fields from `fire_hurt` on are 0 when none is adjacent."""

    adjacent: bool
    wielding_fire: bool
    wielding_cold: bool
    health: float
    monsters_left: float
    fire_hurt: bool  # What earlier attacks on the adjacent monster's type have shown.
    cold_hurt: bool
    fire_failed: bool
    cold_failed: bool
    fire_hurt_others: float  # The same for the other types, as a share of the three.
    cold_hurt_others: float
    fire_failed_on_other: bool
    cold_failed_on_other: bool
    hint: bool  # These three come from the game's table, and are 0 unless a setting reveals them.
    resists_fire: bool
    resists_cold: bool

    @classmethod
    def read(cls, observation: NDArray[np.float32]) -> "Situation":
        """The situation at the start of an observation, which `QueryAction` may lengthen."""
        return cls(*observation[: len(cls._fields)].tolist())

    def describe(self, hint: bool, resistances: bool) -> str:
        wand = "fire" if self.wielding_fire else "cold"
        lines = [
            f"You wield the wand of {wand}. You have {self.health:.0%} of your health, "
            f"and {self.monsters_left:.0%} of the monsters are left."
        ]
        if not self.adjacent:
            return f"{lines[0]} No monster is next to you."
        lines.append("A monster is next to you.")
        for wand in WANDS:
            if getattr(self, f"{wand}_hurt"):
                lines.append(f"The wand of {wand} has hurt its type.")
            if getattr(self, f"{wand}_failed"):
                lines.append(f"The wand of {wand} has failed on its type.")
            others = round(getattr(self, f"{wand}_hurt_others") * _OTHER_TYPES)
            if others:
                lines.append(f"The wand of {wand} has hurt {others} of the other types.")
            if getattr(self, f"{wand}_failed_on_other"):
                lines.append(f"The wand of {wand} has failed on another type.")
            if resistances:
                lines.append(
                    f"It {'resists' if getattr(self, f'resists_{wand}') else 'is open to'} {wand}."
                )
        if hint:
            lines.append(f"It resists {'one' if self.hint else 'neither'} of your wands.")
        return " ".join(lines)


def experience(trials: Trials, monster: str | None) -> list[float]:
    """The eight fields of `Situation` that tell what attacks have shown."""
    hurt, failed, hurt_others, failed_on_other = ([0.0, 0.0] for _ in range(4))
    if monster is not None:
        for (tried, wand), worked in trials.items():
            side = WANDS.index(wand)
            if tried == monster:
                (hurt if worked else failed)[side] = 1.0
            elif worked:
                hurt_others[side] = min(1.0, hurt_others[side] + 1 / _OTHER_TYPES)
            else:
                failed_on_other[side] = 1.0
    return hurt + failed + hurt_others + failed_on_other
