"""The paper's Table 1: answers scored against the game's table."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from loregym.errors import LoregymError
from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.oracles import Oracle
from loregym.wiki_cache.pages import paper_store

SPLIT_SEED = 0

Pairs = set[tuple[str, str]]  # of a monster and a kind


@dataclass(frozen=True)
class AnswerScores:
    """Micro averages over pairs of a monster and a kind, for the monsters with a usable page."""

    recall: float
    precision: float
    f1: float
    iou: float
    monsters: int
    true_pairs: int


def score(oracle: Oracle, monsters: Sequence[str], question: str) -> AnswerScores:
    """Score an oracle's answers to one question."""
    predicted, true = found_and_true_pairs(oracle, monsters, question)
    right = len(predicted & true)
    return AnswerScores(
        recall=right / max(len(true), 1),
        precision=right / max(len(predicted), 1),
        f1=2 * right / max(len(predicted) + len(true), 1),
        iou=right / max(len(predicted | true), 1),
        monsters=sum(answer.known for answer in oracle.answer(monsters, question)),
        true_pairs=len(true),
    )


def found_and_true_pairs(
    oracle: Oracle, monsters: Sequence[str], question: str
) -> tuple[Pairs, Pairs]:
    """Return what an oracle answers and what the game's table holds, on the monsters it knows."""
    answers = zip(monsters, oracle.answer(monsters, question), strict=True)
    known = {monster: answer.kinds for monster, answer in answers if answer.known}
    found = {(monster, kind) for monster, kinds in known.items() for kind in kinds}
    truth = {monster: getattr(monster_table()[monster], question) for monster in known}
    true = {(monster, kind) for monster, kinds in truth.items() for kind in kinds}
    return found, true


def monsters_of(split: str) -> list[str]:
    """Return every monster ("all"), or those in the "dev" or "test" half of the paper's pages.

    No page is in both halves.
    """
    if split == "all":
        return list(monster_table())
    if split not in ("dev", "test"):
        raise LoregymError(f"unknown split {split!r}; choose dev, test or all")
    pages = paper_store().texts
    shuffled = sorted(set(pages.values()), key=_shuffle_key)
    middle = len(shuffled) // 2
    half = set(shuffled[:middle] if split == "dev" else shuffled[middle:])
    return [monster for monster, text in pages.items() if text in half]


def _shuffle_key(text: str) -> bytes:
    return hashlib.sha256(f"{SPLIT_SEED}:{text}".encode()).digest()
