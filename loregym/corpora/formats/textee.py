"""TextEE's and OneIE's JSON Lines: one window a line, token offsets, exclusive ends."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import UNTYPED, Characters, Event, Span, Syntax, Window
from loregym.corpora.formats.faults import squeezed
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.records import (
    JsonModel,
    Label,
    Listed,
    Quoted,
    article_of,
    gold_tokens,
    mismatch,
    read_records,
)
from loregym.corpora.text.mentions import Mention, RawAnnotations, RawEvent
from loregym.errors import LoregymError
from loregym.storage import atomic

# JSON allows these inside a string, but many tools would end the line there.
_SEPARATORS = re.compile("[\x85\u2028\u2029]")


class _Placed(JsonModel):
    char_start: int | None = None
    char_end: int | None = None

    @property
    def characters(self) -> Characters | None:
        return (
            None
            if self.char_start is None or self.char_end is None
            else (self.char_start, self.char_end)
        )


class _Mention(Quoted, _Placed):
    id: str | None = None
    entity_type: str | None = None


class _Argument(_Placed):
    role: Label
    entity_id: str | None = None
    start: int | None = None
    end: int | None = None
    text: str | None = None


class _Event(JsonModel):
    event_type: Label
    trigger: _Mention
    arguments: Listed[_Argument] = ()


class _Kept(JsonModel):
    """What `corpus convert` adds to a line, so that reading it back changes nothing."""

    split: Literal["train", "dev", "test"] | None = None
    unreachable: Listed[_Event] = ()
    remarks: dict[str, PositiveInt] = Field(default_factory=dict)
    syntax: Syntax | None = None


class _Line(JsonModel):
    doc_id: str | None = None
    wnd_id: str | None = None
    sent_id: str | None = None
    tokens: list[str] | None = None
    text: Any = None
    sentence: Any = None
    sentences: Any = None
    sentence_starts: Listed[int] = ()
    token_offsets: Listed[tuple[int, int]] = ()
    entity_mentions: Listed[_Mention] = ()
    relation_mentions: Listed[Any] = ()
    event_mentions: Listed[_Event]
    loregym: _Kept | None = None


def read_textee(
    path: Path, gold: Sequence[Window] | None = None, trust: bool = False
) -> list[Window]:
    """The windows of a file. With `gold`, it holds predictions for those, and needs no tokens."""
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
                raise LoregymError("this window occurs twice")
            name = f"{name}#{seen[name]}"
        tokens = line.tokens if known is None else gold_tokens(known, name, line.tokens)
        if tokens is None:
            raise LoregymError("this window has no tokens")
        draft = _draft(line, tokens, trust)
        if known is None:  # An empty prediction is refused, as to drop it would raise precision.
            draft.drop_empty_spans()
        return _window(line, name, tokens, draft)

    return read_records(path, _Line, convert)


def _draft(line: _Line, tokens: Sequence[str], trust: bool) -> RawAnnotations:
    by_id = {entity.id: entity for entity in line.entity_mentions if entity.id is not None}
    draft = RawAnnotations()
    draft.adjustments[Adjustment.RELATION] += len(line.relation_mentions)

    def mention(given: _Mention | _Argument, label: str) -> Mention:
        entity_id = given.entity_id if isinstance(given, _Argument) else None
        if given.start is None or given.end is None:
            if entity_id not in by_id:
                raise LoregymError(
                    f"a {label} argument has no offsets, and no entity has its id {entity_id!r}"
                )
            return mention(by_id[entity_id], label)
        if entity_id is not None and entity_id not in by_id:
            draft.adjustments[Adjustment.UNLISTED_ENTITY] += 1
        span = Span(given.start, given.end)
        is_within = 0 <= span.start <= span.end <= len(tokens)  # Window refuses any other span.
        if given.text is not None and is_within:
            found = " ".join(tokens[span.start : span.end])
            if found != given.text and squeezed(found) != squeezed(given.text):
                owner = getattr(given, "id", None) or entity_id or label
                mismatch(draft, trust, span, owner, found, given.text)
        return Mention(span, label, given.characters)

    def frame(event: _Event) -> RawEvent:
        return [
            mention(event.trigger, event.event_type),
            *(mention(a, a.role) for a in event.arguments),
        ]

    draft.entities = [
        mention(entity, entity.entity_type or UNTYPED) for entity in line.entity_mentions
    ]
    draft.events = list(map(frame, line.event_mentions))
    if line.loregym:
        draft.unreachable = list(map(frame, line.loregym.unreachable))
        draft.adjustments.update(line.loregym.remarks)
    return draft


def _window(line: _Line, name: str, tokens: Sequence[str], draft: RawAnnotations) -> Window:
    if line.token_offsets and len(line.token_offsets) != len(tokens):
        raise LoregymError(f"{len(line.token_offsets)} token_offsets for {len(tokens)} tokens")
    starts = line.sentence_starts or _wikievents_starts(line.sentences)
    return draft.window(
        name,
        line.doc_id or article_of(name) or name,
        tokens,
        sentence_starts=tuple(sorted({0, *(start for start in starts if 0 < start < len(tokens))})),
        source_text=next(
            (text for text in (line.text, line.sentence) if isinstance(text, str)), None
        ),
        token_offsets=line.token_offsets,
        split=line.loregym and line.loregym.split,
        syntax=line.loregym and line.loregym.syntax,
    )


def _wikievents_starts(sentences: Any) -> list[int]:
    """WikiEvents has a document a line, and gives each sentence as its tokens and its text."""
    lengths = []
    for sentence in sentences if isinstance(sentences, list) else ():
        match sentence:
            case [list(tokens), str()]:
                lengths.append(len(tokens))
    return list(accumulate(lengths))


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
            "remarks": dict(window.adjustments),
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


TEXTEE = Format(
    names=("textee", "oneie"),
    description="TextEE and OneIE (JSON with event_mentions)",
    read=file_by_file(lambda path, options: read_textee(path, trust=options.trust_offsets)),
    options=("trust_offsets",),
    fits=lambda keys: "event_mentions" in keys,
)
