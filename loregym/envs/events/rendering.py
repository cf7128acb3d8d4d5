"""An episode for people and language models: the text, the decisions so far and the question."""

import textwrap
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Event, Span
from loregym.envs.events.actions import event_mark
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import Episode
from loregym.envs.rendering import TextPanel
from loregym.errors import printable

CONTEXT = 120  # tokens shown on each side of the current decision

_LINE_CHARACTERS = 96
_CHARACTER_WIDTH = 9  # in pixels
_PANEL = TextPanel(
    width=(_LINE_CHARACTERS + 2) * _CHARACTER_WIDTH,
    line_count=24,
    line_height=20,
    left_margin=_CHARACTER_WIDTH,
    top_margin=10,
    background="white",
)
_LAST_LINES = 4  # kept when the text is too long for the picture, since they hold the question
_GREY = "#555555"
_COLOURS = {
    "Text": "#111111",
    "Entities": "#1a6e3a",
    "Triggers": "#a3470a",
    "Event": "#a3470a",
    "Question": "#1449a8",
}


class EpisodeView:
    """An episode at its current decision, showing only what the agent was given and what it did.

    `taken` holds the actions taken so far in the current pass, and `answers` what an oracle has
    said about the current decision.
    """

    def __init__(self, episode: Episode, taken: Sequence[int], answers: Sequence[str] = ()) -> None:
        self._answers = answers
        self._episode = episode
        self._window = episode.window
        self._taken = taken
        self._focus: Span | None = None  # the span that the decision is about
        self._shown = range(len(self._window.tokens))
        asked = episode.asked
        if asked is not None and asked.kind is not Kind.NOTHING:
            self._focus = Span(asked.starts[len(taken)], asked.ends[len(taken)])
            self._shown = range(max(0, self._focus.start - CONTEXT), self._focus.end + CONTEXT)

    def text(self) -> str:
        """Return the view as lines that each begin with a heading."""
        return "\n".join(f"{heading}: {body}" for heading, body in self._sections())

    def picture(self) -> NDArray[np.uint8]:
        """Return the same lines as an image (height, width, 3), with a colour for each heading."""
        lines = []
        for heading, body in self._sections():
            colour = _COLOURS.get(heading, _GREY)
            wrapped = textwrap.wrap(f"{heading}: {body}", _LINE_CHARACTERS, subsequent_indent="  ")
            lines += [(line, colour) for line in wrapped]
        if len(lines) > _PANEL.line_count:
            first_lines = lines[: _PANEL.line_count - _LAST_LINES - 1]
            lines = [*first_lines, ("...", _GREY), *lines[-_LAST_LINES:]]
        return _PANEL.draw(lines, _font())

    def _sections(self) -> list[tuple[str, str]]:
        """Return (heading, body) pairs."""
        sections = [("Text", self._marked_text()), *self._found_sections()]
        asked = self._episode.asked
        if asked is not None:
            labels = self._labels_given(asked)
            if labels:
                sections.append(("This pass", ", ".join(labels)))
            sections.append(("Question", self._question(asked)))
        if self._answers:
            sections.append(("Oracle", " ".join(self._answers)))
        return [(heading, printable(body)) for heading, body in sections]

    def _marked_text(self) -> str:
        tokens = self._window.tokens
        if self._focus is None:
            return " ".join(tokens)
        before = tokens[self._shown.start : self._focus.start]
        after = tokens[self._focus.end : self._shown.stop]
        return " ".join([*before, self._marked(self._focus), *after])

    def _marked(self, span: Span) -> str:
        return f"[[{self._window.words(span)}]]"

    def _found_sections(self) -> list[tuple[str, str]]:
        found = self._episode.found
        words = self._window.words
        entities = [
            f"{words(entity.span)} ({entity.type})"
            for entity in found.entities
            if entity.span.start in self._shown
        ]
        triggers = [words(span) for span in found.triggers if span.start in self._shown]
        sections = []
        if entities:
            sections.append(("Entities", ", ".join(entities)))
        if triggers:
            sections.append(("Triggers", ", ".join(triggers)))
        for event in found.events:
            if event.trigger.start in self._shown:
                sections.append(("Event", self._described(event)))
        return sections

    def _described(self, event: Event) -> str:
        words = self._window.words
        roles = [f"{role} = {words(span)}" for span, role in event.arguments]
        return "; ".join([f"{words(event.trigger)} ({event.type})", *roles])

    def _labels_given(self, asked: Pass) -> list[str]:
        names = self._episode.process.actions.names
        labels = []
        for start, end, action in zip(asked.starts, asked.ends, self._taken, strict=False):
            if action and start in self._shown:
                labels.append(f"{self._window.words(Span(start, end))} = {names[action]}")
        return labels

    def _question(self, asked: Pass) -> str:
        if self._focus is None:
            return "There is nothing to decide; take action 0."
        focus = self._marked(self._focus)
        if asked.kind is Kind.TAG:
            return f"Which tag does {focus} take in layer {asked.layer + 1}?"
        if asked.kind is Kind.TYPE:
            wanted = "further type" if asked.earlier[0] else "type"
            return f"Which {wanted} of event does {focus} trigger?"
        schema = self._episode.process.schema
        event_type = list(schema.roles)[asked.event_type - 1]
        event = f'the {event_type} event "{self._window.words(asked.trigger)}"'
        layer = f", in layer {asked.layer + 1}" if schema.strategy == "tagging" else ""
        return f"Which role does {self._candidate(asked, focus)} have in {event}{layer}?"

    def _candidate(self, asked: Pass, focus: str) -> str:
        """Name the type of a candidate that is an event, since its span may have several."""
        process = self._episode.process
        mark = asked.marks[len(self._taken)]
        for event_type in process.schema.roles if process.schema.nesting else ():
            if process.marks[event_mark(event_type)] == mark:
                return f"the {event_type} event {focus}"
        return focus


@cache
def _font() -> Any:
    import matplotlib
    from PIL import ImageFont

    path = f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSansMono.ttf"
    return ImageFont.truetype(path, 15)
