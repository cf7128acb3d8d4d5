"""One window's way through the process, a pass at a time."""

from collections.abc import Sequence
from typing import Any

from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import Process

# An episode needs a step, even where there is nothing to decide.
_NOTHING = Pass(Kind.NOTHING, (-1,), (0,), (0,), (0,), (0,))


class Episode:
    def __init__(
        self, process: Process, window: Window, answers: Sequence[Sequence[int]] = ()
    ) -> None:
        self.process = process
        self.window = window
        self.found = process.given(window)
        self.answers: list[Sequence[int]] = []
        self._passes = process.play(len(window.tokens), self.found)
        self.asked: Pass | None = next(self._passes, _NOTHING)  # None once the episode is over
        for actions in answers:
            self.answer(actions)

    def answer(self, actions: Sequence[int]) -> None:
        """Take one legal action for each decision of the pass `asked`."""
        self.answers.append(actions)
        try:
            self.asked = self._passes.send(actions)
        except StopIteration:
            self.asked = None

    @property
    def steps(self) -> int:
        return sum(map(len, self.answers))

    def __reduce__(self) -> tuple[Any, ...]:
        # A generator cannot be copied or pickled, but replaying the answers brings it back.
        return Episode, (self.process, self.window, self.answers)

    def outcome(self) -> dict[str, Any]:
        """What the env's `info` gains at the episode's end."""
        return {
            "window_id": self.window.id,
            "events": tuple(self.found.events),
            "entities": tuple(self.found.entities),
        }
