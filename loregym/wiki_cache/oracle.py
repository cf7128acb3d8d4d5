"""The contract between the environments and whatever answers their queries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from loregym.errors import LoregymError
from loregym.wiki_cache.kinds import kinds_of
from loregym.wiki_cache.monsters import monster_key


@dataclass(frozen=True)
class Answer:
    kinds: frozenset[str]
    known: bool = True  # False: the monster has no page, or the wrong one


UNKNOWN = Answer(frozenset(), known=False)


@runtime_checkable
class Oracle(Protocol):
    @property
    def provenance(self) -> str:
        """The model and the method behind the answers, to be recorded with results."""

    def answer(self, monsters: Sequence[str], question: str) -> list[Answer]:
        """One answer for each monster to the question "resists", "confers" or "attacks"."""


def query_keys(monsters: Sequence[str], question: str) -> list[str]:
    """Check a query, and give the keys of its monsters."""
    kinds_of(question)
    if isinstance(monsters, str):
        raise LoregymError(f"give a list of monsters, such as [{monsters!r}], and not one string")
    return [monster_key(monster) for monster in monsters]
