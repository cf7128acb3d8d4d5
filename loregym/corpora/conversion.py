"""A corpus written as one file of TextEE's JSON Lines."""

from dataclasses import replace
from pathlib import Path

from loregym.corpora.annotations import Corpus
from loregym.corpora.discovery import companions
from loregym.corpora.loading import is_named
from loregym.corpora.textee import write_textee


def corpus_paths(source: str) -> list[Path]:
    """Return the user's files or folder from which a corpus is read. A catalog corpus has none."""
    if is_named(source):
        return []
    path = Path(source).expanduser().resolve()
    return [path, *companions(path)]


def convert(corpus: Corpus, split: str, out: Path) -> int:
    """Write one split, or all with each window's split on its line, and count the windows."""
    windows = [replace(window, split=None) for window in corpus.windows(split)]
    if split == "all":
        windows = [
            replace(window, split=name) for name, part in corpus.parts().items() for window in part
        ]
    write_textee(out, windows, gold=True)
    return len(windows)
