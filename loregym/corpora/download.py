"""Public files that loregym can download, each pinned to a commit and a hash."""

import json
from dataclasses import dataclass
from pathlib import Path

from loregym.downloads import PinnedArchive, PinnedFile
from loregym.errors import LoregymError
from loregym.storage import data_dir, read_text


@dataclass(frozen=True)
class Download:
    """A download is the files that `loregym corpus get` fetches under one name.

    Attributes:
        name: The name that a user gives.
        place: Where the files go, below the data folder.
        credit: Who made them, as it is shown after the download.
        pins_file: A JSON file that lists, under the name, each file's address and hash.
    """

    name: str
    place: str
    credit: str
    pins_file: Path

    @property
    def folder(self) -> Path:
        """This folder holds the files once they are fetched."""
        return data_dir() / self.place

    @property
    def pins(self) -> list[PinnedFile | PinnedArchive]:
        """These are the files and archives to fetch."""
        pins = json.loads(self.pins_file.read_bytes())[self.name]
        return [PinnedArchive(**pin) if "folders" in pin else PinnedFile(**pin) for pin in pins]

    def fetch(self) -> str:
        """Download the files that are missing or damaged, and return the credit and the licence."""
        for pin in self.pins:
            pin.fetch(self.folder)
        licence = self.folder / "LICENSE"
        if not licence.exists():
            return self.credit
        return f"{self.credit}\n\n{read_text(licence).strip()}"

    def is_intact(self) -> bool:
        """Tell whether all the files are there and unchanged."""
        return all(pin.is_intact(self.folder) for pin in self.pins)

    def checked(self) -> Path:
        """Return the folder, or say how to get its files if any is missing or changed."""
        if not self.is_intact():
            raise LoregymError(
                f"files in {self.folder} are missing or changed; "
                f"run `loregym corpus get {self.name}`"
            )
        return self.folder
