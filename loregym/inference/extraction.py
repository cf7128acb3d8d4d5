"""The one way from plain text to events: as dicts, or written out."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

from loregym.errors import LoregymError
from loregym.inference.brat import BratFolder
from loregym.inference.extractor import Finding, TextExtractor, load_extractor
from loregym.inference.lines import to_line, write_line
from loregym.inference.page import Page
from loregym.inference.sources import UTF8, File, Source, file_sources, text_sources
from loregym.outputs import check_distinct, check_file, check_folder
from loregym.storage import FilePath, atomic


def extract(
    run: FilePath | TextExtractor,
    *files: File,
    text: str | Iterable[str] | None = None,
    encoding: str = UTF8,
) -> Iterator[dict[str, Any]]:
    """Yield each window of the text with its events, as a line of TextEE with offsets and confidences.

    `run` is a run's folder, or what `load_extractor` made of one. `files` are paths or open files: a string
    there is always a path. The text itself goes in `text`, as one string or several. `encoding` decodes
    paths and binary streams. The files and the run are checked at the call, before anything is yielded.
    """
    sources = _sources(files, text, encoding)
    findings = _loaded(run).find(sources)
    return (
        to_line(passage.window, confidences) for passage, confidences in findings if passage.window
    )


def write_events(
    run: FilePath | TextExtractor,
    *files: File,
    text: str | Iterable[str] | None = None,
    encoding: str = UTF8,
    out: FilePath | IO[str] | None = None,
    format: str = "jsonl",
    html: FilePath | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write what `extract` finds, and return the numbers of `documents`, `sentences` and `events`.

    `out` is a file or a text stream for the format "jsonl", and a folder for "brat". `html` names a file for
    a page of highlighted events. Neither replaces anything without `overwrite`, and neither an input.
    """
    target = Path(out) if isinstance(out, str | os.PathLike) else out
    page_path = None if html is None else Path(html)
    if format not in ("jsonl", "brat"):
        raise LoregymError(f"unknown format {format!r}; choose from jsonl, brat")
    if format == "brat" and not isinstance(target, Path):
        raise LoregymError("the brat format needs a folder to write to (--out)")
    if target is None and page_path is None:
        raise LoregymError("there is nothing to write; give out=, html= or both")
    sources = _sources(files, text, encoding)
    inputs = [source.origin for source in sources] if files else []
    check_distinct(target, page_path)
    if format == "brat" and isinstance(target, Path):
        loss = "its configuration and any document of the same name, corrections and all"
        check_folder(target, overwrite=overwrite, inputs=inputs, loss=loss)
    elif target is not None:
        check_file(target, overwrite=overwrite, inputs=inputs)
    if page_path:
        check_file(page_path, overwrite=overwrite, inputs=inputs)
    extractor = _loaded(run)

    with ExitStack() as stack:

        def opened(path: Path) -> IO[str]:
            scratch = stack.enter_context(atomic(path))
            return stack.enter_context(scratch.open("w", encoding="utf-8", newline="\n"))

        writers: list[Callable[[Finding], None]] = []
        folder = page = None
        if format == "brat" and isinstance(target, Path):
            folder = BratFolder(target, extractor.player.process.schema)
            writers.append(folder.add)
        elif target is not None:
            writers.append(
                partial(write_line, opened(target) if isinstance(target, Path) else target)
            )
        if page_path:
            page = Page(opened(page_path))
            writers.append(page.add)

        counts = {"documents": 0, "sentences": 0, "events": 0}
        for finding in extractor.find(sources):
            counts["documents"] += finding.passage.start == 0
            if window := finding.passage.window:
                counts["sentences"] += len(window.sentence_starts)
                counts["events"] += len(window.events)
            for write in writers:
                write(finding)
        if folder:
            folder.finish()
        if page:
            page.finish(counts)
    return counts


def _sources(
    files: Sequence[File], text: str | Iterable[str] | None, encoding: str
) -> Iterable[Source]:
    if bool(files) == (text is not None):
        raise LoregymError("give either files or text=")
    return file_sources(files, encoding) if text is None else text_sources(text)


def _loaded(run: FilePath | TextExtractor) -> TextExtractor:
    return run if isinstance(run, TextExtractor) else load_extractor(run)
