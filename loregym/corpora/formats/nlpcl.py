"""nlpcl-lab's JSON: an array of sentences, offsets in the sentence's tokens, exclusive ends."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import UNTYPED, Syntax, Window
from loregym.corpora.formats.faults import squeezed
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.records import (
    JsonModel,
    JsonRecord,
    LabelText,
    Listed,
    QuotedSpan,
    article_of,
    read_records,
    report_misquote,
)
from loregym.corpora.text.mentions import Mention, RawAnnotations

# CoreNLP respells brackets, quotes and dashes in the words, but not in the quoted texts.
_SPELLINGS = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "&amp;": "&",
    "\u2013": "--",
    "\u2014": "--",
    "\u2026": "...",
}
_RESPELLED = re.compile("|".join(_SPELLINGS))
_ARC = re.compile(r"(?P<relation>.+)/dep=(?P<token>\d+)/gov=(?P<head>-1|\d+)")
_QUOTES = re.compile("[`'\"\u2018\u2019\u201c\u201d]+")


class _NlpclEntity(QuotedSpan):
    type: str | None = Field(None, validation_alias=AliasChoices("entity-type", "entity_type"))


class _NlpclArgument(QuotedSpan):
    role: LabelText


class _NlpclEvent(JsonModel):
    event_type: LabelText = Field(validation_alias=AliasChoices("event_type", "event-type"))
    trigger: QuotedSpan
    arguments: Listed[_NlpclArgument] = ()


class _NlpclSentence(JsonRecord):
    sentence_id: str | None = None
    doc_id: str | None = None
    sentence: str | None = None
    words: list[str] = Field(validation_alias=AliasChoices("words", "tokens"))
    tags: Any = Field(None, validation_alias="pos-tags")
    arcs: Any = Field(None, validation_alias="stanford-colcc")
    entities: Listed[_NlpclEntity] = Field((), validation_alias="golden-entity-mentions")
    events: Listed[_NlpclEvent] = Field(validation_alias="golden-event-mentions")
    relations: Listed[Any] = Field(
        (), validation_alias=AliasChoices("golden-relation-mentions", "event-event-relations")
    )


def read_nlpcl(path: Path, trust: bool = False) -> list[Window]:
    """Read a window for each sentence. One whose ids name no article is a document of its own."""
    numbers = count(1)

    def convert(line: _NlpclSentence) -> Window:
        name = line.sentence_id or f"{path.stem}-{next(numbers)}"
        return _window(line, name, trust)

    return read_records(path, _NlpclSentence, convert)


def _window(line: _NlpclSentence, name: str, trust: bool) -> Window:
    annotations = RawAnnotations()
    widened = set()

    def mention(given: QuotedSpan, label: str) -> Mention:
        # Window refuses a span that is out of range.
        if given.text is not None and 0 <= given.start <= given.end <= len(line.words):
            words = line.words[given.start : given.end]
            found = _spelled("".join(words))
            wanted = _spelled(given.text)
            # The format's own script gives whole words for a mention that ends inside one.
            if found != wanted and _touches_every_word(wanted, found, words):
                widened.add((given.span, wanted))
            elif found != wanted:
                report_misquote(annotations, trust, given.span, label, " ".join(words), given.text)
        return Mention(given.span, label)

    annotations.entities = [mention(entity, entity.type or UNTYPED) for entity in line.entities]
    for event in line.events:
        trigger = mention(event.trigger, event.event_type)
        arguments = [mention(argument, argument.role) for argument in event.arguments]
        annotations.events.append([trigger, *arguments])
    annotations.adjustments[Adjustment.WIDENED] += len(widened)
    annotations.adjustments[Adjustment.RELATION] += len(line.relations)
    annotations.drop_empty_spans()
    doc_id = line.doc_id or article_of(line.sentence_id) or name
    return annotations.window(
        name, doc_id, line.words, source_text=line.sentence, syntax=_syntax(line), split=line.split
    )


def _syntax(line: _NlpclSentence) -> Syntax | None:
    """Return the sentence's syntax, unless it does not fit the words, as after augmenting."""
    tokens = range(len(line.words))
    are_lists = isinstance(line.tags, list) and isinstance(line.arcs, list)
    if not are_lists or not tokens:
        return None
    heads: dict[int, int] = {}
    relations: dict[int, str] = {}
    for arc in line.arcs:
        match = _ARC.fullmatch(str(arc))
        if match:
            token = int(match["token"])
            head = int(match["head"])
            # A token keeps its first arc, and a root is its own head.
            heads.setdefault(token, token if head < 0 else head)
            relations.setdefault(token, match["relation"])
    if heads.keys() != set(tokens):
        return None
    syntax = Syntax(
        tags=tuple(map(str, line.tags)),
        heads=tuple(heads[token] for token in tokens),
        relations=tuple(relations[token] for token in tokens),
    )
    return syntax if syntax.fits(len(tokens)) else None


def _touches_every_word(wanted: str, found: str, words: list[str]) -> bool:
    before = found.find(wanted)
    after = len(found) - len(wanted) - before
    return 0 <= before < len(_spelled(words[0])) and after < len(_spelled(words[-1]))


def _spelled(text: str) -> str:
    """Spell a text so that CoreNLP's words and the quoted texts compare."""
    respelled = _RESPELLED.sub(lambda match: _SPELLINGS[match[0]], squeezed(text))
    return _QUOTES.sub("'", respelled)


NLPCL = Format(
    names=("nlpcl",),
    description="nlpcl-lab (JSON with golden-event-mentions)",
    read=file_by_file(lambda path, options: read_nlpcl(path, options.trust_offsets)),
    options=("trust_offsets",),
    fits=lambda keys: "golden-event-mentions" in keys,
)
