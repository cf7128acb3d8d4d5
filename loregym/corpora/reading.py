"""A file or a folder, read as a corpus."""

import gc
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from loregym.corpora import ace_release
from loregym.corpora.annotations import Corpus, Window
from loregym.corpora.discovery import Source, discover
from loregym.corpora.options import Options
from loregym.corpora.readers.ace import read_ace
from loregym.corpora.readers.dygie import read_dygie, read_eeqa
from loregym.corpora.readers.nlpcl import read_nlpcl
from loregym.corpora.readers.standoff import read_standoff
from loregym.corpora.readers.textee import read_textee
from loregym.corpora.splitting import complete
from loregym.errors import LoregymError

# The options that each reader heeds.
_HEEDED = {
    "ace": ("window_sentences", "ace_split", "informal", "mentions", "times_and_values"),
    "standoff": ("window_sentences",),
    "dygie": ("window_sentences",),
    "eeqa": (),
    "nlpcl": ("trust_offsets",),
    "textee": ("trust_offsets",),
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Reading makes many objects and no garbage, so the cycle collector would only scan them in vain."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


@_collector_paused()
def read_corpus(name: str, root: Path, format: str | None, options: Options) -> Corpus:
    sources, notes = discover(root, format, options)
    heeded = {option for source in sources for option in _HEEDED[source.reader]}
    options.allow_only({"splits", "language", *heeded}, f"the format of {name}")
    if sources[0].reader == "ace":
        sources, chosen = ace_release.select(sources, options)
        notes += chosen
    parts = {
        part: _read_part([source for source in sources if source.part == part], options)
        for part in dict.fromkeys(source.part for source in sources)
    }
    splits, made = complete(parts)
    notes += [*made, *_lookalikes(sum(splits.values(), ()))]
    return Corpus(name, splits, tuple(notes), unsplit=bool(made) and set(parts) == {None})


def _lookalikes(windows: Sequence[Window]) -> Iterator[str]:
    """Notes on labels that may be slips of the hand. Only the user can tell, so they stay apart."""
    events = [event for window in windows for event in window.events]
    for kind, labels in (
        ("event types", {event.type for event in events}),
        ("roles", {argument.role for event in events for argument in event.arguments}),
        ("entity types", {entity.type for window in windows for entity in window.entities}),
    ):
        spellings: dict[str, list[str]] = {}
        for label in sorted(labels):
            letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", label).casefold()))
            spellings.setdefault(letters, []).append(repr(label))
        for alike in spellings.values():
            if len(alike) > 1:
                yield f"The {kind} {' and '.join(alike)} differ only in case or punctuation; both are kept."


def _read_part(sources: list[Source], options: Options) -> list[Window]:
    top = Path(os.path.commonpath([source.path.parent for source in sources]))
    origins: dict[str, Path] = {}
    windows = []
    for source in sources:
        for window in _read(source, top, options):
            if window.id in origins:
                raise LoregymError(
                    f"{source.path}: window {window.id!r} is already in {origins[window.id]}; "
                    "a corpus must hold each window once"
                )
            origins[window.id] = source.path
            windows.append(window)
    return windows


def _read(source: Source, top: Path, options: Options) -> list[Window]:
    path = source.path
    match source.reader:
        case "ace":
            return read_ace(path, options)
        case "standoff":
            name = path.relative_to(top).with_suffix("").as_posix()
            return read_standoff(path, name, options.window_sentences)
        case "dygie":
            return read_dygie(path, options.window_sentences)
        case "eeqa":
            return read_eeqa(path)
        case "nlpcl":
            return read_nlpcl(path, options.trust_offsets)
    return read_textee(path, trust=options.trust_offsets)
