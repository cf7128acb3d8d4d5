"""A public corpus is a download, and perhaps a protocol that fixes its windows and splits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from loregym.corpora.annotations import SPLITS, Corpus, Window, documents
from loregym.corpora.download import Download
from loregym.corpora.formats.reading import read_corpus
from loregym.corpora.options import Options
from loregym.corpora.splits import Splits
from loregym.errors import LoregymError
from loregym.storage import read_text

PINS_FILE = Path(__file__).with_name("pins.json")
TEXTEE_CREDIT = "with the splits of TextEE (Huang et al. 2024)"
TEXTEE_FOLDS = ("1", "2", "3", "4", "5")


@dataclass(frozen=True)
class PublicCorpus:
    """This is one corpus of the catalog.

    Attributes:
        download: Its files. The download's name is the corpus's name.
        protocol: A function from its folder, the number of one of TextEE's five folds and the
            options to that fold's splits. A corpus without one is read as any folder is, and has
            one fold.
        options: The names of the corpus options that the protocol heeds.
    """

    download: Download
    protocol: Callable[[Path, int, Options], Splits] | None = None
    options: tuple[str, ...] = ()

    def load(self, fold: str, options: Options) -> Corpus:
        """Check the downloaded files, and read one fold of them."""
        name = self.download.name
        folds = TEXTEE_FOLDS if self.protocol else TEXTEE_FOLDS[:1]
        if fold not in folds:
            choices = ", ".join(f"{name}:{number}" for number in folds)
            raise LoregymError(f"{name} has no split {fold!r}; choose {choices}")
        if self.protocol:
            options.allow_only(self.options, f"{name}, which follows TextEE's protocol")
        return _read(self, self.download.checked(), fold, options)


# Training makes envs again and again, and the files have just been found unchanged.
@lru_cache(maxsize=2)
def _read(corpus: PublicCorpus, folder: Path, fold: str, options: Options) -> Corpus:
    if corpus.protocol:
        splits = corpus.protocol(folder, int(fold), options)
        return Corpus(f"{corpus.download.name}:{fold}", splits)
    return read_corpus(corpus.download.name, folder, None, options)


def textee_splits(pool: Iterable[Window], folder: Path, fold: int) -> Splits:
    """Split the documents of a pool as TextEE's lists for one fold do, in the lists' order."""
    windows = {document.id: document.windows for document in documents(pool)}
    splits = {}
    for split in SPLITS:
        listed = read_text(folder / "textee_splits" / f"split{fold}" / f"{split}.txt").split()
        names = [name.removesuffix(".txt") for name in listed]  # Some lists name files.
        splits[split] = tuple(window for name in names for window in windows[name])
    return splits
