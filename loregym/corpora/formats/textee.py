"""TextEE's and OneIE's JSON Lines: one window a line, token offsets, exclusive ends."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import UNTYPED, Argument, Characters, Event, Span, Syntax, Window
from loregym.corpora.formats.faults import quote, squeezed
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.records import (
    JsonModel,
    JsonRecord,
    LabelText,
    Listed,
    QuotedSpan,
    article_of,
    gold_tokens,
    read_records,
    report_misquote,
)
from loregym.corpora.options import Options
from loregym.corpora.text.mentions import Mention, RawAnnotations, RawEvent
from loregym.errors import LoregymError
from loregym.storage import FilePath, atomic

# JSON allows these inside a string, but many tools would end the line there.
_SEPARATORS = re.compile("[\x85\u2028\u2029]")


class _CharacterOffsets(JsonModel):
    char_start: int | None = None
    char_end: int | None = None

    @property
    def characters(self) -> Characters | None:
        if self.char_start is None or self.char_end is None:
            return None
        return self.char_start, self.char_end


class _TexteeMention(QuotedSpan, _CharacterOffsets):
    id: str | None = None
    entity_type: str | None = None


class _TexteeArgument(_CharacterOffsets):
    role: LabelText
    entity_id: str | None = None
    event_id: Any = None  # where events nest, the id of the event that is the argument
    start: int | None = None
    end: int | None = None
    text: str | None = None


class _TexteeEvent(JsonModel):
    id: Any = None
    event_type: LabelText
    trigger: _TexteeMention
    arguments: Listed[_TexteeArgument] = ()


class _LoregymFields(JsonModel):
    """What `corpus convert` adds to a line, so that reading it back changes nothing."""

    split: Literal["train", "dev", "test"] | None = None
    unreachable: Listed[_TexteeEvent] = ()
    remarks: dict[str, PositiveInt] = Field(default_factory=dict)
    syntax: Syntax | None = None
    nested: bool = False
    answer_entities: Listed[_TexteeMention] = ()


class _TexteeLine(JsonRecord):
    doc_id: str | None = None
    wnd_id: str | None = None
    sent_id: str | None = None
    tokens: list[str] | None = None
    text: Any = None
    sentence: Any = None
    sentences: Any = None
    sentence_starts: Listed[int] = ()
    token_offsets: Listed[tuple[int, int]] = ()
    entity_mentions: Listed[_TexteeMention] = ()
    relation_mentions: Listed[Any] = ()
    event_mentions: Listed[_TexteeEvent]
    loregym: _LoregymFields | None = None


def read_textee(
    path: Path, gold: Sequence[Window] | None = None, trust: bool = False, nested: bool = False
) -> list[Window]:
    """Read a file of TextEE's or OneIE's JSON Lines as windows.

    Args:
        path: The file.
        gold: If the file holds predictions, the windows that they are for. Its lines then need no
            tokens.
        trust: Whether to keep a span that differs from its quoted text, and not refuse the file.
        nested: Whether an argument's `event_id` makes it that event. It does in any line that
            loregym wrote as nested, and predictions are read as their gold was.
    """
    known = None if gold is None else {window.id: window for window in gold}
    seen: Counter[str] = Counter()

    def convert(line: _TexteeLine) -> Window:
        window_id = line.wnd_id or line.sent_id
        name = window_id or line.doc_id
        if name is None:
            raise LoregymError("no wnd_id, sent_id or doc_id")
        seen[name] += 1
        if seen[name] > 1:
            if window_id:
                raise LoregymError("this window occurs twice")
            name = f"{name}#{seen[name]}"
        tokens = line.tokens if known is None else gold_tokens(known, name, line.tokens)
        if tokens is None:
            raise LoregymError("this window has no tokens")
        is_nested = (nested or _says_nested(line)) if known is None else known[name].nested
        annotations = _annotations(line, tokens, trust, is_nested)
        # An empty prediction is refused, since to drop it would raise the precision.
        if known is None:
            annotations.drop_empty_spans()
        return _window(line, name, tokens, annotations)

    return read_records(path, _TexteeLine, convert)


def _says_nested(line: _TexteeLine) -> bool:
    return line.loregym is not None and line.loregym.nested


def _annotations(
    line: _TexteeLine, tokens: Sequence[str], trust: bool, nested: bool
) -> RawAnnotations:
    by_id = {entity.id: entity for entity in line.entity_mentions if entity.id is not None}
    annotations = RawAnnotations(nested=nested)
    annotations.adjustments[Adjustment.RELATION] += len(line.relation_mentions)

    def mention(given: _TexteeMention | _TexteeArgument, label: str) -> Mention:
        entity_id = given.entity_id if isinstance(given, _TexteeArgument) else None
        if given.start is None or given.end is None:
            if entity_id not in by_id:
                raise LoregymError(
                    f"a {label} argument has no offsets, and no entity has its id {entity_id!r}"
                )
            return mention(by_id[entity_id], label)
        if entity_id is not None and entity_id not in by_id:
            annotations.adjustments[Adjustment.UNLISTED_ENTITY] += 1
        span = Span(given.start, given.end)
        # Window refuses a span that is out of range.
        is_within = 0 <= span.start <= span.end <= len(tokens)
        if given.text is not None and is_within:
            found = " ".join(tokens[span.start : span.end])
            if found != given.text and squeezed(found) != squeezed(given.text):
                owner = getattr(given, "id", None) or entity_id or label
                report_misquote(annotations, trust, span, owner, found, given.text)
        return Mention(span, label, given.characters)

    def raw_event(event: _TexteeEvent) -> RawEvent:
        trigger = mention(event.trigger, event.event_type)
        return [trigger, *(mention(argument, argument.role) for argument in event.arguments)]

    def entities(given: Sequence[_TexteeMention]) -> list[Mention]:
        return [mention(entity, entity.entity_type or UNTYPED) for entity in given]

    annotations.entities = entities(line.entity_mentions)
    if nested or _says_nested(line):
        annotations.events = _linked_events(line.event_mentions, mention, nested)
    else:
        annotations.events = list(map(raw_event, line.event_mentions))
    if line.loregym:
        annotations.answer_entities = entities(line.loregym.answer_entities)
        annotations.unreachable = list(map(raw_event, line.loregym.unreachable))
        annotations.adjustments.update(line.loregym.remarks)
    return annotations


def _linked_events(
    events: Sequence[_TexteeEvent], mention: Callable[[Any, str], Mention], nested: bool
) -> list[RawEvent]:
    """Read events whose arguments may name others. Without `nested`, such arguments are lost."""
    triggers: dict[str, Mention] = {}
    for number, event in enumerate(events, 1):
        name = f"number {number}" if event.id in (None, "") else str(event.id)
        if name in triggers:
            raise LoregymError(f"two events have the id {quote(name)}")
        triggers[name] = mention(event.trigger, event.event_type)._replace(event_id=name)

    raw_events = []
    for trigger, event in zip(triggers.values(), events, strict=True):
        mentions = [trigger]
        for argument in event.arguments:
            if argument.event_id is None:
                mentions.append(mention(argument, argument.role))
            elif str(argument.event_id) not in triggers:
                raise LoregymError(
                    f"a {argument.role} argument is the event {quote(argument.event_id)}, and no "
                    "event of this window has that id"
                )
            elif nested:
                mentions.append(triggers[str(argument.event_id)]._replace(label=argument.role))
        raw_events.append(mentions)
    return raw_events


def _window(
    line: _TexteeLine, name: str, tokens: Sequence[str], annotations: RawAnnotations
) -> Window:
    if line.token_offsets and len(line.token_offsets) != len(tokens):
        raise LoregymError(f"{len(line.token_offsets)} token_offsets for {len(tokens)} tokens")
    starts = line.sentence_starts or _wikievents_starts(line.sentences)
    inner_starts = {start for start in starts if 0 < start < len(tokens)}
    texts = [text for text in (line.text, line.sentence) if isinstance(text, str)]
    return annotations.window(
        name,
        line.doc_id or article_of(name) or name,
        tokens,
        sentence_starts=(0, *sorted(inner_starts)),
        source_text=texts[0] if texts else None,
        token_offsets=line.token_offsets,
        split=(line.loregym and line.loregym.split) or line.split,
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
    """Return a window as the fields of one line of TextEE.

    Without `gold`, its entities and events are taken for predictions: their character offsets are
    those of their tokens, and nothing else of the gold annotation is written.
    """
    # `mention` takes these one by one, so spans must be written in the order of `gold_offsets`.
    gold_offsets = iter(window.gold_offsets if gold else ())
    entities = {f"{window.id}_Ent{i}": entity for i, entity in enumerate(window.entities)}
    links = {entity.span: {"entity_id": name} for name, entity in entities.items()}
    events = {f"{window.id}_Evt{i}": event for i, event in enumerate(window.events)}
    event_ids = {event: name for name, event in events.items()} if window.nested else {}

    def mention(span: Span) -> dict[str, Any]:
        fields: dict[str, Any] = {"start": span.start, "end": span.end}
        characters = next(gold_offsets, None)
        if window.holds(span):
            fields = {"text": window.text(span), **fields}
            characters = characters or window.characters(span)
        if characters:
            fields["char_start"], fields["char_end"] = characters
        return fields

    def link(argument: Argument) -> dict[str, str]:
        if argument.event:
            return {"event_id": event_ids[argument.event]}
        return links.get(argument.span, {})

    def event_mention(event: Event) -> dict[str, Any]:
        return {
            "event_type": event.type,
            "trigger": mention(event.trigger),
            "arguments": [
                {**link(argument), "role": argument.role, **mention(argument.span)}
                for argument in event.arguments
            ],
        }

    line: dict[str, Any] = {
        "doc_id": window.doc_id,
        "wnd_id": window.id,
        "text": " ".join(window.tokens) if window.source_text is None else window.source_text,
        "tokens": list(window.tokens),
        "sentence_starts": list(window.sentence_starts),
        "entity_mentions": [
            {"id": name, "entity_type": entity.type, **mention(entity.span)}
            for name, entity in entities.items()
        ],
        "event_mentions": [{"id": name, **event_mention(event)} for name, event in events.items()],
    }
    if window.token_offsets:
        line["token_offsets"] = list(map(list, window.token_offsets))
    if gold:
        kept = {
            "split": window.split,
            "unreachable": list(map(event_mention, window.unreachable)),
            "remarks": dict(window.adjustments),
            "syntax": window.syntax and window.syntax._asdict(),
            "answer_entities": [
                {"entity_type": entity.type, **mention(entity.span)}
                for entity in window.answer_entities
            ],
        }
        line["loregym"] = {key: value for key, value in kept.items() if value}
    if window.nested:
        line.setdefault("loregym", {})["nested"] = True
    return line


def json_line(fields: dict[str, Any]) -> str:
    """Return the fields as one line of JSON, with its line end."""
    line = json.dumps(fields, ensure_ascii=False)
    return _SEPARATORS.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def write_textee(path: FilePath, windows: Iterable[Window], gold: bool = False) -> None:
    """Write windows as TextEE's JSON Lines.

    Args:
        path: The file to write. It is replaced whole or not at all.
        windows: The windows.
        gold: Whether they are a corpus, which then reads back unchanged, and not predictions.
    """
    with (
        atomic(Path(path)) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file,
    ):
        for window in windows:
            file.write(json_line(to_textee(window, gold)))


def _read_corpus_file(path: Path, options: Options) -> list[Window]:
    return read_textee(path, trust=options.trust_offsets, nested=options.nested)


TEXTEE = Format(
    names=("textee", "oneie"),
    description="TextEE and OneIE (JSON with event_mentions)",
    read=file_by_file(_read_corpus_file),
    options=("trust_offsets", "nested"),
    fits=lambda keys: "event_mentions" in keys,
)
