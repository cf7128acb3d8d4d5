"""What was found, as TextEE's JSON Lines with confidences."""

from typing import IO, Any

from loregym.corpora.annotations import Window
from loregym.corpora.formats.textee import json_line, to_textee
from loregym.inference.confidence import Confidences
from loregym.inference.extractor import Finding


class JsonLines:
    """Writes a line for each window, with or without events."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def add(self, finding: Finding) -> None:
        window = finding.passage.window
        if window:
            self._file.write(json_line(to_line(window, finding.confidences)))
            self._file.flush()


def to_line(window: Window, confidences: Confidences) -> dict[str, Any]:
    """A window in TextEE's layout, with a confidence on everything that was found in it."""
    line = to_textee(window)
    for entity, entity_fields in zip(window.entities, line["entity_mentions"], strict=True):
        _add(entity_fields, confidences.entity(entity))
    for event, fields in zip(window.events, line["event_mentions"], strict=True):
        _add(fields, confidences.event(event))
        _add(fields["trigger"], confidences.trigger(event))
        for argument, argument_fields in zip(event.arguments, fields["arguments"], strict=True):
            _add(argument_fields, confidences.argument(event, argument))
    return line


def _add(fields: dict[str, Any], confidence: float) -> None:
    fields["confidence"] = float(f"{confidence:.4g}")
