"""TextEE's and OneIE's JSON Lines: one window a line, token offsets, exclusive ends."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, StrictInt

from loregym.corpora.annotations import UNTYPED, Argument, Entity, Event, Span, Window
from loregym.corpora.records import read_lines
from loregym.errors import LoregymError
from loregym.storage import atomic


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Mention(_Record):
    start: StrictInt
    end: StrictInt
    text: str | None = None


class _Entity(_Mention):
    id: str | None = None
    entity_type: str | None = None


class _Argument(_Record):
    role: str
    entity_id: str | None = None
    start: StrictInt | None = None
    end: StrictInt | None = None
    text: str | None = None


class _Event(_Record):
    event_type: str
    trigger: _Mention
    arguments: list[_Argument] = []


class _Line(_Record):
    doc_id: str | None = None
    wnd_id: str | None = None
    sent_id: str | None = None
    tokens: list[str] | None = None
    sentence_starts: list[StrictInt] = []
    entity_mentions: list[_Entity] = []
    event_mentions: list[_Event]


def read_textee(path: Path, gold: Sequence[Window] | None = None) -> list[Window]:
    """The windows of a file. With `gold`, the file holds predictions for those windows and needs no tokens."""
    known = None if gold is None else {window.id: window for window in gold}
    seen: Counter[str] = Counter()

    def convert(line: _Line) -> Window:
        own_id = line.wnd_id or line.sent_id
        name = own_id or line.doc_id
        if name is None:
            raise LoregymError("no wnd_id, sent_id or doc_id")
        seen[name] += 1
        if seen[name] > 1:
            if own_id:
                raise LoregymError(f"window {name!r} occurs twice")
            name = f"{name}#{seen[name]}"
        return _window(line, name, _tokens(line, name, known))

    return read_lines(path, _Line, convert)


def _tokens(line: _Line, name: str, gold: Mapping[str, Window] | None) -> tuple[str, ...]:
    if gold is None:
        if line.tokens is None:
            raise LoregymError(f"window {name!r} has no tokens")
        return tuple(line.tokens)
    if name not in gold:
        raise LoregymError(f"window {name!r} is not in the gold data")
    if line.tokens is not None and tuple(line.tokens) != gold[name].tokens:
        raise LoregymError(
            f"window {name!r} has other tokens than in the gold data, so its spans do not compare"
        )
    return gold[name].tokens


def _window(line: _Line, name: str, tokens: tuple[str, ...]) -> Window:
    by_id = {entity.id: entity for entity in line.entity_mentions if entity.id is not None}
    quoted: list[tuple[Span, str | None]] = []

    def span(mention: _Mention | _Argument) -> Span:
        if mention.start is not None and mention.end is not None:
            quoted.append((Span(mention.start, mention.end), mention.text))
            return Span(mention.start, mention.end)
        entity_id = getattr(mention, "entity_id", None)
        if entity_id not in by_id:
            raise LoregymError(
                f"window {name!r}: an argument has no offsets, and no entity has its id {entity_id!r}"
            )
        return span(by_id[entity_id])

    events = tuple(
        Event(
            span(event.trigger), event.event_type, tuple(Argument(span(a), a.role) for a in event.arguments)
        )
        for event in line.event_mentions
    )
    entities = tuple(Entity(span(entity), entity.entity_type or UNTYPED) for entity in line.entity_mentions)
    starts = sorted({0, *(start for start in line.sentence_starts if 0 < start < len(tokens))})
    window = Window(name, line.doc_id or name, tokens, entities, events, tuple(starts))
    for place, text in quoted:
        if text is not None and "".join(text.split()) != "".join(window.text(place).split()):
            raise LoregymError(
                f"window {name!r}: the span [{place.start}, {place.end}) is {window.text(place)!r}, not {text!r}"
            )
    # TextEE lists the triggers of some corpora among the entities, which would give them away.
    triggers = {Entity(event.trigger, event.type) for event in events}
    return replace(window, entities=tuple(entity for entity in entities if entity not in triggers))


def to_textee(window: Window) -> dict[str, Any]:
    """A window as a line of TextEE."""

    def mention(span: Span) -> dict[str, Any]:
        return {"text": window.text(span), "start": span.start, "end": span.end}

    ids = [f"{window.id}_Ent{i}" for i in range(len(window.entities))]
    links = {entity.span: {"entity_id": id_} for entity, id_ in zip(window.entities, ids, strict=True)}
    return {
        "doc_id": window.doc_id,
        "wnd_id": window.id,
        "text": " ".join(window.tokens),
        "tokens": list(window.tokens),
        "sentence_starts": list(window.sentence_starts),
        "entity_mentions": [
            {"id": id_, "entity_type": entity.type, **mention(entity.span)}
            for entity, id_ in zip(window.entities, ids, strict=True)
        ],
        "event_mentions": [
            {
                "id": f"{window.id}_Evt{i}",
                "event_type": event.type,
                "trigger": mention(event.trigger),
                "arguments": [
                    {**links.get(argument.span, {}), "role": argument.role, **mention(argument.span)}
                    for argument in event.arguments
                ],
            }
            for i, event in enumerate(window.events)
        ],
    }


def write_textee(path: Path, windows: Iterable[Window]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(to_textee(window), ensure_ascii=False) + "\n" for window in windows)
