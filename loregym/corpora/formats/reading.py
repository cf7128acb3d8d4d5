"""Reading a file or a folder as a corpus, or as a model's predictions."""

import gc
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loregym.corpora.adjustments import EMPTY_SPANS, count_adjustments
from loregym.corpora.annotations import Corpus, Window
from loregym.corpora.formats.discovery import discover, json_format
from loregym.corpora.formats.format import AnnotationFile, FileWindows
from loregym.corpora.formats.textee import read_textee
from loregym.corpora.options import Options
from loregym.corpora.splits import complete_splits, names_held_out
from loregym.errors import LoregymError

# A run cuts new text by its corpus's language, even where the corpus itself came in tokens.
_OPTIONS_OF_ALL_FORMATS = ("splits", "language")
# Empty spans are taken for slips of the hand, unless they pass both of these limits.
MAX_EMPTY_SPANS = 5
MAX_EMPTY_SHARE = 0.1


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no garbage, so the cycle collector would scan them in vain."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def read_corpus(name: str, root: Path, format: str | None, options: Options) -> Corpus:
    """Read the corpus at `root` into three splits. `format` overrides what its files suggest."""
    files, notes = discover(root, format, options)
    heeded = {option for file in files for option in file.format.options}
    options.allow_only({*_OPTIONS_OF_ALL_FORMATS, *heeded}, f"the format of {name}")
    read = _read_files(files, options)
    notes += read.notes
    if not read.windows:
        raise LoregymError(" ".join([f"{root} has no labelled documents.", *notes]))
    windows = [window for members in read.windows.values() for window in members]
    _refuse_many_empty_spans(root, windows)

    given = _by_split(read)
    splits, split_notes = complete_splits(given)
    notes += split_notes
    notes += _lookalike_notes(windows)
    unsplit = set(given) == {None} and not names_held_out(windows)
    return Corpus(name, splits, tuple(notes), unsplit)


def read_predictions(path: Path, gold: Sequence[Window], options: Options) -> list[Window]:
    """Read a model's output as windows, each with the events predicted for that gold window."""
    format = json_format(path)
    if format and format.read_predictions:
        return format.read_predictions(path, gold, options)
    return read_textee(path, gold)


def _read_files(files: Sequence[AnnotationFile], options: Options) -> FileWindows:
    whole = FileWindows()
    for format in dict.fromkeys(file.format for file in files):
        in_format = [file for file in files if file.format is format]
        read = format.read(in_format, options)
        whole.windows |= read.windows
        whole.notes += read.notes
    return whole


def _by_split(read: FileWindows) -> dict[str | None, list[Window]]:
    by_split: dict[str | None, list[Window]] = {}
    origins: dict[tuple[str | None, str], Path] = {}
    for file, windows in read.windows.items():
        by_split.setdefault(file.split, []).extend(windows)
        for window in windows:
            key = (file.split, window.id)
            if key in origins:
                raise LoregymError(
                    f"{file.path}: window {window.id!r} is already in {origins[key]}; "
                    "a corpus must hold each window once"
                )
            origins[key] = file.path
    return by_split


def _refuse_many_empty_spans(root: Path, windows: Sequence[Window]) -> None:
    """Where ends count one less than the format's do, every span of one token comes out empty."""
    adjustments = count_adjustments(windows)
    empty = sum(adjustments[adjustment] for adjustment in EMPTY_SPANS)
    entities = sum(len(window.entities) for window in windows)
    in_events = sum(1 + len(event.arguments) for window in windows for event in window.events)
    total = empty + entities + in_events
    if empty > max(MAX_EMPTY_SPANS, MAX_EMPTY_SHARE * total):
        raise LoregymError(
            f"{root}: {empty:,} of {total:,} spans are empty; if their ends are one too low for "
            "the format, correct them"
        )


def _lookalike_notes(windows: Sequence[Window]) -> Iterator[str]:
    """Notes on labels that may be slips of the hand. Only the user can tell, so they stay apart."""
    events = [event for window in windows for event in window.events]
    for kind, labels in (
        ("event types", {event.type for event in events}),
        ("roles", {argument.role for event in events for argument in event.arguments}),
        ("entity types", {entity.type for window in windows for entity in window.entities}),
    ):
        spellings: dict[str, list[str]] = {}
        for label in sorted(labels):
            folded = unicodedata.normalize("NFKC", label).casefold()
            letters = "".join(filter(str.isalnum, folded))
            spellings.setdefault(letters, []).append(repr(label))
        for alike in spellings.values():
            if len(alike) > 1:
                listed = " and ".join(alike)
                yield f"The {kind} {listed} differ only in case or punctuation; both are kept."
