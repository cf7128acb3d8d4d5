"""The public files that loregym can download, each pinned in `pins.json` to a commit and a hash."""

import json
from dataclasses import dataclass
from pathlib import Path

from loregym.downloads import PinnedArchive, PinnedFile
from loregym.errors import LoregymError
from loregym.storage import data_dir, read_text


@dataclass(frozen=True)
class Download:
    name: str
    place: str  # below the data folder
    credit: str

    @property
    def folder(self) -> Path:
        return data_dir() / self.place

    @property
    def pins(self) -> list[PinnedFile | PinnedArchive]:
        pins = json.loads(Path(__file__).with_name("pins.json").read_bytes())[self.name]
        return [PinnedArchive(**pin) if "folders" in pin else PinnedFile(**pin) for pin in pins]

    def fetch(self) -> str:
        """Download the files that are missing or damaged, and return the credit and the licence."""
        for pin in self.pins:
            pin.fetch(self.folder)
        licence = self.folder / "LICENSE"
        return f"{self.credit}\n\n{read_text(licence).strip()}" if licence.exists() else self.credit

    def is_intact(self) -> bool:
        return all(pin.is_intact(self.folder) for pin in self.pins)

    def checked(self) -> Path:
        """The folder, once all that it should hold is there and unchanged."""
        if not self.is_intact():
            raise LoregymError(
                f"files in {self.folder} are missing or changed; run `loregym corpus get {self.name}`"
            )
        return self.folder


_TEXTEE = "with the splits of TextEE (Huang et al. 2024)"
PHEE = Download("phee", "phee", f"PHEE by Sun et al. (2022), {_TEXTEE}")
GENIA = Download(
    "genia2013", "genia2013", f"The Genia task of the BioNLP Shared Task 2013, by DBCLS, {_TEXTEE}"
)
CG = Download(
    "cg2013", "cg2013", "The Cancer Genetics task of the BioNLP Shared Task 2013, by NaCTeM"
)
ACE_LISTS = Download(
    "ace2005-splits",
    "formats/ace",
    "The names of the documents in ACE 2005's two usual splits, from OneIE and nlpcl-lab's "
    "ace2005-preprocessing. The documents themselves are licensed by the LDC.",
)


def download_named(name: str) -> Download:
    """What `corpus get` fetches for `phee`, `phee:2` and the like."""
    downloads = {download.name: download for download in (PHEE, GENIA, CG, ACE_LISTS)}
    if (download := downloads.get(name.partition(":")[0])) is None:
        raise LoregymError(f"{name!r} is not in the catalog, which has: {', '.join(downloads)}")
    return download
