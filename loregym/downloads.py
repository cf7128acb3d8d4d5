"""Pinned downloads: a file arrives whole and with the expected hash, or not at all."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from loregym.errors import LoregymError
from loregym.storage import atomic

GITHUB = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class PinnedFile:
    path: str  # where it goes, below a data folder
    url: str
    sha256: str

    def is_intact(self, folder: Path) -> bool:
        if not (folder / self.path).is_file():
            return False
        with (folder / self.path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256

    def fetch(self, folder: Path) -> Path:
        """Download the file into `folder`, unless it is there and intact."""
        import pooch

        target = folder / self.path
        if self.is_intact(folder):
            return target
        pooch.get_logger().setLevel("WARNING")
        try:
            with atomic(target) as scratch:
                pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=scratch.name, path=scratch.parent)
        except ValueError as error:
            raise LoregymError(f"{self.url} does not have the pinned hash, so it was not kept") from error
        except OSError as error:
            raise LoregymError(f"cannot download {self.url} to {target}: {error}") from error
        return target
