"""What was found, as one web page that needs no other file and runs no script."""

from typing import IO, Any

from loregym.inference.extractor import Finding
from loregym.inference.highlighting import STYLE, highlight
from loregym.markup import TEMPLATES

_MACROS: Any = TEMPLATES.get_template("extract.html").module


class Page:
    """Writes a heading for each document, and under it each window with its events."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        file.write(_MACROS.head(STYLE))

    def add(self, finding: Finding) -> None:
        passage = finding.passage
        if passage.start == 0:
            self._file.write(_MACROS.document(passage.doc_id))
        if passage.window:
            self._file.write(highlight(passage.window, finding.confidences))

    def finish(self, counts: dict[str, int]) -> None:
        self._file.write(_MACROS.foot(counts))
