"""NetHack's wiki as a source of answers. Importing this package loads no model.

Pages come from the paper, the wiki (`mediawiki`) or a user's file (`user_pages`), and are kept in
a store (`pages`). One of the `methods` reads an answer from a page, by asking a `model` (`reader`)
or by cue words (`sentences`, `claims`). Envs get the answers through `oracles`, and `scoring`
checks them against the game's table (`monsters`).
"""

from loregym.wiki_cache.kinds import ATTACKS, QUESTIONS, RESISTANCES
from loregym.wiki_cache.monsters import Monster, monster_table
from loregym.wiki_cache.oracles import Answer, LiveOracle, Oracle, load_oracle, load_stated_oracle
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
    "load_stated_oracle",
    "monster_table",
]
