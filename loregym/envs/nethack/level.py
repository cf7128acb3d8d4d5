"""The weapon level's des-file (NetHack's description of a level) and its pools of monsters."""

import re
from collections.abc import Sequence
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

# The des-file's arrays of monsters: the name, what its members resist, and how many it needs.
_GROUPS = (("fire", {"fire"}, 1), ("cold", {"cold"}, 1), ("neither", set[str](), 2))

_POOL_LINE = re.compile(r"^# POOL\s*?$", re.MULTILINE)
_MONSTER_LINE = re.compile(r"^\s*MONSTER\s*:", re.MULTILINE)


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


def load_level(pool: str | Sequence[str], des_file: str | Path | None) -> Level:
    """Read a des-file, or else `weapon.des`, and put the pool in place of its `# POOL` line."""
    names = _pool_names(pool)
    if isinstance(des_file, str) and "\n" in des_file:
        source = "des_file"
        text = des_file
    else:
        path = Path(des_file or Path(__file__).with_name("weapon.des"))
        source = str(path)
        text = read_text(path, max_bytes=2**20)
    # On one line, so that the compiler's line numbers are those of the file.
    des = _POOL_LINE.sub(" ".join(_arrays(names)), text)
    monsters = len(_MONSTER_LINE.findall(des))
    return Level(des, source, names, monsters)


def _pool_names(pool: str | Sequence[str]) -> tuple[str, ...]:
    if isinstance(pool, str) and pool in POOLS:
        return POOLS[pool]
    if not isinstance(pool, list | tuple) or not all(isinstance(name, str) for name in pool):
        raise LoregymError(
            f"pool must be one of {list(POOLS)} or a list of monsters' names, not {pool!r}"
        )
    return tuple(dict.fromkeys(map(monster_key, pool)))


def _arrays(pool: tuple[str, ...]) -> list[str]:
    """Write the des-file's arrays `$fire`, `$cold` and `$neither`."""
    both = [name for name in pool if len(resisted_wands(name)) == len(WANDS)]
    if both:
        raise LoregymError(
            f"pool: neither wand can kill {', '.join(both)}; leave out what resists both"
        )
    arrays = []
    for group, resisted, least in _GROUPS:
        members = [name for name in pool if resisted_wands(name) == resisted]
        if len(members) < least:
            raise LoregymError(
                "pool needs a monster that resists fire, one that resists cold "
                "and two that resist neither; "
                f"it has {len(members)} for {group!r}"
            )
        listed = ", ".join(f'"{monster_table()[name].name}"' for name in members)
        arrays.append(f"${group} = monster: {{ {listed} }}")
    return arrays
