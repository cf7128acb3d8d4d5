"""What was found, as drafts: a folder that brat can edit and `load_corpus` can read."""

import re
import unicodedata
from dataclasses import replace
from itertools import count
from pathlib import Path

from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.brat.configuration import (
    Configuration,
    draft_configuration,
    read_configuration,
    write_configuration,
)
from loregym.corpora.formats.brat.draft_mark import annotation_digest, list_draft, mark_lines
from loregym.corpora.formats.brat.labels import LabelKind
from loregym.corpora.formats.brat.writing import StandoffWriter
from loregym.corpora.formats.names import DistinctNames
from loregym.corpora.schema import Schema
from loregym.inference.extractor import Finding
from loregym.inference.parts import Part
from loregym.storage import atomic

MAX_STEM_BYTES = 200  # Most disks allow a name 255, and a stem gains numbers and an ending.

# No stem has two hyphens in a row, so none is the name of another's part.
_NOT_IN_STEM = re.compile(r"[^\w.-]|^\.|--+")


class BratFolder:
    """Writes `NAME.txt` and `NAME.ann` for each document, and `NAME--2.txt` for a further part."""

    def __init__(self, folder: Path, schema: Schema, corpus_configuration: Configuration) -> None:
        self._folder = folder
        self._corpus_configuration = corpus_configuration
        self._declare(schema)
        self._stems = DistinctNames("{}_{}")
        self._stem = ""  # of the current document
        self._part = Part()

    def _declare(self, schema: Schema) -> None:
        """Write the folder's `.conf` files, with a name for each label of the schema."""
        present = read_configuration(self._folder)
        files, self._names = draft_configuration(schema, self._corpus_configuration, present)
        write_configuration(self._folder, files)
        self._schema = schema

    def _declare_given_types(self, window: Window) -> None:
        """Entities that were given may have types that the run has never seen."""
        known = self._schema.entity_roles
        new = {entity.type: () for entity in window.entities if entity.type not in known}
        if new:
            self._declare(replace(self._schema, entity_roles=known | new))

    def add(self, finding: Finding) -> None:
        """Take the next passage. A new document, or a full part of one, starts a new file."""
        passage = finding.passage
        if passage.start == 0:
            self.finish()
            self._stem = self._stems.take(_file_stem(passage.doc_id))
        elif not self._part.takes(passage):
            self._save_part()
            self._part = self._part.following(passage)
        self._part.add(passage)

    def finish(self) -> None:
        """End the current document, and remove any further parts of an earlier version of it."""
        if not self._part.passages:
            return
        self._save_part()
        saved = self._part.number
        self._part = Part()
        for number in count(saved + 1):
            stale = self._folder / f"{self._stem}--{number}.ann"
            if not stale.exists():
                return
            stale.unlink()
            stale.with_suffix(".txt").unlink(missing_ok=True)

    def _save_part(self) -> None:
        number = self._part.number
        stem = self._stem if number == 1 else f"{self._stem}--{number}"
        text = self._part.text
        self._save(f"{stem}.txt", text)
        self._save(f"{stem}.ann", "".join(f"{line}\n" for line in self._marked_lines(text)))
        list_draft(self._folder, stem)

    def _marked_lines(self, text: str) -> list[str]:
        """The lines of the part, after the mark which says that nobody has reviewed them."""
        windows = self._part.windows
        if not windows:
            return []
        writer = StandoffWriter(text, self._name_of, self._part.passages[0].start)
        for window in windows:
            self._declare_given_types(window)
            writer.add(window)
        start, end = writer.fragments(windows[0], Span(0, 1))[0]
        digest = annotation_digest(writer.lines)
        return [*mark_lines("T0", "#1", start, text[start:end], digest), *writer.lines]

    def _name_of(self, kind: LabelKind, label: str) -> str:
        return self._names[kind, label]

    def _save(self, name: str, text: str) -> None:
        with atomic(self._folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="")


def _file_stem(doc_id: str) -> str:
    """A name for a document's files that is not hidden and leads out of no folder."""
    safe = _NOT_IN_STEM.sub("_", unicodedata.normalize("NFC", doc_id))
    return safe.encode()[:MAX_STEM_BYTES].decode(errors="ignore")
