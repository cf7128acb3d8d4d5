"""The entry points of the ids that put a NetHack level under `QueryAction`."""

from collections.abc import Sequence
from typing import Any, SupportsFloat

import numpy as np

from loregym.envs.nethack.bestiary import QUESTION_NAMES, BestiaryEnv
from loregym.envs.nethack.rendering import with_answers
from loregym.envs.nethack.weapon import WeaponEnv
from loregym.errors import LoregymError
from loregym.wrappers.query_action import QueryEntryPoint


class WeaponQuery(QueryEntryPoint):
    """The weapon level under `QueryAction`. It takes the arguments of `WeaponEnv`."""

    metadata = WeaponEnv.metadata
    family = WeaponEnv.family

    def __init__(self, **arguments: Any) -> None:
        super().__init__(WeaponEnv(**arguments))


class BestiaryQuery(QueryEntryPoint):
    """The Bestiary under `QueryAction`, with all but `questions` masked.

    It also takes the arguments of `BestiaryEnv`.
    """

    metadata = BestiaryEnv.metadata
    family = BestiaryEnv.family

    def __init__(self, questions: Sequence[str] = QUESTION_NAMES, **arguments: Any) -> None:
        if not isinstance(questions, list | tuple) or any(
            name not in QUESTION_NAMES for name in questions
        ):
            raise LoregymError(
                f"questions must be a list of some of {list(QUESTION_NAMES)}, not {questions!r}"
            )
        self.offered_questions = [name for name in QUESTION_NAMES if name in questions]
        masked = [name for name in QUESTION_NAMES if name not in questions]
        super().__init__(BestiaryEnv(**arguments), ask_once=True, masked=masked)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """Play one turn. The last one's rates also count the episode's questions, by kind."""
        result = super().step(action)
        info = result[-1]
        if "rates" in info:
            for name, count in self.query_counts.items():
                info["rates"][f"asked_{name}"] = np.array([count, 1])
        return result

    def render(self) -> Any:
        """Show the level, and below it what has been asked about the adjacent monster's type."""
        frame: Any = self.env.render()
        return with_answers(frame, self.answers_in_words())
