"""The game's monster table. It scores answers and lists the names; no answer is read from it."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType

from loregym.errors import LoregymError

PACKAGE_DATA = Path(__file__).with_name("data")

# NetHack's AD_* damage types behind each kind of attack. Plain physical damage is no kind.
_DAMAGE_TYPES = {
    "fire": {"FIRE"},
    "cold": {"COLD"},
    "sleep": {"SLEE"},
    "disintegration": {"DISN"},
    "shock": {"ELEC"},
    "poison": {"DRST", "DRDX", "DRCO"},
    "acid": {"ACID"},
    "stone": {"STON"},
    "paralysis": {"PLYS"},
    "blindness": {"BLND"},
    "confusion": {"CONF", "STUN", "HALU"},
    "drain": {"DRLI", "DREN", "DRIN"},
    "theft": {"SITM", "SGLD", "SEDU", "SSEX", "SAMU"},
    "erosion": {"RUST", "DCAY", "CORR", "ENCH"},
    "disease": {"DISE", "PEST", "WERE", "SLIM"},
    "holding": {"STCK", "WRAP", "DGST"},
    "spell": {"SPEL", "CLRC", "MAGM"},
}


@dataclass(frozen=True)
class Monster:
    """What is true of a monster in the game.

    Attributes:
        name: Its name, as the game spells it.
        resists: The kinds of harm that it withstands.
        confers: The resistances that eating its corpse may give, or none if it leaves no corpse.
        attacks: The kinds of its attacks, apart from plain physical damage.
    """

    name: str
    resists: frozenset[str]
    confers: frozenset[str]
    attacks: frozenset[str]


@cache
def monster_table() -> Mapping[str, Monster]:
    """Return the ground truth by lower-case name. A were-creature has its animal form."""
    table: dict[str, Monster] = {}
    for row in json.loads((PACKAGE_DATA / "monster-truth.json").read_bytes()):
        dealt = set(row["damage_types"])
        attacks = frozenset(kind for kind, types in _DAMAGE_TYPES.items() if types & dealt)
        confers = frozenset(() if row["no_corpse"] else row["conveys"])
        monster = Monster(row["name"], frozenset(row["resistances"]), confers, attacks)
        table.setdefault(monster.name.lower(), monster)
    return MappingProxyType(table)


def name_key(name: str) -> str:
    """Return a name or a page title in the form that keys every table here."""
    return " ".join(name.replace("_", " ").lower().split())


def monster_key(name: str) -> str:
    """Return the key of the monster called `name`, which must exist."""
    key = name_key(name)
    if key in monster_table():
        return key
    close_names = difflib.get_close_matches(key, monster_table())
    if close_names:
        advice = f"did you mean {' or '.join(map(repr, close_names))}?"
    else:
        advice = "use its name in NetHack 3.6"
    raise LoregymError(f"unknown monster {name!r}; {advice}")
