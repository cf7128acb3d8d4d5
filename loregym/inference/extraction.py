"""The one way from plain text to events: as dicts, or written out."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Protocol

from loregym.corpora.text.languages import checked_language
from loregym.errors import LoregymError
from loregym.inference.asking import Asking
from loregym.inference.documents import (
    InputDocument,
    Texts,
    check_entities,
    file_documents,
    text_documents,
)
from loregym.inference.drafts import DRAFT_FORMATS
from loregym.inference.entities import entity_file
from loregym.inference.extractor import Finding, TextExtractor, load_extractor
from loregym.inference.questions import Annotator
from loregym.inference.records import Fields
from loregym.inference.sources import UTF8, File, Source, file_sources
from loregym.inference.writers import JsonLinesWriter, PageWriter, TableWriter, to_line
from loregym.outputs import Place, check_distinct, check_file, check_folder, run_files
from loregym.storage import FilePath, atomic

FORMATS = ("jsonl", "csv", "tsv", *DRAFT_FORMATS)

_DELIMITERS = {"csv": ",", "tsv": "\t"}
_WORKBOOK_ENDINGS = ("xlsx", "xls", "ods")


class Writer(Protocol):
    """An output, which is given every passage of every document in order."""

    def add(self, finding: Finding) -> None:
        """Write what was found in the next passage."""


def extract(
    run: FilePath | TextExtractor,
    *files: File,
    text: Texts | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    encoding: str = UTF8,
    language: str | None = None,
    min_confidence: float | None = None,
    answers: FilePath | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield each window with its events, as a line of TextEE with offsets and confidences.

    The inputs and the run are checked at the call, before anything is yielded.

    Args:
        run: A run's folder, or what `load_extractor` made of one.
        files: Paths of files or folders, or open files. A string here is always a path. A run
            that needs entities reads them from the `.a1` file beside each text.
        text: In place of files, a string, several, or a mapping from ids to strings. A spaCy
            `Doc` may stand for a string, and gives its `ents` to a run that needs entities.
        text_field: The field of a CSV, TSV or JSON Lines record that holds its text.
        id_field: The field that holds its id. With "", the records are numbered.
        encoding: That of paths and binary streams.
        language: The code of the language whose rules cut the text, if it is not the run's.
        min_confidence: Leave out the events, arguments and entities whose confidence is lower.
        answers: A file of a person's answers, by which the events are corrected.
    """
    fields = Fields(text_field, id_field)
    asking = Asking(answers)
    sources = asking.other_sources(input_sources(files, text, encoding, fields))
    documents = input_documents(sources, text, fields)
    extractor = loaded_extractor(run, language, min_confidence)
    if extractor.player.process.gold_entities:
        check_entities(sources, text, fields)
    findings = asking.findings(extractor, documents)
    return (
        to_line(passage.window, confidences) for passage, confidences in findings if passage.window
    )


def write_events(
    run: FilePath | TextExtractor,
    *files: File,
    text: Texts | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    encoding: str = UTF8,
    language: str | None = None,
    min_confidence: float | None = None,
    out: FilePath | IO[str] | None = None,
    format: str | None = None,
    html: FilePath | None = None,
    overwrite: bool = False,
    answers: FilePath | None = None,
    ask: int | None = None,
    annotator: Annotator | None = None,
) -> dict[str, int]:
    """Write what `extract` finds, and return the numbers of `documents`, `sentences` and `events`.

    Args:
        out: A file or a text stream, or a folder for the formats "brat" and "label-studio".
        format: One of `FORMATS`. By default "csv" or "tsv" if `out` ends so, and else "jsonl".
        html: A file for a page of highlighted events.
        overwrite: Whether output that exists may be replaced. An input never is.
        ask: How many questions to put first. Their answers are added to the file `answers`.
        annotator: A function from a question to "yes", "no", "skip", "back" or "quit". A question
            has a `window`, and a `proposal` with a `trigger`, a `type` and perhaps an `argument`.
    """
    target = Path(out) if isinstance(out, str | os.PathLike) else out
    page_path = None if html is None else Path(html)
    format = _checked_format(format, target)
    fields = Fields(text_field, id_field)
    asking = Asking(answers, ask, annotator)
    sources = asking.other_sources(input_sources(files, text, encoding, fields))
    inputs = [*(source.origin for source in sources), *run_files(run)]
    inputs += filter(None, [asking.path, *map(entity_file, sources)])
    check_distinct(target, page_path, asking.path)
    _check_outputs(target, format, page_path, overwrite, inputs)
    documents = input_documents(sources, text, fields)
    extractor = loaded_extractor(run, language, min_confidence)
    if extractor.player.process.gold_entities:
        check_entities(sources, text, fields)
    findings = asking.findings(extractor, documents)

    counts = {"documents": 0, "sentences": 0, "events": 0}
    with ExitStack() as stack:
        writers: list[Writer] = []
        if target is not None:
            writers.append(stack.enter_context(_writer(target, format, extractor)))
        if page_path:
            page = PageWriter(stack.enter_context(_opened(page_path, "utf-8")))
            writers.append(page)
        for finding in findings:
            _count(finding, counts)
            for writer in writers:
                writer.add(finding)
        if page_path:
            page.finish(counts)
    return counts


def input_sources(
    files: Sequence[File], text: Texts | None, encoding: str, fields: Fields
) -> list[Source]:
    """Return the files to read, which are none if `text` is given."""
    if bool(files) == (text is not None):
        raise LoregymError("give either files or text=")
    return file_sources(files, encoding, wants_records=fields.given)


def input_documents(
    sources: list[Source], text: Texts | None, fields: Fields
) -> Iterator[InputDocument]:
    """Return the documents of the files, or else of `text`."""
    if text is None:
        return file_documents(sources, fields)
    if fields.given:
        raise LoregymError("text_field= and id_field= are for files; give text= as {id: text}")
    return text_documents(text)


def loaded_extractor(
    run: FilePath | TextExtractor, language: str | None, min_confidence: float | None
) -> TextExtractor:
    """Return a run's extractor, with the language and the minimum that were given."""
    if language is not None:
        checked_language(language)
    extractor = run if isinstance(run, TextExtractor) else load_extractor(run)
    if min_confidence is not None:
        extractor = replace(extractor, min_confidence=min_confidence)
    return replace(extractor, language=language or extractor.language)


def _checked_format(format: str | None, target: Place | None) -> str:
    if format is None:
        ending = target.suffix.lower().lstrip(".") if isinstance(target, Path) else ""
        if ending in _WORKBOOK_ENDINGS:
            raise LoregymError(f"{target}: loregym writes no workbooks; name a .csv file")
        return ending if ending in _DELIMITERS else "jsonl"
    if format not in FORMATS:
        raise LoregymError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if format in DRAFT_FORMATS and not isinstance(target, Path):
        raise LoregymError(f"the {format} format needs a folder to write to (--out)")
    return format


def _check_outputs(
    target: Place | None, format: str, page: Path | None, overwrite: bool, inputs: list[Place]
) -> None:
    if target is None and page is None:
        raise LoregymError("there is nothing to write; give out=, html= or both")
    if format in DRAFT_FORMATS and isinstance(target, Path):
        loss = "any document of the same name, corrections and all"
        check_folder(target, overwrite=overwrite, inputs=inputs, loss=loss)
    elif target is not None:
        check_file(target, overwrite=overwrite, inputs=inputs)
    if page:
        check_file(page, overwrite=overwrite, inputs=inputs)


@contextmanager
def _writer(target: Place, format: str, extractor: TextExtractor) -> Iterator[Writer]:
    if format in DRAFT_FORMATS and isinstance(target, Path):
        with DRAFT_FORMATS[format](target, extractor) as writer:
            yield writer
    elif format in _DELIMITERS:
        # Excel reads a table as UTF-8 only after a byte-order mark.
        with _opened(target, "utf-8-sig") as file:
            nested = extractor.player.process.schema.nesting is not None
            yield TableWriter(file, _DELIMITERS[format], nested)
    else:
        with _opened(target, "utf-8") as file:
            yield JsonLinesWriter(file)


@contextmanager
def _opened(target: Place, encoding: str) -> Iterator[IO[str]]:
    """A stream as it is, or a file that appears only once it is complete."""
    if isinstance(target, Path):
        with atomic(target) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
            yield file
    else:
        yield target


def _count(finding: Finding, counts: dict[str, int]) -> None:
    passage = finding.passage
    if passage.start == 0:
        counts["documents"] += 1
    if passage.window:
        counts["sentences"] += len(passage.window.sentence_starts)
        counts["events"] += len(passage.window.events)
