"""Extraction in text where a player may pay to ask about a label before it gives it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loregym.corpora.annotations import Span
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.dialogue import ExtractionDialogue
from loregym.envs.text.choices import choice_turn, read_choice, reply_for
from loregym.envs.text.dialogue import Turn, quote, without_markers

_CHOICES = ("keep", "drop")


class _Doubt(NamedTuple):
    """A label that the player wants to ask about."""

    span: Span
    action: int
    decisions: int  # how many of its pass give it


class AskingDialogue(ExtractionDialogue):
    """An item with `"ask": true` is put to the oracle when the process reaches its decision.

    The reply then pauses, and the player reads the answer and keeps or drops the item.
    """

    can_ask = True

    def start(self, info: Mapping[str, Any]) -> str:
        self._doubt: _Doubt | None = None  # at which the reply has paused
        price = self.env.get_wrapper_attr("questionnaire").price
        return (
            f"{super().start(info)}\n"
            f'Add "ask": true to an item to ask whether it is right, at a price of {price:g}. '
            'You are told the answer, which can be wrong, and reply {"action": "keep"} or '
            '{"action": "drop"}.'
        )

    def turn(self, info: Mapping[str, Any]) -> Turn:
        if self._doubt is None:
            return super().turn(info)
        span, action, _ = self._doubt
        label = self._episode.process.actions.labels[action]
        answers = self.env.get_wrapper_attr("answers_in_words")()
        lines = [
            *self._turn.context(),
            f"You asked about {quote(self._quotes.cite(span))} as {quote(label)}.",
            without_markers(" ".join(answers)),
        ]
        return choice_turn("\n".join(lines), _CHOICES)

    def read(self, reply: str) -> Any:
        return super().read(reply) if self._doubt is None else read_choice(reply, _CHOICES)

    def actions(self, answer: Any, faults: list[str]) -> Iterator[int]:
        if self._doubt is None:
            self._turn.take(answer or {}, faults)
            self._steps = self._steps_and_doubts()
        self._is_kept = answer == "keep"
        self._doubt = None
        for step in self._steps:
            if isinstance(step, _Doubt):
                self._doubt = step
                return
            yield step
        del self._steps  # A generator cannot be copied, and the game otherwise can.
        faults += self._turn.leftovers()

    def expert_reply(self) -> str:
        if self._doubt is None:
            return super().expert_reply()
        is_right = self.env.unwrapped.expert_action() == self._doubt.action
        return reply_for("keep" if is_right else "drop")

    def _steps_and_doubts(self) -> Iterator[int | _Doubt]:
        """Yield the reply's actions, and each doubt once its query has been played."""
        while self._episode.asked is not None and self._turn.covers(self._episode.asked):
            asked = self._episode.asked
            planned = list(self._turn.actions(asked))
            doubts = self._doubts(asked, planned)
            for place in range(len(planned)):
                doubt = doubts.get(place)
                if doubt:
                    yield from self._query(doubt.action)
                    yield doubt
                if doubt and not self._is_kept:
                    if asked.kind is Kind.TYPE:  # The trigger may have a further type.
                        self._turn.withdraw(doubt.span, doubt.action)
                        break
                    planned[place : place + doubt.decisions] = [0] * doubt.decisions
                yield planned[place]

    def _query(self, action: int) -> Iterator[int]:
        """Yield the query about an action, unless an earlier layer has had it answered."""
        query = self.env.get_wrapper_attr("query_actions")[action - 1]
        if self.env.get_wrapper_attr("action_masks")()[query]:
            yield query

    def _doubts(self, asked: Pass, planned: Sequence[int]) -> dict[int, _Doubt]:
        """Return those of a pass's labels that are in doubt, by their first decision."""
        actions = self._episode.process.actions
        doubts = {}
        for place, action in enumerate(planned):
            if not action or action in actions.inside:
                continue
            end = place + 1
            if action + 1 in actions.inside:
                while end < len(planned) and planned[end] == action + 1:
                    end += 1
            span = Span(asked.starts[place], asked.ends[end - 1])
            if (span, actions.labels[action]) in self._turn.doubted:
                doubts[place] = _Doubt(span, action, end - place)
        return doubts
