"""Questions to the wiki about a monster, for `loregym.wrappers.QueryAction`."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from loregym.envs.nethack.level import WANDS, resisted_wands
from loregym.envs.nethack.tactics import KIN
from loregym.errors import LoregymError
from loregym.wiki_cache import Oracle, load_oracle, monster_table
from loregym.wiki_cache.kinds import kinds_of
from loregym.wiki_cache.page_groups import by_page
from loregym.wiki_cache.rationales import Rationale

ANSWER_SIZE = 2 + len(WANDS)  # in the observation: asked, known, and a flag for each wand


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


class WandQuestion(NearestMonster):
    """A question about the corridor's adjacent monster, whose answer is cut down to the wands.

    With `evidence`, an answer comes with the wiki's sentences behind it.
    """

    def __init__(
        self, name: str, oracle: Oracle, pool: Sequence[str], evidence: bool = False
    ) -> None:
        self.name = name
        self.labels = WANDS
        self._oracle = oracle
        self._answers = {}
        self._explain = _explainer(oracle) if evidence else None
        self.prepare(pool)
        for monster in pool:  # Missing pages must fail now, and not in the middle of a run.
            self.evidence(monster)

    def subject(self, env: Any) -> str | None:
        return env.monster

    def matters(self, env: Any, subject: str) -> bool:
        """Tell whether one wand is wrong for this type, and no attack has shown which."""
        tried = any((subject, wand) in env.trials for wand in WANDS)
        return bool(resisted_wands(subject)) and not tried

    def evidence(self, subject: str) -> list[str]:
        """Return the sentences behind the answer, or none if they are not to be shown."""
        raise NotImplementedError


class OwnPage(WandQuestion):
    """Asks what a monster's own page says that it "resists", "confers" or "attacks" with."""

    def evidence(self, subject: str) -> list[str]:
        if not self._explain:
            return []
        return list(dict.fromkeys(found.text for found in self._explain(subject, self.name)))


class KinResistance(WandQuestion):
    """Asks which wand most of a monster's kin resist, by their pages."""

    def __init__(self, oracle: Oracle, pool: Sequence[str], evidence: bool = False) -> None:
        self._resists = OwnPage("resists", oracle, ())
        super().__init__(KIN, oracle, pool, evidence)

    def prepare(self, monsters: Sequence[str]) -> None:
        self._resists.prepare(sorted({kin for monster in monsters for kin in _kin(monster)}))
        for monster in monsters:
            replies = [self._resists.answer(kin) for kin in _kin(monster)]
            known = [wands for wands in replies if wands is not None]
            votes = Counter(wand for wands in known for wand in wands)
            most = max(votes.values(), default=0)
            winners = frozenset(wand for wand in votes if votes[wand] == most)
            self._answers[monster] = winners if known else None

    def evidence(self, subject: str) -> list[str]:
        if not self._explain:
            return []
        rationales = [found for kin in _kin(subject) for found in self._explain(kin, "resists")]
        votes = [found.text for found in rationales if found.kinds.intersection(WANDS)]
        return list(dict.fromkeys(votes))


@cache
def _kin(monster: str) -> tuple[str, ...]:
    """Return the monsters of this one's class that do not share its page."""
    from loregym.envs.nethack.game import SPECIES  # needs the `nethack` extra

    wanted = SPECIES[monster].class_number
    whole_class = [name for name, species in SPECIES.items() if species.class_number == wanted]
    return tuple(name for page in by_page(whole_class) if monster not in page for name in page)


def _explainer(oracle: Any) -> Callable[[str, str], list[Rationale]]:
    """Return the oracle's `explain`, which then reads each page once."""
    if not hasattr(oracle, "explain"):
        raise LoregymError(
            "evidence=True needs an oracle with the method explain(monster, question)"
        )
    return cache(oracle.explain)
