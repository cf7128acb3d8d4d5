"""The Bestiary's monsters: which kinds it holds, and how they are split by wiki page.

The choice rests on the game's table alone. Nothing here reads what a page says.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from functools import cache
from numbers import Integral

from loregym.envs.nethack.level import BESTIARY, pool_names, resisted_wands
from loregym.errors import LoregymError
from loregym.wiki_cache import monster_table
from loregym.wiki_cache.monsters import PACKAGE_DATA
from loregym.wiki_cache.page_groups import by_page

# Weaker monsters forgive a wrong wand, and stronger ones outlast a right one.
LEVELS = range(4, 13)
FOLDS = 5
SPLITS = ("train", "dev", "test")

# What the corridor cannot hold, since the hero must see each monster and kill it once.
_UNFIT_ATTACKS = {"ENGL", "EXPL", "BOOM"}  # engulfing and exploding
_UNFIT_CLASSES = {"troll", "worm"}  # Trolls revive, and a long worm fills several cells.
_INVISIBLE = "stalker"


@cache
def default_pool() -> tuple[str, ...]:
    """Return every common monster of `LEVELS` that a wand can kill and the corridor can hold."""
    from loregym.envs.nethack.game import SPECIES  # needs the `nethack` extra

    rows = json.loads((PACKAGE_DATA / "monster-truth.json").read_bytes())
    attacks = {row["name"].lower(): {attack["how"] for attack in row["attacks"]} for row in rows}
    return tuple(
        name
        for name, species in SPECIES.items()
        if species.level in LEVELS
        and species.is_common
        and len(resisted_wands(name)) < 2
        and not (species.hides or species.changes_shape or name == _INVISIBLE)
        and not attacks[name] & _UNFIT_ATTACKS
        and species.class_name not in _UNFIT_CLASSES
        and "theft" not in monster_table()[name].attacks
    )


def monsters_of(pool: str | Sequence[str], split: str, split_seed: int) -> tuple[str, ...]:
    """Return the monsters of a split. Test is one fold, dev the next, and train the other three.

    Seeds 0 to 4 take the same folds in turn, so their tests hold each monster once. So do 5 to 9.
    """
    names = pool_names(pool, {"default": default_pool()})
    if split not in SPLITS:
        raise LoregymError(f"split must be one of {list(SPLITS)}, not {split!r}")
    if isinstance(split_seed, bool) or not isinstance(split_seed, Integral) or split_seed < 0:
        raise LoregymError(f"split_seed must be a whole number of at least 0, not {split_seed!r}")
    deal, test = divmod(int(split_seed), FOLDS)
    held_out = {test: "test", (test + 1) % FOLDS: "dev"}
    fold_of = _folds(names, deal)
    chosen = [name for name in names if held_out.get(fold_of[name], "train") == split]
    BESTIARY.check_pool(names)
    advice = "; add monsters that have pages of their own"
    what = f"the {split} split of the pool, at split_seed={split_seed},"
    BESTIARY.check_pool(chosen, what, advice)
    return tuple(chosen)


def _folds(pool: Sequence[str], deal: int) -> dict[str, int]:
    """Deal whole pages to the folds, so that each gets its share of those that resist each wand."""

    def shuffled_place(page: list[str]) -> tuple[int, bytes]:
        # Long pages go first, and short ones even the folds out. A hash is the same everywhere.
        return -len(page), hashlib.sha256(f"{deal} {min(page)}".encode()).digest()

    held: list[Counter[frozenset[str]]] = [Counter() for _ in range(FOLDS)]
    fold_of: dict[str, int] = {}
    for page in sorted(by_page(pool), key=shuffled_place):
        resistances = [resisted_wands(name) for name in page]
        alike = [sum(counts[wands] for wands in resistances) for counts in held]
        fold = alike.index(min(alike))
        held[fold].update(resistances)
        fold_of |= dict.fromkeys(page, fold)
    return fold_of
