"""Public files that loregym can download, each pinned to a commit and a hash."""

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
    pins_file: Path  # JSON that lists the pins of each download, by its name

    @property
    def folder(self) -> Path:
        return data_dir() / self.place

    @property
    def pins(self) -> list[PinnedFile | PinnedArchive]:
        pins = json.loads(self.pins_file.read_bytes())[self.name]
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
