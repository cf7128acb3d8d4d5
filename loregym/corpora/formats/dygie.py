"""DyGIE++'s JSON Lines: a document a line, offsets in the document's tokens, inclusive ends.

EEQA's variant, which PHEE uses, has one sentence a line, and `s_start` is its first token's offset.
"""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.faults import located, quote
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.records import (
    JsonRecord,
    Listed,
    article_of,
    gold_tokens,
    json_values,
    read_records,
)
from loregym.corpora.options import Options
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import WindowBounds
from loregym.errors import LoregymError

_GOLD_KEYS = {"events", "ner", "relations", "clusters"}
# The model's output has these beside the gold keys of its input.
_PREDICTED_KEYS = {f"predicted_{key}" for key in _GOLD_KEYS}


class _DygieDocument(JsonRecord):
    doc_key: str | None = None
    sentences: list[list[str]]
    clusters: Listed[Any] = ()
    predicted_clusters: Any = None
    # Each of these has a list for each sentence.
    ner: Listed[list[Any]] = ()
    events: Listed[list[list[Any]]] = ()
    relations: Listed[list[Any]] = ()
    predicted_ner: Listed[list[Any]] = ()
    predicted_events: Listed[list[list[Any]]] = ()
    predicted_relations: Any = None

    def flattened(self, key: str) -> list[Any]:
        """Return all sentences' annotations under one key."""
        lists = getattr(self, key)
        if lists and len(lists) != len(self.sentences):
            raise LoregymError(f"{key} has {len(lists)} lists for {len(self.sentences)} sentences")
        return list(chain.from_iterable(lists))


class _EeqaSentence(JsonRecord):
    id: str | None = None
    doc_key: str | None = None
    sentence: list[str]
    s_start: int = 0
    ner: Listed[Any] = ()
    event: Listed[list[Any]]
    relation: Listed[Any] = ()


def read_dygie(path: Path, sentences: int = 1, prefix: str = "") -> list[Window]:
    """Read windows of so many sentences. `prefix` comes before the keys `ner` and `events`."""
    numbers = count(1)

    def convert(line: _DygieDocument) -> list[Window]:
        tokens = list(chain.from_iterable(line.sentences))
        entities = line.flattened(f"{prefix}ner")
        events = line.flattened(f"{prefix}events")
        annotations = _annotations(entities, events, Span(0, len(tokens)))
        links = sum(map(len, line.relations)) + len(line.clusters)
        annotations.adjustments[Adjustment.RELATION] += links
        if line.model_fields_set & _PREDICTED_KEYS:
            annotations.adjustments[Adjustment.PREDICTIONS] += 1
        bounds = WindowBounds.even(list(map(len, line.sentences)), sentences)
        name = line.doc_key or f"{path.stem}-{next(numbers)}"
        windows = bounds.cut(name, annotations, tokens)
        return [replace(window, split=line.split) for window in windows] if line.split else windows

    return list(chain.from_iterable(read_records(path, _DygieDocument, convert)))


def read_dygie_predictions(path: Path, gold: Sequence[Window], options: Options) -> list[Window]:
    """Read the windows with their `predicted_events`, or `events` if no key says `predicted`."""
    keys = {key for _, line in json_values(path) if isinstance(line, dict) for key in line}
    is_model_output = bool(keys & _PREDICTED_KEYS)
    if is_model_output and "predicted_events" not in keys:
        raise LoregymError(f"{path} is a model's output, and has no predicted_events to score")
    prefix = "predicted_" if is_model_output else ""
    windows = read_dygie(path, options.window_sentences, prefix)
    known = {window.id: window for window in gold}
    for window in windows:
        with located(path, name=window.id):
            gold_tokens(known, window.id, window.tokens)
            # To drop such a prediction would raise the precision.
            if window.unreachable or Adjustment.EMPTY_TRIGGER in dict(window.adjustments):
                raise LoregymError(
                    "a predicted span is empty or outside its trigger's window; "
                    "the corpus option window_sentences gives longer windows"
                )
    return windows


def read_eeqa(path: Path) -> list[Window]:
    """Read a file of EEQA's variant, with a window for each line."""
    numbers = count(1)

    def convert(line: _EeqaSentence) -> Window:
        tokens = Span(line.s_start, line.s_start + len(line.sentence))
        annotations = _annotations(line.ner, line.event, tokens)
        annotations.adjustments[Adjustment.RELATION] += len(line.relation)
        annotations.drop_empty_spans()
        name = line.id or f"{path.stem}-{next(numbers)}"
        doc_id = line.doc_key or article_of(line.id) or name
        return annotations.window(name, doc_id, line.sentence, split=line.split)

    return read_records(path, _EeqaSentence, convert)


def _annotations(
    entities: Iterable[Any], events: Sequence[list[Any]], tokens: Span
) -> RawAnnotations:
    if not all(events):
        raise LoregymError("an event has no trigger")
    return RawAnnotations(
        [_mention(entity, tokens) for entity in entities],
        [[_mention(item, tokens) for item in event] for event in events],
    )


def _mention(item: Any, tokens: Span) -> Mention:
    """Read a span within the line's `tokens`, and its label. A model's scores may follow."""
    match item:
        case [int(start), int(last), str(label), *_] if label:
            end = last + 1
        case [int(start), str(label), *_] if label:
            end = start + 1
        case _:
            raise LoregymError(f"expected [start, end, label] or [token, label], not {quote(item)}")
    if not tokens.start <= start <= end <= tokens.end:
        raise LoregymError(
            f"the span {quote(item)} is reversed or outside tokens "
            f"{tokens.start} to {tokens.end - 1}"
        )
    return Mention(Span(start - tokens.start, end - tokens.start), label)


def _fits_dygie(keys: Set[str]) -> bool:
    return "sentences" in keys and not keys.isdisjoint(_GOLD_KEYS | _PREDICTED_KEYS)


DYGIE = Format(
    names=("dygie",),
    description="DyGIE++ (JSON with sentences, and events or ner)",
    read=file_by_file(lambda path, options: read_dygie(path, options.window_sentences)),
    options=("window_sentences",),
    fits=_fits_dygie,
    read_predictions=read_dygie_predictions,
)
EEQA = Format(
    names=("dygie",),
    description="EEQA (JSON with sentence and event)",
    read=file_by_file(lambda path, options: read_eeqa(path)),
    fits=lambda keys: {"sentence", "event"} <= keys,
)
