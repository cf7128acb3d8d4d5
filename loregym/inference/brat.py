"""What was found, as a folder that brat can edit and `load_corpus` can read."""

import re
from collections import Counter
from itertools import count
from pathlib import Path

from loregym.corpora.annotations import MAX_WINDOW_TOKENS, UNTYPED, Span, Window
from loregym.corpora.brat_labels import Names, brat_names, configuration
from loregym.corpora.names import DistinctNames
from loregym.corpora.schema import Schema
from loregym.corpora.streaming import Passage
from loregym.inference.extractor import Finding
from loregym.storage import atomic

# A longer document is written in parts. brat is slow on such texts, and the corpus readers have limits.
PART_TOKENS = MAX_WINDOW_TOKENS
PART_CHARACTERS = 500_000

# A line of an .ann file can hold neither a line end nor another tab.
_FRAGMENT = re.compile(r"\S(?:[^\t-\r\x1c-\x1e\x85\u2028\u2029]*\S)?")


class BratFolder:
    """Writes `NAME.txt` and `NAME.ann` for each document, then `NAME--2.txt` and so on for further parts."""

    def __init__(self, folder: Path, schema: Schema) -> None:
        self._folder, self._names = folder, brat_names(schema)
        self._stems = DistinctNames("{}_{}")
        self._part: list[Passage] = []
        self._stem, self._number, self._tokens = "", 0, 0
        for name, text in configuration(schema, self._names).items():
            self._save(name, text)

    def add(self, finding: Finding) -> None:
        passage = finding.passage
        tokens = len(passage.window.tokens) if passage.window else 0
        if not self._part or passage.doc_id != self._part[0].doc_id:
            self.finish()
            # No stem has two hyphens in a row, so none is the name of another's part.
            self._stem, self._number = (
                self._stems.take(re.sub(r"[^\w.-]|^\.|--+", "_", passage.doc_id)),
                0,
            )
        elif (
            self._tokens + tokens > PART_TOKENS
            or passage.start + len(passage.text) - self._part[0].start > PART_CHARACTERS
        ):
            self._save_part()
        self._part.append(passage)
        self._tokens += tokens

    def finish(self) -> None:
        """End the current document, and remove any further parts that an earlier version of it had."""
        if not self._part:
            return
        self._save_part()
        for number in count(self._number + 1):
            if not (stale := self._folder / f"{self._stem}--{number}.ann").exists():
                return
            stale.unlink()
            stale.with_suffix(".txt").unlink(missing_ok=True)

    def _save_part(self) -> None:
        self._number += 1
        stem = self._stem if self._number == 1 else f"{self._stem}--{self._number}"
        text = "".join(passage.text for passage in self._part)
        standoff = _Standoff(text, self._part[0].start, self._names)
        lines = (line for p in self._part if p.window for line in standoff.lines(p.window))
        self._save(f"{stem}.txt", text)
        self._save(f"{stem}.ann", "".join(lines))
        self._part, self._tokens = [], 0

    def _save(self, name: str, text: str) -> None:
        with atomic(self._folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="")


class _Standoff:
    """The annotation lines of a `text` that starts at the offset `first` of its document."""

    def __init__(self, text: str, first: int, names: Names) -> None:
        self._text, self._first, self._names = text, first, names
        self._bounds, self._events = count(1), count(1)

    def lines(self, window: Window) -> list[str]:
        lines = []

        def bound(span: Span, name: str) -> str:
            fragments = self._fragments(window, span)
            offsets = ";".join(f"{start} {end}" for start, end in fragments)
            quoted = " ".join(self._text[start:end] for start, end in fragments)
            lines.append(f"{(own := f'T{next(self._bounds)}')}\t{name} {offsets}\t{quoted}\n")
            return own

        ids = {span: bound(span, self._names["entity", label]) for span, label in window.entities}
        for event in window.events:
            name = self._names["event", event.type]
            fields = [f"{name}:{bound(event.trigger, name)}"]
            uses: Counter[str] = Counter()
            for span, role in event.arguments:
                if span not in ids:
                    ids[span] = bound(span, self._names["entity", UNTYPED])
                uses[role] += 1
                fields.append(
                    f"{self._names['role', role]}{uses[role] if uses[role] > 1 else ''}:{ids[span]}"
                )
            lines.append(f"E{next(self._events)}\t{' '.join(fields)}\n")
        return lines

    def _fragments(self, window: Window, span: Span) -> list[tuple[int, int]]:
        start, end = (offset - self._first for offset in window.characters(span) or ())
        return [match.span() for match in _FRAGMENT.finditer(self._text, start, end)] or [
            (start, start)
        ]
