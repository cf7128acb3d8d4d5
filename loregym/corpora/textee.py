"""Writing windows as TextEE's JSON Lines."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from loregym.corpora.annotations import Event, Span, Window
from loregym.storage import atomic

# JSON allows these inside a string, but many tools would end the line there.
_SEPARATORS = re.compile("[\x85\u2028\u2029]")


def to_textee(window: Window, gold: bool = False) -> dict[str, Any]:
    """A window as a line of TextEE.

    Without `gold`, its entities and events are taken for predictions: their character offsets are
    those of their tokens, and nothing else of the gold annotation is written.
    """
    gold_offsets = iter(window.gold_offsets if gold else ())
    ids = [f"{window.id}_Ent{i}" for i in range(len(window.entities))]
    links = {
        entity.span: {"entity_id": id_} for entity, id_ in zip(window.entities, ids, strict=True)
    }

    def mention(span: Span) -> dict[str, Any]:
        fields: dict[str, Any] = {"start": span.start, "end": span.end}
        characters = next(gold_offsets, None)
        if window.holds(span):
            fields = {"text": window.text(span), **fields}
            characters = characters or window.characters(span)
        if characters:
            fields["char_start"], fields["char_end"] = characters
        return fields

    def event_mention(event: Event) -> dict[str, Any]:
        return {
            "event_type": event.type,
            "trigger": mention(event.trigger),
            "arguments": [
                {**links.get(span, {}), "role": role, **mention(span)}
                for span, role in event.arguments
            ],
        }

    line = {
        "doc_id": window.doc_id,
        "wnd_id": window.id,
        "text": " ".join(window.tokens) if window.source_text is None else window.source_text,
        "tokens": list(window.tokens),
        "sentence_starts": list(window.sentence_starts),
        "entity_mentions": [
            {"id": id_, "entity_type": entity.type, **mention(entity.span)}
            for entity, id_ in zip(window.entities, ids, strict=True)
        ],
        "event_mentions": [
            {"id": f"{window.id}_Evt{i}", **event_mention(event)}
            for i, event in enumerate(window.events)
        ],
    }
    if window.token_offsets:
        line["token_offsets"] = list(map(list, window.token_offsets))
    if gold:
        kept = {
            "split": window.split,
            "unreachable": list(map(event_mention, window.unreachable)),
            "remarks": dict(window.remarks),
            "syntax": window.syntax and window.syntax._asdict(),
        }
        return line | {"loregym": {key: value for key, value in kept.items() if value}}
    return line


def json_line(fields: dict[str, Any]) -> str:
    line = json.dumps(fields, ensure_ascii=False)
    return _SEPARATORS.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def write_textee(path: Path, windows: Iterable[Window], gold: bool = False) -> None:
    """Write predictions, or with `gold` a corpus that reads back unchanged. See `to_textee`."""
    with (
        atomic(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        for window in windows:
            file.write(json_line(to_textee(window, gold)))
