"""Pinned downloads: a file or a folder arrives whole and with the expected hash, or not at all."""

import hashlib
import tarfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from loregym.errors import LoregymError
from loregym.storage import atomic, scratch_folder

GITHUB = "https://raw.githubusercontent.com"
MAX_UNPACKED_BYTES = 2**29


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _has_hash(path: Path, sha256: str) -> bool:
    return path.is_file() and _sha256(path.read_bytes()) == sha256


def _retrieve(url: str, sha256: str | None, target: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    known_hash = f"sha256:{sha256}" if sha256 else None
    pooch.retrieve(url, known_hash, fname=target.name, path=target.parent)


@dataclass(frozen=True)
class PinnedFile:
    """A file at an address, with the hash that it must have."""

    path: str  # where it goes, below a data folder
    url: str
    sha256: str

    def is_intact(self, folder: Path) -> bool:
        """Tell whether the file is in `folder`, with the pinned hash."""
        return _has_hash(folder / self.path, self.sha256)

    def fetch(self, folder: Path) -> Path:
        """Download the file into `folder`, unless it is there and intact."""
        target = folder / self.path
        if self.is_intact(folder):
            return target
        try:
            with atomic(target) as scratch:
                _retrieve(self.url, self.sha256, scratch)
        except ValueError as error:
            raise LoregymError(
                f"{self.url} does not have the pinned hash, so it was not kept"
            ) from error
        except OSError as error:
            raise LoregymError(f"cannot download {self.url} to {target}: {error}") from error
        return target


def digest(files: Mapping[str, bytes]) -> str:
    """Return one hash for a folder's files: that of `sha256sum`'s sorted listing."""
    listing = "".join(f"{_sha256(files[name])}  {name}\n" for name in sorted(files))
    return _sha256(listing.encode(errors="backslashreplace"))


@dataclass(frozen=True)
class PinnedArchive:
    """Folders from a repository's tar archive. Its bytes vary, so the files in it are pinned."""

    url: str
    inside: str  # the folder of the repository that holds them
    folders: Mapping[str, str]  # the digest of each
    suffixes: list[str]  # of the files that are taken
    licence: str | None = None  # the hash of its file named LICENSE, wherever that lies

    def is_intact(self, folder: Path) -> bool:
        """Tell whether `folder` holds any licence and every folder, with the pinned hashes."""
        if self.licence and not _has_hash(folder / "LICENSE", self.licence):
            return False
        return all(self._digest(folder / name) == pinned for name, pinned in self.folders.items())

    def _digest(self, folder: Path) -> str:
        paths = [path for path in folder.glob("*") if self._takes(path.name)]
        return digest({path.name: path.read_bytes() for path in paths})

    def _takes(self, name: str) -> bool:
        return name.endswith(tuple(self.suffixes)) and not name.startswith(".")

    def fetch(self, folder: Path) -> None:
        """Download and unpack the archive into `folder`, unless all is there and intact."""
        if self.is_intact(folder):
            return
        try:
            with scratch_folder(folder) as scratch:
                _retrieve(self.url, None, scratch / "archive")
                for item in self._unpack(scratch):
                    if (folder / item).exists():
                        (folder / item).rename(scratch / f"replaced-{item}")
                    (scratch / item).rename(folder / item)
        except (OSError, EOFError, tarfile.TarError, zlib.error) as error:
            raise LoregymError(f"cannot download {self.url} to {folder}: {error}") from error

    def _unpack(self, scratch: Path) -> list[str]:
        """Write the wanted folders and any licence beside the archive, and return their names.

        No name from the archive reaches the disk before the digests have vouched for it.
        """
        contents: dict[str, dict[str, bytes]] = {name: {} for name in self.folders}
        licence = None
        size = 0
        with tarfile.open(scratch / "archive") as archive:
            for member in archive:
                size += tarfile.BLOCKSIZE + member.size
                if size > MAX_UNPACKED_BYTES:
                    raise LoregymError(
                        f"{self.url} unpacks past the limit of {MAX_UNPACKED_BYTES:,} bytes"
                    )
                file = archive.extractfile(member) if member.isfile() else None
                if file is None:
                    continue
                match PurePosixPath(member.name).parts:
                    case (*_, "LICENSE"):
                        content = file.read()
                        if _sha256(content) == self.licence:
                            licence = content
                    case (_, self.inside, part, name) if part in contents and self._takes(name):
                        contents[part][name] = file.read()
        digests = {part: digest(files) for part, files in contents.items()}
        lacks_licence = self.licence is not None and licence is None
        if lacks_licence or digests != dict(self.folders):
            raise LoregymError(
                f"the files in {self.url} do not have the pinned hashes, so none was kept"
            )
        for part, files in contents.items():
            (scratch / part).mkdir()
            for name, content in files.items():
                (scratch / part / name).write_bytes(content)
        if licence is None:
            return list(contents)
        (scratch / "LICENSE").write_bytes(licence)
        return [*contents, "LICENSE"]
