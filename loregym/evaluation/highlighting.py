"""A window's events as HTML, for any page that also includes `STYLE`."""

from collections.abc import Iterable, Mapping
from heapq import heappop, heappush
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from loregym.agents.confidence import Confidences
from loregym.corpora.annotations import Characters, Event, Span, Window
from loregym.markup import TEMPLATES

CONTEXT = 4  # tokens shown on each side of an event

_MACROS: Any = TEMPLATES.get_template("events.html").module
STYLE: Markup = _MACROS.style()


class Label(NamedTuple):
    """What is written beside a span: a role, an event's type, or a trigger's number."""

    name: str
    confidence: float | None = None
    is_trigger: bool = False
    event_number: int | None = None  # of the event that fills the role


class Box(NamedTuple):
    """A highlighted span. One that crosses the edge of another is drawn as several boxes."""

    labels: list[Label]
    inside: "list[str | Box]"
    goes_on: bool


def highlight(window: Window, confidences: Confidences | None = None) -> Markup:
    """The text with its triggers marked, then a line for each event with its arguments."""
    triggers = [
        (event.trigger, Label(str(number), is_trigger=True))
        for number, event in enumerate(window.events, 1)
    ]
    text = _boxed(window, Span(0, len(window.tokens)), triggers)
    numbers = {event: number for number, event in enumerate(window.events, 1)}
    events = [_event(window, event, confidences, numbers) for event in window.events]
    return _MACROS.window(text, events)


def _event(
    window: Window, event: Event, confidences: Confidences | None, numbers: Mapping[Event, int]
) -> tuple[Label, list[str | Box]]:
    """An event's type, and the stretch of text that holds its trigger and arguments."""
    marks = [(event.trigger, Label("", is_trigger=True))]
    for argument in event.arguments:
        confidence = confidences.argument(event, argument) if confidences else None
        number = numbers[argument.event] if argument.event else None
        marks.append((argument.span, Label(argument.role, confidence, event_number=number)))
    start = max(0, min(span.start for span, _ in marks) - CONTEXT)
    end = min(len(window.tokens), max(span.end for span, _ in marks) + CONTEXT)
    before = "… " if start > 0 else ""
    after = " …" if end < len(window.tokens) else ""
    excerpt = [before, *_boxed(window, Span(start, end), marks), after]
    return Label(event.type, confidences.event(event) if confidences else None), excerpt


def _boxed(window: Window, shown: Span, marks: Iterable[tuple[Span, Label]]) -> list[str | Box]:
    """The text of the tokens `shown`, with a box around each marked span."""
    labels: dict[Span, list[Label]] = {}
    for span, label in marks:
        labels.setdefault(span, []).append(label)
    # This is a heap, in which the outer of two spans comes first.
    waiting = sorted((span.start, -span.end, span) for span in labels)
    text, offsets = _spelled(window)

    def between(first: int, last: int) -> list[str | Box]:
        parts: list[str | Box] = []
        done = offsets[first][0]
        while waiting and waiting[0][0] < last:
            start, _, span = heappop(waiting)
            end = min(span.end, last)
            goes_on = end < span.end
            if goes_on:
                heappush(waiting, (end, -span.end, span))
            parts.append(text[done : offsets[start][0]])
            parts.append(Box(labels[span], between(start, end), goes_on))
            done = offsets[end - 1][1]
        return [*parts, text[done : offsets[last - 1][1]]]

    return between(*shown) if window.tokens else []


def _spelled(window: Window) -> tuple[str, list[Characters]]:
    """The window's text and its tokens' places in it: as it was written, where that is known."""
    if window.token_offsets and window.source_text:
        first = window.token_offsets[0][0]
        places = [(start - first, end - first) for start, end in window.token_offsets]
        return window.source_text, places
    starts = accumulate((len(token) + 1 for token in window.tokens), initial=0)
    return " ".join(window.tokens), [(start, end - 1) for start, end in pairwise(starts)]
