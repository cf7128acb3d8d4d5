"""The public corpora that loregym knows by name, and the protocol under which each is read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from loregym.corpora import pins
from loregym.corpora.annotations import Corpus
from loregym.corpora.genia import load_genia
from loregym.corpora.options import Options
from loregym.corpora.phee import load_phee
from loregym.corpora.reading import read_corpus
from loregym.corpora.splitting import Splits
from loregym.errors import LoregymError

TEXTEE_FOLDS = ("1", "2", "3", "4", "5")


@dataclass(frozen=True)
class PublicCorpus:
    download: pins.Download
    protocol: Callable[[Path, int], Splits] | None = (
        None  # TextEE's; without one, it is read as any folder
    )

    def load(self, fold: str, options: Options) -> Corpus:
        name, folds = self.download.name, TEXTEE_FOLDS if self.protocol else TEXTEE_FOLDS[:1]
        if fold not in folds:
            raise LoregymError(
                f"{name} has no split {fold!r}; choose {', '.join(f'{name}:{f}' for f in folds)}"
            )
        if self.protocol:
            options.allow_only((), f"{name}, whose windows TextEE's protocol fixes")
        return _read(self, self.download.checked(), fold, options)


@lru_cache(
    maxsize=2
)  # Training makes envs again and again, and the files have just been found unchanged.
def _read(corpus: PublicCorpus, folder: Path, fold: str, options: Options) -> Corpus:
    if corpus.protocol:
        return Corpus(f"{corpus.download.name}:{fold}", corpus.protocol(folder, int(fold)))
    return read_corpus(corpus.download.name, folder, None, options)


CATALOG = {
    corpus.download.name: corpus
    for corpus in (
        PublicCorpus(pins.PHEE, load_phee),
        PublicCorpus(pins.GENIA, load_genia),
        PublicCorpus(pins.CG),
    )
}
