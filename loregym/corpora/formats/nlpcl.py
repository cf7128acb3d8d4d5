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
    Label,
    Listed,
    Quoted,
    article_of,
    mismatch,
    read_records,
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
}
_SPELLINGS |= {"\u2013": "--", "\u2014": "--", "\u2026": "..."}
_RESPELLED = re.compile("|".join(_SPELLINGS))
_ARC = re.compile(r"(.+)/dep=(\d+)/gov=(-1|\d+)")
_QUOTES = re.compile("[`'\"\u2018\u2019\u201c\u201d]+")


class _Entity(Quoted):
    type: str | None = Field(None, validation_alias=AliasChoices("entity-type", "entity_type"))


class _Argument(Quoted):
    role: Label


class _Event(JsonModel):
    event_type: Label = Field(validation_alias=AliasChoices("event_type", "event-type"))
    trigger: Quoted
    arguments: Listed[_Argument] = ()


class _Sentence(JsonModel):
    sentence_id: str | None = None
    doc_id: str | None = None
    sentence: str | None = None
    words: list[str] = Field(validation_alias=AliasChoices("words", "tokens"))
    tags: Any = Field(None, validation_alias="pos-tags")
    arcs: Any = Field(None, validation_alias="stanford-colcc")
    entities: Listed[_Entity] = Field((), validation_alias="golden-entity-mentions")
    events: Listed[_Event] = Field(validation_alias="golden-event-mentions")
    relations: Listed[Any] = Field(
        (), validation_alias=AliasChoices("golden-relation-mentions", "event-event-relations")
    )


def read_nlpcl(path: Path, trust: bool = False) -> list[Window]:
    """A sentence whose ids name no article is a document of its own."""
    names = (f"{path.stem}-{number}" for number in count(1))
    return read_records(
        path, _Sentence, lambda line: _window(line, line.sentence_id or next(names), trust)
    )


def _window(line: _Sentence, name: str, trust: bool) -> Window:
    draft = RawAnnotations()
    widened = set()

    def mention(given: Quoted, label: str) -> Mention:
        # Window refuses a span that is out of range.
        if given.text is not None and 0 <= given.start <= given.end <= len(line.words):
            words = line.words[given.start : given.end]
            found = _spelled("".join(words))
            wanted = _spelled(given.text)
            # The format's own script gives whole words for a mention that ends inside one.
            if found != wanted and _touches_every_word(wanted, found, words):
                widened.add((given.span, wanted))
            elif found != wanted:
                mismatch(draft, trust, given.span, label, " ".join(words), given.text)
        return Mention(given.span, label)

    draft.entities = [mention(entity, entity.type or UNTYPED) for entity in line.entities]
    draft.events = [
        [mention(event.trigger, event.event_type), *(mention(a, a.role) for a in event.arguments)]
        for event in line.events
    ]
    draft.adjustments.update(
        {Adjustment.WIDENED: len(widened), Adjustment.RELATION: len(line.relations)}
    )
    draft.drop_empty_spans()
    doc_id = line.doc_id or article_of(line.sentence_id) or name
    return draft.window(name, doc_id, line.words, source_text=line.sentence, syntax=_syntax(line))


def _syntax(line: _Sentence) -> Syntax | None:
    """None unless it fits the words, which augmenting may change. A token keeps its first arc."""
    count = len(line.words)
    are_lists = isinstance(line.tags, list) and isinstance(line.arcs, list)
    if not are_lists or len(line.tags) != count:
        return None
    matches = (_ARC.fullmatch(str(arc)) for arc in reversed(line.arcs))
    arcs = {int(arc[2]): (int(arc[3]), arc[1]) for arc in matches if arc}  # head and relation
    if not arcs or arcs.keys() != set(range(count)) or max(arcs.values())[0] >= count:
        return None
    heads = tuple(token if arcs[token][0] < 0 else arcs[token][0] for token in range(count))
    return Syntax(
        tuple(map(str, line.tags)), heads, tuple(arcs[token][1] for token in range(count))
    )


def _touches_every_word(wanted: str, found: str, words: list[str]) -> bool:
    before = found.find(wanted)
    after = len(found) - len(wanted) - before
    return 0 <= before < len(_spelled(words[0])) and after < len(_spelled(words[-1]))


def _spelled(text: str) -> str:
    return _QUOTES.sub("'", _RESPELLED.sub(lambda found: _SPELLINGS[found[0]], squeezed(text)))


NLPCL = Format(
    names=("nlpcl",),
    description="nlpcl-lab (JSON with golden-event-mentions)",
    read=file_by_file(lambda path, options: read_nlpcl(path, options.trust_offsets)),
    options=("trust_offsets",),
    fits=lambda keys: "golden-event-mentions" in keys,
)
