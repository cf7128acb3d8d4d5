"""The public corpora that loregym can download, each pinned to a commit and to its files' hashes."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from loregym.corpora.annotations import Corpus, Window
from loregym.corpora.phee import load_phee
from loregym.downloads import PinnedFile
from loregym.errors import LoregymError
from loregym.storage import data_dir


@dataclass(frozen=True)
class PublicCorpus:
    name: str
    credit: str
    folds: int
    read: Callable[[Path, int], Mapping[str, tuple[Window, ...]]]

    @property
    def folder(self) -> Path:
        return data_dir() / self.name

    @property
    def files(self) -> list[PinnedFile]:
        pins = json.loads(Path(__file__).with_name("pins.json").read_bytes())
        return [PinnedFile(**pin) for pin in pins[self.name]]

    def download(self) -> str:
        """Fetch the files that are missing or damaged, and return the licence."""
        for file in self.files:
            file.fetch(self.folder)
        return (self.folder / "LICENSE").read_text(encoding="utf-8")

    def load(self, fold: str) -> Corpus:
        if fold not in map(str, range(1, self.folds + 1)):
            raise LoregymError(
                f"{self.name} has no split {fold!r}; choose {self.name}:1 to {self.name}:{self.folds}"
            )
        for file in self.files:
            if not file.is_intact(self.folder):
                raise LoregymError(
                    f"{self.folder / file.path} is missing or changed; run `loregym corpus get {self.name}`"
                )
        return Corpus(f"{self.name}:{fold}", self.read(self.folder, int(fold)))


CATALOG = {
    corpus.name: corpus
    for corpus in (
        PublicCorpus(
            "phee", "PHEE by Sun et al. (2022), with the splits of TextEE (Huang et al. 2024)", 5, load_phee
        ),
    )
}


def public_corpus(name: str) -> PublicCorpus:
    """The catalog's entry for `phee`, `phee:2` and the like."""
    if (corpus := CATALOG.get(name.partition(":")[0])) is None:
        raise LoregymError(f"{name!r} is not in the catalog, which has: {', '.join(CATALOG)}")
    return corpus
