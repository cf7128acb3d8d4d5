"""Writers of what was found: JSON Lines, a table for a spreadsheet, and a web page."""

import csv
from bisect import bisect_right
from collections.abc import Iterator
from typing import IO, Any

from loregym.agents.confidence import Confidences
from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.textee import json_line, to_textee
from loregym.evaluation.highlighting import STYLE, highlight
from loregym.inference.extractor import Finding
from loregym.markup import TEMPLATES, spreadsheet_text

COLUMNS = (
    "doc_id",
    "event_id",
    "event_type",
    "event_confidence",
    "trigger",
    "trigger_start",
    "trigger_end",
    "role",
    "argument",
    "argument_start",
    "argument_end",
    "argument_confidence",
    "sentence",
)
NESTED_COLUMNS = (*COLUMNS, "argument_event_id")

_MACROS: Any = TEMPLATES.get_template("extract.html").module


class JsonLinesWriter:
    """Writes a line of TextEE for each window, with or without events."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def add(self, finding: Finding) -> None:
        """Write the passage's line, if it has a window."""
        window = finding.passage.window
        if window:
            self._file.write(json_line(to_line(window, finding.confidences)))
            self._file.flush()


def to_line(window: Window, confidences: Confidences) -> dict[str, Any]:
    """A window in TextEE's layout, with a confidence on everything that was found in it."""
    line = to_textee(window)
    for entity, entity_fields in zip(window.entities, line["entity_mentions"], strict=True):
        _add_confidence(entity_fields, confidences.entity(entity))
    for event, fields in zip(window.events, line["event_mentions"], strict=True):
        _add_confidence(fields, confidences.event(event))
        _add_confidence(fields["trigger"], confidences.trigger(event))
        for argument, argument_fields in zip(event.arguments, fields["arguments"], strict=True):
            _add_confidence(argument_fields, confidences.argument(event, argument))
    return line


def _add_confidence(fields: dict[str, Any], confidence: float) -> None:
    fields["confidence"] = float(f"{confidence:.4g}")


class TableWriter:
    """Writes a row for each argument, and one for an event that has none."""

    def __init__(self, file: IO[str], delimiter: str, nested: bool = False) -> None:
        self._file = file
        self._writer = csv.DictWriter(
            file, NESTED_COLUMNS if nested else COLUMNS, delimiter=delimiter
        )
        self._writer.writeheader()

    def add(self, finding: Finding) -> None:
        """Write the rows of the passage's events."""
        for row in _rows(finding):
            self._writer.writerow({column: _cell(value) for column, value in row.items()})
        self._file.flush()


def _cell(value: object) -> object:
    return spreadsheet_text(value) if isinstance(value, str) else value


def _rows(finding: Finding) -> Iterator[dict[str, Any]]:
    window = finding.passage.window
    if window is None or not window.events:
        return
    for event in to_line(window, finding.confidences)["event_mentions"]:
        trigger = event["trigger"]
        event_cells = {
            "doc_id": window.doc_id,
            "event_id": event["id"],
            "event_type": event["event_type"],
            "event_confidence": event["confidence"],
            "trigger": trigger["text"],
            "trigger_start": trigger["char_start"],
            "trigger_end": trigger["char_end"],
            "sentence": _sentence_at(window, trigger["start"]),
        }
        if not event["arguments"]:
            yield event_cells
        for argument in event["arguments"]:
            link = {"argument_event_id": argument["event_id"]} if "event_id" in argument else {}
            yield event_cells | {
                **link,
                "role": argument["role"],
                "argument": argument["text"],
                "argument_start": argument["char_start"],
                "argument_end": argument["char_end"],
                "argument_confidence": argument["confidence"],
            }


def _sentence_at(window: Window, token: int) -> str:
    starts = window.sentence_starts
    following = bisect_right(starts, token)
    end = starts[following] if following < len(starts) else len(window.tokens)
    return window.text(Span(starts[following - 1], end))


class PageWriter:
    """Writes a heading for each document, and under it each window with its events.

    The page needs no other file and runs no script.
    """

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        file.write(_MACROS.head(STYLE))

    def add(self, finding: Finding) -> None:
        """Write the passage, below a heading if it begins a document."""
        passage = finding.passage
        if passage.start == 0:
            self._file.write(_MACROS.document(passage.doc_id))
        if passage.window:
            self._file.write(highlight(passage.window, finding.confidences))

    def finish(self, counts: dict[str, int]) -> None:
        """End the page with the numbers of documents, sentences and events."""
        self._file.write(_MACROS.foot(counts))
