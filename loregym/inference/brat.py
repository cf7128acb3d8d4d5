"""What was found, as drafts: a folder that brat can edit and `load_corpus` can read."""

import re
import unicodedata
from collections import Counter
from itertools import count
from pathlib import Path

from loregym.corpora.annotations import MAX_WINDOW_TOKENS, UNTYPED, Characters, Span, Window
from loregym.corpora.formats.brat.configuration import (
    Configuration,
    draft_configuration,
    read_configuration,
    write_configuration,
)
from loregym.corpora.formats.brat.draft_mark import annotation_digest, mark_lines
from loregym.corpora.formats.brat.labels import BratNames
from loregym.corpora.formats.names import DistinctNames
from loregym.corpora.schema import Schema
from loregym.corpora.text.streaming import Passage
from loregym.inference.extractor import Finding
from loregym.storage import atomic

# A longer document is written in parts: brat is slow on it, and the corpus readers have limits.
PART_TOKENS = MAX_WINDOW_TOKENS
PART_CHARACTERS = 500_000
MAX_STEM_BYTES = 200  # Most disks allow a name 255, and a stem gains numbers and an ending.

# A line of an .ann file can hold neither a line end nor another tab.
_FRAGMENT = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")
# No stem has two hyphens in a row, so none is the name of another's part.
_NOT_IN_STEM = re.compile(r"[^\w.-]|^\.|--+")


class BratFolder:
    """Writes `NAME.txt` and `NAME.ann` for each document, and `NAME--2.txt` for a further part."""

    def __init__(self, folder: Path, schema: Schema, corpus_configuration: Configuration) -> None:
        files, names = draft_configuration(schema, corpus_configuration, read_configuration(folder))
        write_configuration(folder, files)
        self._folder = folder
        self._names = names
        self._stems = DistinctNames("{}_{}")
        self._stem = ""  # of the current document
        self._parts_saved = 0
        self._part: list[Passage] = []
        self._part_tokens = 0

    def add(self, finding: Finding) -> None:
        """Take the next passage. A new document, or a full part of one, starts a new file."""
        passage = finding.passage
        tokens = len(passage.window.tokens) if passage.window else 0
        if passage.start == 0:
            self.finish()
            self._stem = self._stems.take(_file_stem(passage.doc_id))
            self._parts_saved = 0
        else:
            characters = passage.start + len(passage.text) - self._part[0].start
            if self._part_tokens + tokens > PART_TOKENS or characters > PART_CHARACTERS:
                self._save_part()
        self._part.append(passage)
        self._part_tokens += tokens

    def finish(self) -> None:
        """End the current document, and remove any further parts of an earlier version of it."""
        if not self._part:
            return
        self._save_part()
        for number in count(self._parts_saved + 1):
            stale = self._folder / f"{self._stem}--{number}.ann"
            if not stale.exists():
                return
            stale.unlink()
            stale.with_suffix(".txt").unlink(missing_ok=True)

    def _save_part(self) -> None:
        self._parts_saved += 1
        stem = self._stem if self._parts_saved == 1 else f"{self._stem}--{self._parts_saved}"
        text = "".join(passage.text for passage in self._part)
        standoff = _Standoff(text, self._part[0].start, self._names)
        for passage in self._part:
            if passage.window:
                standoff.add(passage.window)
        self._save(f"{stem}.txt", text)
        self._save(f"{stem}.ann", "".join(f"{line}\n" for line in standoff.marked_lines()))
        self._part = []
        self._part_tokens = 0

    def _save(self, name: str, text: str) -> None:
        with atomic(self._folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="")


def _file_stem(doc_id: str) -> str:
    """A name for a document's files that is not hidden and leads out of no folder."""
    safe = _NOT_IN_STEM.sub("_", unicodedata.normalize("NFC", doc_id))
    return safe.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


class _Standoff:
    """The annotation lines of a `text` that starts at the offset `first` of its document."""

    def __init__(self, text: str, first: int, names: BratNames) -> None:
        self._text = text
        self._first = first
        self._names = names
        self._lines: list[str] = []
        self._span_numbers = count(1)
        self._event_numbers = count(1)
        self._first_token: Characters | None = None

    def add(self, window: Window) -> None:
        self._first_token = self._first_token or self._fragments(window, Span(0, 1))[0]
        entities = {
            span: self._add_span(window, span, self._names["entity", label])
            for span, label in window.entities
        }
        # brat refuses a file in which an event and its trigger differ in type, so only events of
        # one type can share a trigger's line.
        triggers: dict[tuple[Span, str], str] = {}
        for event in window.events:
            name = self._names["event", event.type]
            if (event.trigger, name) not in triggers:
                triggers[event.trigger, name] = self._add_span(window, event.trigger, name)
            fields = [f"{name}:{triggers[event.trigger, name]}"]
            uses: Counter[str] = Counter()
            for span, role in event.arguments:
                if span not in entities:
                    entities[span] = self._add_span(window, span, self._names["entity", UNTYPED])
                uses[role] += 1
                fields.append(f"{self._numbered(role, uses[role])}:{entities[span]}")
            self._lines.append(f"E{next(self._event_numbers)}\t{' '.join(fields)}")

    def marked_lines(self) -> list[str]:
        """All lines, without line ends, after the mark which says that nobody has reviewed them."""
        if self._first_token is None:
            return []
        start, end = self._first_token
        digest = annotation_digest(self._lines)
        return [*mark_lines("T0", "#1", start, self._text[start:end], digest), *self._lines]

    def _numbered(self, role: str, use: int) -> str:
        """A role's name, with a count from its second use on, unless it ends in a digit itself."""
        name = self._names["role", role]
        return name if use == 1 or name[-1].isdigit() else f"{name}{use}"

    def _add_span(self, window: Window, span: Span, name: str) -> str:
        """Add the line of a span of the type `name`, and return its id."""
        fragments = self._fragments(window, span)
        offsets = ";".join(f"{start} {end}" for start, end in fragments)
        quoted = " ".join(self._text[start:end] for start, end in fragments)
        span_id = f"T{next(self._span_numbers)}"
        self._lines.append(f"{span_id}\t{name} {offsets}\t{quoted}")
        return span_id

    def _fragments(self, window: Window, span: Span) -> list[Characters]:
        start, end = (offset - self._first for offset in window.characters(span) or ())
        fragments = [match.span() for match in _FRAGMENT.finditer(self._text, start, end)]
        return fragments or [(start, start)]
