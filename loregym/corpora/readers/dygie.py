"""DyGIE++'s JSON Lines: a document a line, offsets in the document's tokens, inclusive ends.

EEQA's variant, which PHEE uses, has one sentence a line, and `s_start` for its first token's offset.
"""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

from loregym.corpora.annotations import Span, Window
from loregym.corpora.drafts import Draft, Layout, Mention
from loregym.corpora.readers.faults import quote
from loregym.corpora.readers.records import Listed, Record, read_records
from loregym.corpora.remarks import Remark
from loregym.errors import LoregymError


class _Document(Record):
    doc_key: str | None = None
    sentences: list[list[str]]
    # Each of these three has a list for each sentence.
    ner: Listed[list[Any]] = ()
    events: Listed[list[list[Any]]] = ()
    relations: Listed[list[Any]] = ()
    clusters: Listed[Any] = ()


class _Sentence(Record):
    id: str | None = None
    doc_key: str | None = None
    sentence: list[str]
    s_start: int = 0
    ner: Listed[Any] = ()
    event: Listed[list[Any]]
    relation: Listed[Any] = ()


def read_dygie(path: Path, sentences: int = 1) -> list[Window]:
    numbers = count(1)

    def convert(line: _Document) -> list[Window]:
        for key, lists in (("ner", line.ner), ("events", line.events)):
            if lists and len(lists) != len(line.sentences):
                raise LoregymError(
                    f"{key} has {len(lists)} lists for {len(line.sentences)} sentences"
                )
        tokens = [token for sentence in line.sentences for token in sentence]
        entities, events = (
            (e for own in line.ner for e in own),
            (e for own in line.events for e in own),
        )
        draft = _draft(list(entities), list(events), Span(0, len(tokens)))
        draft.remarks[Remark.RELATION] += sum(map(len, line.relations)) + len(line.clusters)
        layout = Layout.even(list(map(len, line.sentences)), sentences)
        return layout.cut(line.doc_key or f"{path.stem}-{next(numbers)}", draft, tokens)

    return [window for windows in read_records(path, _Document, convert) for window in windows]


def read_eeqa(path: Path) -> list[Window]:
    numbers = count(1)

    def convert(line: _Sentence) -> Window:
        draft = _draft(line.ner, line.event, Span(line.s_start, line.s_start + len(line.sentence)))
        draft.remarks[Remark.RELATION] += len(line.relation)
        name = line.id or f"{path.stem}-{next(numbers)}"
        return draft.window(name, line.doc_key or name, line.sentence)

    return read_records(path, _Sentence, convert)


def _draft(entities: Sequence[Any], events: Sequence[list[Any]], tokens: Span) -> Draft:
    if not all(events):
        raise LoregymError("an event has no trigger")
    return Draft(
        [_mention(entity, tokens) for entity in entities],
        [[_mention(item, tokens) for item in event] for event in events],
    )


def _mention(item: Any, tokens: Span) -> Mention:
    """Whatever follows the label is a model's scores."""
    match item:
        case [int(start), int(last), str(label), *_] if label:
            pass
        case [int(start), str(label), *_] if label:
            last = start
        case _:
            raise LoregymError(f"expected [start, end, label] or [token, label], not {quote(item)}")
    if not tokens.start <= start <= last < tokens.end:
        raise LoregymError(
            f"the span {quote(item)} is reversed or outside tokens {tokens.start} to {tokens.end - 1}"
        )
    return Mention(Span(start - tokens.start, last + 1 - tokens.start), label)
