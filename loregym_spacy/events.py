"""Events on a `Doc`: how they are stored there, and read back on spaCy's tokens.

They are plain data in the `attrs` of a span group, which spaCy saves with every `Doc`. A `DocBin`
would leave out `user_data`, where extension attributes are usually kept.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup

DEFAULT_KEY = "events"

_STORED = "loregym"  # the name in the group's `attrs`

Fields = dict[str, Any]  # of an event or a span, as `loregym.extract` gives them


@dataclass(frozen=True)
class DocMention:
    """A mention is the words of a trigger or an argument.

    Attributes:
        span: All of spaCy's tokens that it touches, labelled with the event's type or the role.
        text: Its exact characters, which may begin or end inside a token.
        start_char: Where those start in `doc.text`.
        end_char: Where they end.
        confidence: How sure the agent is of it, from 0 to 1.
    """

    span: Span
    text: str
    start_char: int
    end_char: int
    confidence: float


@dataclass(frozen=True)
class DocArgument(DocMention):
    """An argument fills one role. If it is another `event`, its words are that event's trigger."""

    role: str
    event: "DocEvent | None" = field(repr=False)


@dataclass(frozen=True)
class DocEvent:
    """An event has a type, a trigger and arguments. Its confidence covers the first two."""

    type: str
    trigger: DocMention
    arguments: list[DocArgument]
    confidence: float


def store_events(doc: Doc, key: str, events: list[Fields]) -> None:
    """Keep the events in `doc.spans[key]`, whose spans are their triggers and arguments."""
    spans = {(span.start, span.end, span.label_): span for span in _spans(doc, events)}
    in_order = [spans[place] for place in sorted(spans)]
    doc.spans[key] = SpanGroup(doc, name=key, attrs={_STORED: events}, spans=in_order)


def read_events(doc: Doc, key: str = DEFAULT_KEY) -> list[DocEvent] | None:
    """Return what `doc._.events` gives, with no need for the component or its run.

    Args:
        doc: A document, which may have been saved and loaded since.
        key: The setting `key` of the component that found the events.

    Returns:
        The events, or None if the component has not seen this document.
    """
    if key not in doc.spans or _STORED not in doc.spans[key].attrs:
        return None
    stored = doc.spans[key].attrs[_STORED]
    events = {fields["id"]: _without_arguments(doc, fields) for fields in stored}
    # An argument may be any other event, so all are made first.
    for fields in stored:
        for argument in fields["arguments"]:
            role = argument["role"]
            mention = _mention(doc, argument, role)
            inner = events.get(argument.get("event_id"))
            events[fields["id"]].arguments.append(DocArgument(**mention, role=role, event=inner))
    return list(events.values())


def _without_arguments(doc: Doc, fields: Fields) -> DocEvent:
    trigger = DocMention(**_mention(doc, fields["trigger"], fields["event_type"]))
    return DocEvent(fields["event_type"], trigger, [], fields["confidence"])


def _mention(doc: Doc, fields: Fields, label: str) -> dict[str, Any]:
    """Return the attributes of a `DocMention`."""
    return {
        "span": _span(doc, fields, label),
        "text": fields["text"],
        "start_char": fields["char_start"],
        "end_char": fields["char_end"],
        "confidence": fields["confidence"],
    }


def _spans(doc: Doc, events: Iterable[Fields]) -> Iterator[Span]:
    for event in events:
        yield _span(doc, event["trigger"], event["event_type"])
        for argument in event["arguments"]:
            yield _span(doc, argument, argument["role"])


def _span(doc: Doc, fields: Fields, label: str) -> Span:
    span = doc.char_span(fields["char_start"], fields["char_end"], label, alignment_mode="expand")
    assert span is not None  # Only characters outside the text have no tokens.
    return span
