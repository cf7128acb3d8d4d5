"""Converting a corpus, or a model's output, to one file of TextEE's JSON Lines."""

import os
from dataclasses import replace
from pathlib import Path

from loregym.corpora.adjustments import Adjustment, count_adjustments
from loregym.corpora.annotations import Corpus
from loregym.corpora.formats.discovery import companions
from loregym.corpora.formats.reading import read_predictions
from loregym.corpora.formats.textee import write_textee
from loregym.corpora.loading import is_named
from loregym.corpora.options import Options
from loregym.errors import LoregymError


def corpus_paths(source: object) -> list[Path]:
    """Return the user's files or folder from which a corpus is read.

    A catalog corpus has none, and nor has one that is already in memory.
    """
    if not isinstance(source, str | os.PathLike) or is_named(os.fspath(source)):
        return []
    path = Path(source).expanduser().resolve()
    return [path, *companions(path)]


def convert(corpus: Corpus, split: str, out: Path) -> int:
    """Write one split, or all with each window's split on its line, and count the windows."""
    windows = [replace(window, split=None) for window in corpus.windows(split)]
    if split == "all":
        windows = []
        for name, members in corpus.all_by_split().items():
            windows += [replace(window, split=name) for window in members]
    write_textee(out, windows, gold=True)
    return len(windows)


def is_model_output(corpus: Corpus) -> bool:
    """Tell whether the corpus's files hold a model's predictions beside the gold."""
    return count_adjustments(corpus.windows("all"))[Adjustment.PREDICTIONS] > 0


def convert_predictions(corpus: Corpus, split: str, out: Path, options: Options) -> int:
    """Write the predictions of a model's output, and count the windows.

    The gold stays out, since any scorer would take it for the predictions.
    """
    path = Path(corpus.name)
    if not path.is_file():
        raise LoregymError(f"{path} holds a model's predictions; convert each file on its own")
    wanted = {window.id for window in corpus.windows(split)}
    predicted = read_predictions(path, corpus.windows("all"), options)
    write_textee(out, [window for window in predicted if window.id in wanted])
    return len(wanted)
