"""NetHack's wiki as a source of answers. Importing this package loads no model."""

from loregym.wiki_cache.kinds import ATTACKS, QUESTIONS, RESISTANCES
from loregym.wiki_cache.live import LiveOracle
from loregym.wiki_cache.loading import load_oracle
from loregym.wiki_cache.monsters import Monster, monster_table
from loregym.wiki_cache.oracle import Answer, Oracle
from loregym.wiki_cache.pages import load_pages

__all__ = [
    "ATTACKS",
    "QUESTIONS",
    "RESISTANCES",
    "Answer",
    "LiveOracle",
    "Monster",
    "Oracle",
    "load_oracle",
    "load_pages",
    "monster_table",
]
