"""A corpus written as one file of TextEE's JSON Lines."""

from dataclasses import replace
from pathlib import Path

from loregym.corpora.annotations import Corpus
from loregym.corpora.discovery import companions
from loregym.corpora.loading import is_named
from loregym.corpora.textee import write_textee
from loregym.errors import LoregymError


def check_target(out: Path, source: str, overwrite: bool) -> None:
    """Refuse to replace a file unasked, and to replace the input at all."""
    if out.is_dir():
        raise LoregymError(f"{out} is a folder; name a file")
    if not out.exists():
        return
    path = Path(source).expanduser().resolve()
    inputs = () if is_named(source) else (path, *companions(path))
    if any(out.resolve().is_relative_to(own) for own in inputs):
        raise LoregymError(f"{out} is part of the input, {source}; write the output somewhere else")
    if not overwrite:
        raise LoregymError(f"{out} exists; pass --overwrite to replace it")


def convert(corpus: Corpus, split: str, out: Path) -> int:
    """Write one split, or all with each window's split on its line. Returns the number of windows."""
    windows = [replace(window, split=None) for window in corpus.windows(split)]
    if split == "all":
        windows = [
            replace(window, split=part) for part, own in corpus.parts().items() for window in own
        ]
    write_textee(out, windows, gold=True)
    return len(windows)
