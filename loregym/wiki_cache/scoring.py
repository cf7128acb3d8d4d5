"""The paper's Table 1: answers scored against the game's table."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from loregym.errors import LoregymError
from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.oracle import Oracle
from loregym.wiki_cache.pages import paper_store

SPLIT_SEED = 0


@dataclass(frozen=True)
class Scores:
    """Micro averages over pairs of a monster and a kind, for the monsters with a usable page."""

    recall: float
    precision: float
    f1: float
    iou: float
    monsters: int
    true_pairs: int


def score(oracle: Oracle, monsters: Sequence[str], question: str) -> Scores:
    answers = zip(monsters, oracle.answer(monsters, question), strict=True)
    known = {monster: answer.kinds for monster, answer in answers if answer.known}
    predicted = {(monster, kind) for monster, kinds in known.items() for kind in kinds}
    true = {
        (monster, kind) for monster in known for kind in getattr(monster_table()[monster], question)
    }
    right = len(predicted & true)
    return Scores(
        recall=right / max(len(true), 1),
        precision=right / max(len(predicted), 1),
        f1=2 * right / max(len(predicted) + len(true), 1),
        iou=right / max(len(predicted | true), 1),
        monsters=len(known),
        true_pairs=len(true),
    )


def monsters_of(split: str) -> list[str]:
    """Every monster ("all"), or those in the "dev" or the "test" half of the paper's pages."""
    if split not in ("dev", "test", "all"):
        raise LoregymError(f"unknown split {split!r}; choose dev, test or all")
    return list(monster_table()) if split == "all" else split_monsters(paper_store().texts)[split]


def split_monsters(pages: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the monsters of the dev and the test half. No page is in both."""
    ranked = sorted(
        set(pages.values()),
        key=lambda text: hashlib.sha256(f"{SPLIT_SEED}:{text}".encode()).digest(),
    )
    dev = set(ranked[: len(ranked) // 2])
    return {
        "dev": [monster for monster, text in pages.items() if text in dev],
        "test": [monster for monster, text in pages.items() if text not in dev],
    }
