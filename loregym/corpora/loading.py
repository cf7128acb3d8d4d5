"""From what a user names, a catalog name or a path, to a corpus with its splits."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from loregym.corpora.adjustments import unlearnable_notes
from loregym.corpora.annotations import SPLITS, Corpus, Window
from loregym.corpora.catalog.table import CATALOG
from loregym.corpora.formats.brat.configuration import (
    Configuration,
    declared_pairs,
    find_configuration,
)
from loregym.corpora.formats.reading import read_corpus
from loregym.corpora.formats.textee import read_textee
from loregym.corpora.options import Options
from loregym.corpora.schema import UnseenPairs
from loregym.corpora.splits import without_copies
from loregym.errors import LoregymError
from loregym.storage import FilePath

EMBEDDED = "embedded"
CorpusSource = FilePath | Corpus


def load_corpus(
    source: CorpusSource = EMBEDDED,
    format: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Corpus:
    """Read a corpus, and give it train, dev and test splits if it has none.

    Args:
        source: `"embedded"`, a catalog name such as `"phee"` or `"phee:2"`, a file or a folder.
            A `Corpus` is returned as it is.
        format: The name of a format, which overrides what the files suggest.
        options: Corpus options, such as `{"window_sentences": 3}`. See `Options`.

    Returns:
        The corpus. Its `notes` say what was left out and how it was split.
    """
    chosen = Options.checked(options)
    if not isinstance(source, str | os.PathLike | Corpus):
        raise LoregymError(f"a corpus is a name, a path or a Corpus, not {source!r}")
    if format is not None and (isinstance(source, Corpus) or is_named(source)):
        raise LoregymError(f"format={format!r} applies only to a corpus given by its path")
    if isinstance(source, Corpus):
        chosen.allow_only((), "a corpus that is already read")
        return source
    if source == EMBEDDED:
        chosen.allow_only((), "the embedded corpus")
        return Corpus(EMBEDDED, {split: _embedded(split) for split in SPLITS})
    if is_named(source):
        name, colon, fold = str(source).partition(":")
        corpus = CATALOG[name].load(fold if colon else "1", chosen)
    else:
        corpus = _from_path(source, format, chosen)
    windows = chain.from_iterable(corpus.splits.values())
    return replace(corpus, notes=(*corpus.notes, *unlearnable_notes(windows)))


def _from_path(source: FilePath, format: str | None, options: Options) -> Corpus:
    path = Path(source).expanduser()
    if not source or not path.exists():
        names = ", ".join((EMBEDDED, *CATALOG))
        raise LoregymError(
            f"unknown corpus {str(source)!r}: there is no such file or folder, "
            f"and the names are {names}"
        )
    corpus = read_corpus(str(path.resolve()), path.absolute(), format, options)
    return without_copies(corpus)


def corpus_of(env_arguments: Mapping[str, Any]) -> Corpus:
    """Load the corpus that an extraction env with these arguments reads."""
    source = env_arguments.get("corpus", EMBEDDED)
    return load_corpus(source, env_arguments.get("format"), env_arguments.get("corpus_options"))


@cache
def _embedded(split: str) -> tuple[Window, ...]:
    """Read once, since SB3 makes its envs one by one."""
    return tuple(read_textee(Path(__file__).with_name(EMBEDDED) / f"{split}.jsonl"))


def is_named(source: FilePath) -> bool:
    """Tell whether this is a corpus's name. A folder with such a name is reached as `./name`."""
    return isinstance(source, str) and (source == EMBEDDED or source.partition(":")[0] in CATALOG)


def lasting_name(source: str) -> str:
    """Return a name that means the same corpus from any working folder."""
    path = Path(source).expanduser()
    return str(path.resolve()) if not is_named(source) and path.exists() else source


def corpus_configuration(source: str) -> Configuration:
    """Return the `.conf` files of a corpus. Only a brat corpus on this disk has any."""
    root = Path(source).expanduser().absolute()
    if is_named(source) or not root.exists():
        return {}
    return find_configuration(root)


def unseen_pairs_of(corpus: Corpus) -> UnseenPairs:
    """Return which pairs of a role and a type the corpus allows beyond those of its training."""
    is_from_disk = Path(corpus.name).is_absolute()
    return declared_pairs(corpus_configuration(corpus.name) if is_from_disk else {})
