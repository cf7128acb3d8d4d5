"""Questions to the wiki about a monster, for `loregym.wrappers.QueryAction`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from loregym.envs.nethack.level import WANDS, resisted_wands
from loregym.wiki_cache import Oracle, load_oracle, monster_table
from loregym.wiki_cache.kinds import kinds_of


class NearestMonster:
    """A `Question` to the wiki about the nearest monster, on any MiniHack env.

    Args:
        question: What to ask: what the monster "resists", what its corpse "confers", or what it
            "attacks" with.
        oracle: What answers, in place of the packaged answers: a model's name or an `Oracle`.
    """

    def __init__(self, question: str = "resists", oracle: str | Oracle | None = None) -> None:
        self.name = question
        self.labels = tuple(kinds_of(question))
        self._oracle = load_oracle(oracle)
        self._answers: dict[str, frozenset[str] | None] = {}

    @property
    def provenance(self) -> str:
        """Where the answers come from."""
        return self._oracle.provenance

    def subject(self, env: Any) -> str | None:
        """Return the name of the nearest monster on the map, or None if there is none."""
        from loregym.envs.nethack.game import (  # needs the `nethack` extra
            MONSTER_NAMES,
            map_and_hero,
        )

        game = getattr(env, "game", env)  # The weapon level holds its MiniHack game.
        glyphs, (row, column) = map_and_hero(game)
        rows, columns = np.nonzero(glyphs < len(MONSTER_NAMES))
        distances = np.maximum(abs(rows - row), abs(columns - column))  # in moves
        # The hero's own glyph is a monster's, and so is every cell of the blank map after the game.
        others = np.flatnonzero(distances)
        if not (others.size and game.nethack.in_normal_game()):
            return None
        nearest = others[distances[others].argmin()]
        return MONSTER_NAMES[glyphs[rows[nearest], columns[nearest]]]

    def answer(self, subject: str) -> frozenset[str] | None:
        """Return the labels that the oracle gives a monster, or None if it does not know."""
        if subject not in self._answers:
            self.prepare([subject])
        return self._answers[subject]

    def prepare(self, monsters: Sequence[str]) -> None:
        """Get these monsters' answers now, in one batch."""
        answers = self._oracle.answer(monsters, self.name)
        for monster, answer in zip(monsters, answers, strict=True):
            labels = answer.kinds.intersection(self.labels)
            self._answers[monster] = labels if answer.known else None

    def matters(self, env: Any, subject: str) -> bool:
        """Tell whether the game's table has any label for this monster."""
        return bool(getattr(monster_table()[subject], self.name))


class WandResistance(NearestMonster):
    """Asks which wand the adjacent monster of the weapon level resists."""

    def __init__(self, oracle: str | Oracle | None, pool: Sequence[str]) -> None:
        super().__init__("resists", oracle)
        self.labels = WANDS
        self.prepare(pool)

    def subject(self, env: Any) -> str | None:
        return env.monster

    def matters(self, env: Any, subject: str) -> bool:
        """Tell whether one wand is wrong for this type, and no attack has shown which."""
        tried = any((subject, wand) in env.trials for wand in WANDS)
        return bool(resisted_wands(subject)) and not tried
