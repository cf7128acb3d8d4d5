"""Annotations as a reader finds them, before they are checked and become a window."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import (
    Argument,
    Characters,
    Entity,
    Event,
    EventArgument,
    Span,
    Window,
)
from loregym.corpora.nesting import inner_first


class Mention(NamedTuple):
    """A mention is a labelled span: an entity, a trigger, or an argument with its role."""

    span: Span  # in characters until the text is tokenized
    label: str
    characters: Characters | None = None
    # Where events nest, a trigger has its event's id, and so has an argument that is that event.
    event_id: str = ""

    @property
    def is_empty(self) -> bool:
        """This is true if it covers only white space. Text that gave no token is not empty."""
        has_characters = self.characters and self.characters[0] < self.characters[1]
        return self.span.start == self.span.end and not has_characters

    def shifted(self, first: int) -> "Mention":
        """Return the mention with its span counted from the token `first`."""
        span = Span(self.span.start - first, self.span.end - first)
        return Mention(span, self.label, self.characters, self.event_id)


RawEvent = list[Mention]  # an event: its trigger, then its arguments


@dataclass
class RawAnnotations:
    """These are the annotations of a document or of one window, while a reader collects them.

    Attributes:
        entities: The entities.
        events: The events, each as its trigger followed by its arguments.
        unreachable: Events with a span outside the window.
        adjustments: How often the reader dropped or changed something, by `Adjustment`.
        nested: Whether the events are whole, as in `Window`.
        answer_entities: The entities that are never given to an agent.
    """

    entities: list[Mention] = field(default_factory=list)
    events: list[RawEvent] = field(default_factory=list)
    unreachable: list[RawEvent] = field(default_factory=list)
    adjustments: Counter[str] = field(default_factory=Counter)
    nested: bool = False
    answer_entities: list[Mention] = field(default_factory=list)

    def mentions(self) -> Iterator[Mention]:
        """Yield all mentions, in the order of `Window.gold_offsets`."""
        yield from self.entities
        for event in (*self.events, *self.unreachable):
            yield from event
        yield from self.answer_entities

    def drop_empty_spans(self) -> None:
        """Drop the empty spans that a slipped selection leaves, since no agent can give one."""
        entities = [entity for entity in self.entities if not entity.is_empty]
        self.adjustments[Adjustment.EMPTY_ENTITY] += len(self.entities) - len(entities)
        self.entities = entities
        self.answer_entities = [entity for entity in self.answer_entities if not entity.is_empty]
        self.events = self._without_empty_spans(self.events)

    def _without_empty_spans(self, events: list[RawEvent]) -> list[RawEvent]:
        kept = []
        for event in events:
            if event[0].is_empty:
                self.adjustments[Adjustment.EMPTY_TRIGGER] += 1
                continue
            kept.append([mention for mention in event if not mention.is_empty])
            self.adjustments[Adjustment.EMPTY_ARGUMENT] += len(event) - len(kept[-1])
        return kept

    def window(self, name: str, doc_id: str, tokens: Sequence[str], **details: Any) -> Window:
        """Make the window that has these annotations. `details` are further fields of `Window`."""
        self._drop_trigger_entities()
        # The text is kept only where the tokens alone do not give it.
        if not details.get("token_offsets") and details.get("source_text") == " ".join(tokens):
            del details["source_text"]
        offsets = tuple(mention.characters for mention in self.mentions())
        counts = [(str(kind), count) for kind, count in self.adjustments.items() if count]
        return Window(
            name,
            doc_id,
            tuple(tokens),
            entities=tuple(map(_entity, self.entities)),
            events=_nested_events(self.events) if self.nested else tuple(map(_event, self.events)),
            gold_offsets=offsets if any(offsets) else (),
            unreachable=tuple(map(_event, self.unreachable)),
            adjustments=tuple(sorted(counts)),
            nested=self.nested,
            answer_entities=tuple(map(_entity, self.answer_entities)),
            **details,
        )

    def _drop_trigger_entities(self) -> None:
        """TextEE lists some corpora's triggers among the entities, which would give them away."""
        triggers = {(event[0].span, event[0].label) for event in self.events}
        kept = [entity for entity in self.entities if (entity.span, entity.label) not in triggers]
        self.adjustments[Adjustment.TRIGGER_ENTITY] += len(self.entities) - len(kept)
        self.entities = kept


def _entity(mention: Mention) -> Entity:
    return Entity(mention.span, tidy_label(mention.label))


def _event(mentions: RawEvent) -> Event:
    trigger = mentions[0]
    arguments = tuple(Argument(span, tidy_label(role)) for span, role, _, _ in mentions[1:])
    return Event(trigger.span, tidy_label(trigger.label), arguments)


def _nested_events(raw_events: Sequence[RawEvent]) -> tuple[Event, ...]:
    """Make each event after those that are its arguments, and return all in the order given."""
    by_id = {event[0].event_id: event for event in raw_events}
    inner = {
        name: [argument.event_id for argument in event[1:] if argument.event_id]
        for name, event in by_id.items()
    }
    events: dict[str, Event] = {}
    # Equal events are one object, which compares at once however deep it is.
    distinct: dict[Event, Event] = {}
    for name in inner_first(inner):
        flat = _event(by_id[name])
        arguments = tuple(
            EventArgument(events[mention.event_id], argument.role) if mention.event_id else argument
            for mention, argument in zip(by_id[name][1:], flat.arguments, strict=True)
        )
        event = flat._replace(arguments=arguments)
        events[name] = distinct.setdefault(event, event)
    return tuple(events[name] for name in by_id)


@lru_cache(maxsize=4096)
def tidy_label(label: str) -> str:
    """Return the one spelling of all labels that look like this one."""
    return unicodedata.normalize("NFC", label.strip() or label)
