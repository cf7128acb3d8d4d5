"""Annotations as a reader finds them, and the one way in which they become windows."""

import unicodedata
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Argument, Characters, Entity, Event, Span, Window


class Mention(NamedTuple):
    """An entity with its type, a trigger with its event's type, or an argument with its role."""

    span: Span  # in characters until the text is tokenized
    label: str
    characters: Characters | None = None

    @property
    def is_empty(self) -> bool:
        """Whether it covers nothing but white space. Text that gave no token is not nothing."""
        has_characters = self.characters and self.characters[0] < self.characters[1]
        return self.span.start == self.span.end and not has_characters

    def shifted(self, first: int) -> "Mention":
        """With its span counted from token `first`."""
        return Mention(
            Span(self.span.start - first, self.span.end - first), self.label, self.characters
        )


RawEvent = list[Mention]  # an event: its trigger, then its arguments


@dataclass
class RawAnnotations:
    """The annotations of a document, or of one window."""

    entities: list[Mention] = field(default_factory=list)
    events: list[RawEvent] = field(default_factory=list)
    unreachable: list[RawEvent] = field(default_factory=list)
    adjustments: Counter[str] = field(default_factory=Counter)

    def mentions(self) -> Iterator[Mention]:
        """In the order of `Window.gold_offsets`."""
        yield from self.entities
        for frame in (*self.events, *self.unreachable):
            yield from frame

    def drop_empty_spans(self) -> None:
        """No agent can give an empty span, which a slipped selection leaves, so none is scored."""
        entities = [entity for entity in self.entities if not entity.is_empty]
        self.adjustments[Adjustment.EMPTY_ENTITY] += len(self.entities) - len(entities)
        self.entities = entities
        self.events = self._without_empty_spans(self.events)

    def _without_empty_spans(self, frames: list[RawEvent]) -> list[RawEvent]:
        kept = []
        for frame in frames:
            if frame[0].is_empty:
                self.adjustments[Adjustment.EMPTY_TRIGGER] += 1
                continue
            kept.append([mention for mention in frame if not mention.is_empty])
            self.adjustments[Adjustment.EMPTY_ARGUMENT] += len(frame) - len(kept[-1])
        return kept

    def window(self, name: str, doc_id: str, tokens: Sequence[str], **details: Any) -> Window:
        """`details` are further fields of `Window`."""
        # TextEE lists some corpora's triggers among the entities, which would give them away.
        triggers = {frame[0][:2] for frame in self.events}
        entities = [entity for entity in self.entities if entity[:2] not in triggers]
        self.adjustments[Adjustment.TRIGGER_ENTITY] += len(self.entities) - len(entities)
        self.entities = entities
        if not details.get("token_offsets") and details.get("source_text") == " ".join(tokens):
            del details["source_text"]
        offsets = tuple(mention.characters for mention in self.mentions())
        return Window(
            name,
            doc_id,
            tuple(tokens),
            tuple(Entity(span, _tidy(label)) for span, label, _ in entities),
            tuple(map(_event, self.events)),
            gold_offsets=offsets if any(offsets) else (),
            unreachable=tuple(map(_event, self.unreachable)),
            adjustments=tuple(
                sorted((str(remark), count) for remark, count in self.adjustments.items() if count)
            ),
            **details,
        )


def _event(frame: RawEvent) -> Event:
    return Event(
        frame[0].span,
        _tidy(frame[0].label),
        tuple(Argument(span, _tidy(role)) for span, role, _ in frame[1:]),
    )


@lru_cache(maxsize=4096)
def _tidy(label: str) -> str:
    """Labels that look the same are the same."""
    return unicodedata.normalize("NFC", label.strip() or label)


class WindowBounds:
    """How a document's tokens fall into windows. `lengths` has each window's sentence lengths."""

    def __init__(self, lengths: Sequence[Sequence[int]]) -> None:
        self._lengths = lengths or [[0]]  # An empty document is still a document.
        self._edges = [0, *accumulate(map(sum, self._lengths))]

    @classmethod
    def even(cls, sentence_lengths: Sequence[int], size: int) -> "WindowBounds":
        return cls([sentence_lengths[i : i + size] for i in range(0, len(sentence_lengths), size)])

    def number(self, span: Span) -> int:
        """The window in which a span starts."""
        return min(bisect_right(self._edges, span.start), len(self._lengths)) - 1

    def holds(self, number: int, span: Span) -> bool:
        return self._edges[number] <= span.start < span.end <= self._edges[number + 1]

    def cut(
        self,
        name: str,
        draft: RawAnnotations,
        tokens: Sequence[str],
        text: str = "",
        offsets: Sequence[Characters] = (),
    ) -> list[Window]:
        """The windows of a document whose spans count tokens. `offsets` place those in `text`."""
        draft.drop_empty_spans()
        windows = []
        for i, part in enumerate(self._share_out(draft)):
            first, last = self._edges[i : i + 2]
            token_offsets = tuple(offsets[first:last])
            source_text = text[offsets[first][0] : offsets[last - 1][1]] if token_offsets else None
            starts = {0, *accumulate(self._lengths[i])} - {last - first}
            windows.append(
                part.window(
                    f"{name}_{i}",
                    name,
                    tokens[first:last],
                    sentence_starts=tuple(sorted(starts)) or (0,),
                    source_text=source_text,
                    token_offsets=token_offsets,
                )
            )
        return windows

    def _share_out(self, draft: RawAnnotations) -> list[RawAnnotations]:
        parts = [RawAnnotations() for _ in self._lengths]
        parts[0].adjustments.update(draft.adjustments)
        for entity in sorted(draft.entities):
            i = self.number(entity.span)
            if self.holds(i, entity.span):
                parts[i].entities.append(entity.shifted(self._edges[i]))
            else:
                parts[i].adjustments[Adjustment.ENTITY_OUTSIDE] += 1
        for trigger, *arguments in sorted(draft.events, key=lambda frame: frame[0].span):
            i = self.number(trigger.span)
            part = parts[i]
            first = self._edges[i]
            if not self.holds(i, trigger.span):
                part.unreachable.append(
                    [mention.shifted(first) for mention in (trigger, *arguments)]
                )
                part.adjustments[Adjustment.TRIGGER_OUTSIDE] += 1
                continue
            near = [trigger.shifted(first)]
            far = [trigger.shifted(first)]
            for argument in arguments:
                (near if self.holds(i, argument.span) else far).append(argument.shifted(first))
            part.events.append(near)
            if len(far) > 1:
                part.unreachable.append(far)
                part.adjustments[Adjustment.ARGUMENT_OUTSIDE] += len(far) - 1
        return parts
