"""An episode for people and language models: the text, the decisions so far and the question."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Span
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import Episode
from loregym.errors import printable

CONTEXT = 120  # tokens shown on each side of the current decision
COLUMNS, LINES, CELL = (
    96,
    24,
    (9, 20),
)  # the picture's size in characters, and a character's in pixels
COLOURS = {
    "Text": "#111111",
    "Entities": "#1a6e3a",
    "Triggers": "#a3470a",
    "Event": "#a3470a",
    "Question": "#1449a8",
}


@dataclass(frozen=True)
class View:
    """Shows only the text, what the task gave and what the agent did."""

    episode: Episode
    taken: Sequence[int]  # in the current pass

    def text(self) -> str:
        return "\n".join(f"{heading}: {line}" for heading, line in self._lines())

    def picture(self) -> NDArray[np.uint8]:
        from PIL import Image, ImageDraw

        lines = [
            (part, COLOURS.get(heading, "#555555"))
            for heading, line in self._lines()
            for part in textwrap.wrap(f"{heading}: {line}", COLUMNS, subsequent_indent="  ")
        ]
        if len(lines) > LINES:
            lines[LINES - 5 : -4] = [("...", "#555555")]
        image = Image.new("RGB", ((COLUMNS + 2) * CELL[0], (LINES + 1) * CELL[1]), "white")
        draw = ImageDraw.Draw(image)
        for row, (line, colour) in enumerate(lines):
            draw.text((CELL[0], (row + 0.5) * CELL[1]), line, colour, _font())
        return np.array(image)

    def _lines(self) -> list[tuple[str, str]]:
        window = self.episode.window
        found = self.episode.found
        asked = self.episode.asked
        focus = None
        if asked is not None and asked.kind is not Kind.NOTHING:
            focus = Span(asked.starts[len(self.taken)], asked.ends[len(self.taken)])
        shown = (
            range(max(0, focus.start - CONTEXT), focus.end + CONTEXT)
            if focus
            else range(len(window.tokens))
        )
        words = list(window.tokens[shown.start : shown.stop])
        if focus:
            words[focus.start - shown.start : focus.end - shown.start] = [
                f"[[{window.words(focus)}]]"
            ]
        lines = [("Text", " ".join(words))]
        entities = [
            f"{window.words(e.span)} ({e.type})" for e in found.entities if e.span.start in shown
        ]
        if entities:
            lines.append(("Entities", ", ".join(entities)))
        triggers = [window.words(trigger) for trigger in found.triggers if trigger.start in shown]
        if triggers:
            lines.append(("Triggers", ", ".join(triggers)))
        for event in found.events:
            if event.trigger.start in shown:
                roles = "".join(f"; {a.role} = {window.words(a.span)}" for a in event.arguments)
                lines.append(("Event", f"{window.words(event.trigger)} ({event.type}){roles}"))
        if asked is not None:
            names = self.episode.process.actions.names
            steps = zip(asked.starts, asked.ends, self.taken, strict=False)
            labelled = [
                f"{window.words(Span(i, j))} = {names[a]}" for i, j, a in steps if a and i in shown
            ]
            if labelled:
                lines.append(("This pass", ", ".join(labelled)))
            lines.append(
                ("Question", self._question(f"[[{window.words(focus)}]]" if focus else ""))
            )
        return [(heading, printable(line)) for heading, line in lines]

    def _question(self, focus: str) -> str:
        asked = self.episode.asked
        assert asked is not None
        if asked.kind is Kind.TAG:
            return f"Which tag does {focus} take in layer {asked.layer + 1}?"
        if asked.kind is Kind.TYPE:
            return (
                f"Which {'further ' if asked.earlier[0] else ''}type of event does {focus} trigger?"
            )
        if asked.kind is Kind.ROLE:
            schema = self.episode.process.schema
            event_type = list(schema.roles)[asked.event_type - 1]
            event = f'the {event_type} event "{self.episode.window.words(asked.trigger)}"'
            layer = f", in layer {asked.layer + 1}" if schema.strategy == "tagging" else ""
            return f"Which role does {focus} have in {event}{layer}?"
        return "There is nothing to decide; take action 0."


@cache
def _font() -> Any:
    import matplotlib
    from PIL import ImageFont

    return ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSansMono.ttf", 15)
