"""What was found, as a table for a spreadsheet or a data frame."""

import csv
from bisect import bisect_right
from collections.abc import Iterator
from typing import IO, Any

from loregym.corpora.annotations import Span, Window
from loregym.inference.extractor import Finding
from loregym.inference.lines import to_line
from loregym.markup import spreadsheet_text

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


class Table:
    """Writes a row for each argument, and one for an event that has none."""

    def __init__(self, file: IO[str], delimiter: str) -> None:
        self._file = file
        self._writer = csv.DictWriter(file, COLUMNS, delimiter=delimiter)
        self._writer.writeheader()

    def add(self, finding: Finding) -> None:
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
            yield event_cells | {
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
