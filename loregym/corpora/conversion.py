"""A corpus written as one file of TextEE's JSON Lines."""

from dataclasses import replace
from pathlib import Path

from loregym.corpora.annotations import Corpus
from loregym.corpora.discovery import companions
from loregym.corpora.loading import is_named
from loregym.corpora.textee import write_textee
from loregym.errors import LoregymError


def check_target(out: Path, source: str, overwrite: bool) -> None:
    """Refuse a target that would destroy a file, or change what the source holds."""
    path = Path(source).expanduser().resolve()
    inputs = [path] if path.is_dir() else [path, *companions(path)]
    if not is_named(source) and any(out.resolve().is_relative_to(own) for own in inputs):
        raise LoregymError(f"{out} is part of the input, {source}; write the output somewhere else")
    if out.is_dir():
        raise LoregymError(f"{out} is a folder; name a file")
    if out.exists() and not overwrite:
        raise LoregymError(f"{out} exists; pass --overwrite to replace it")


def convert(corpus: Corpus, split: str, out: Path) -> int:
    """Write one split, or all with each window's split on its line. Returns the number of windows."""
    windows = [replace(window, split=None) for window in corpus.windows(split)]
    if split == "all":
        windows = [replace(window, split=part) for part, own in corpus.parts().items() for window in own]
    write_textee(out, windows, gold=True)
    return len(windows)
