"""A corridor's des-file (NetHack's description of a level) and its pools of monsters."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from loregym.errors import LoregymError
from loregym.storage import read_text
from loregym.wiki_cache import monster_table
from loregym.wiki_cache.monsters import monster_key

WANDS = ("fire", "cold")

# Each resistant monster is dangerous once woken, and none hides, changes shape or revives.
# In `default` its wiki page states or implies the resistance. `wild` adds monsters whose pages are
# silent, misleading or missing.
_DEFAULT = (
    *("fire ant", "salamander"),  # resist fire
    *("human mummy", "ettin mummy", "giant mummy", "yeti"),  # resist cold
    *("wolf", "jaguar", "ape", "tiger", "lynx", "bugbear", "crocodile", "leocrotta"),
)
_WILD = (
    *("barbed devil", "horned devil", "vrock", "fire giant", "fire elemental"),  # fire
    *("frost giant", "ettin zombie", "giant zombie"),  # cold
)
POOLS = {"default": _DEFAULT, "wild": _DEFAULT + _WILD}

# The des-file's arrays of monsters, with what the members of each resist.
_ARRAYS = {"fire": {"fire"}, "cold": {"cold"}, "neither": set[str]()}
_NEITHER_TYPES = 2  # in an episode
_IN_WORDS = {
    1: "a monster that resists fire, one that resists cold",
    2: "two monsters that resist fire, two that resist cold",
}

_POOL_LINE = re.compile(r"^# POOL\s*?$", re.MULTILINE)
_MONSTER_LINE = re.compile(r"^\s*MONSTER\s*:", re.MULTILINE)


@dataclass(frozen=True)
class Corridor:
    """A packaged des-file, and how many of an episode's types resist each wand."""

    des_file: str
    resisting: int

    @property
    def vulnerable(self) -> int:
        """How many of an episode's types each wand can hurt."""
        return self.resisting + _NEITHER_TYPES

    def check_pool(self, pool: Sequence[str], what: str = "pool", advice: str = "") -> None:
        """Refuse monsters from which no episode can be drawn. `what` names them in the error."""
        both = [name for name in pool if len(resisted_wands(name)) == len(WANDS)]
        if both:
            raise LoregymError(
                f"{what}: neither wand can kill {', '.join(both)}; leave out what resists both"
            )
        for array, resisted in _ARRAYS.items():
            count = sum(resisted_wands(name) == resisted for name in pool)
            if count < (self.resisting if resisted else _NEITHER_TYPES):
                raise LoregymError(
                    f"{what} needs {_IN_WORDS[self.resisting]} and two that resist neither; "
                    f"it has {count} for {array!r}{advice}"
                )


WEAPON = Corridor("weapon.des", resisting=1)
BESTIARY = Corridor("bestiary.des", resisting=2)


@dataclass(frozen=True)
class Level:
    """A level that is ready to compile, and the monsters that it draws from."""

    des: str  # the des-file's text, with the pool filled in
    source: str  # the file, for error messages
    pool: tuple[str, ...]
    monsters: int  # how many the hero must kill


def resisted_wands(monster: str) -> frozenset[str]:
    """Return the wands that do this monster no harm, by the game's table."""
    return monster_table()[monster].resists.intersection(WANDS)


def load_level(corridor: Corridor, pool: str | Sequence[str], des_file: str | Path | None) -> Level:
    """Read a des-file, or else the corridor's, and put the pool in place of its `# POOL` line."""
    names = pool_names(pool, POOLS)
    corridor.check_pool(names)
    if isinstance(des_file, str) and "\n" in des_file:
        source = "des_file"
        text = des_file
    else:
        path = Path(des_file or Path(__file__).with_name(corridor.des_file))
        source = str(path)
        text = read_text(path, max_bytes=2**20)
    # On one line, so that the compiler's line numbers are those of the file.
    des = _POOL_LINE.sub(" ".join(_arrays(names)), text)
    monsters = len(_MONSTER_LINE.findall(des))
    return Level(des, source, names, monsters)


def pool_names(pool: str | Sequence[str], named: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """Return the monsters of an env's `pool`, which is a key of `named` or a list of names."""
    if isinstance(pool, str) and pool in named:
        return named[pool]
    if not isinstance(pool, list | tuple) or not all(isinstance(name, str) for name in pool):
        raise LoregymError(
            f"pool must be one of {list(named)} or a list of monsters' names, not {pool!r}"
        )
    return tuple(dict.fromkeys(map(monster_key, pool)))


def _arrays(pool: tuple[str, ...]) -> list[str]:
    """Write the des-file's arrays `$fire`, `$cold` and `$neither`."""
    arrays = []
    for array, resisted in _ARRAYS.items():
        members = [name for name in pool if resisted_wands(name) == resisted]
        listed = ", ".join(f'"{monster_table()[name].name}"' for name in members)
        arrays.append(f"${array} = monster: {{ {listed} }}")
    return arrays
