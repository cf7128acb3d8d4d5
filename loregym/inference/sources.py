"""The texts to extract from: files, open streams and strings, each with an id and read in blocks."""

import codecs
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from loregym.corpora.names import DistinctNames
from loregym.corpora.readers.faults import quote
from loregym.errors import LoregymError
from loregym.storage import FilePath

File = FilePath | IO[str] | IO[bytes]

BLOCK = 2**15
UTF8 = "utf-8-sig"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_ADVICE = "save it as UTF-8, or name its encoding (--encoding)"


@dataclass(frozen=True)
class Source:
    id: str
    origin: Path | IO[Any]
    encoding: str = UTF8

    def __str__(self) -> str:
        return str(self.origin) if isinstance(self.origin, Path) else self.id

    def blocks(self) -> Iterator[str]:
        """The text with its line ends untouched. A byte-order mark left in it becomes a space."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line, begun, more = 1, False, True
        with ExitStack() as stack:
            file = (
                stack.enter_context(self.origin.open("rb"))
                if isinstance(self.origin, Path)
                else self.origin
            )
            while more:
                try:
                    block = file.read(BLOCK)
                    more = bool(block)
                    text = block if isinstance(block, str) else decoder.decode(block, not more)
                except UnicodeError as error:
                    raise self._undecodable(file, error, line) from error
                if odd := _NOT_TEXT.search(text):
                    line += text.count("\n", 0, odd.start())
                    raise LoregymError(
                        f"{self}, line {line}: {odd[0]!a} is no character of plain text, so this is "
                        f"binary data or in another encoding; {_ADVICE}"
                    )
                yield " " + text[1:] if not begun and text.startswith("\ufeff") else text
                line, begun = line + text.count("\n"), begun or bool(text)

    def _undecodable(self, file: IO[Any], error: UnicodeError, line: int) -> LoregymError:
        if isinstance(
            file, io.TextIOBase
        ):  # It decodes ahead of what it returns, so the line is unknown.
            return LoregymError(f"{self}: not {file.encoding} text; open it with its own encoding")
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        return LoregymError(
            f"{self}, line {line}: not {self.encoding.removesuffix('-sig').upper()} text; {_ADVICE}"
        )


def file_sources(files: Sequence[File], encoding: str = UTF8) -> list[Source]:
    """Check that each file can be read, and name it as the corpus readers would name it in a folder."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise LoregymError(f"unknown text encoding {encoding!r}") from error
    origins = list(map(_checked, files))
    places = {path: Path(os.path.abspath(path)) for path in origins if isinstance(path, Path)}  # noqa: PTH100
    top = os.path.commonpath([place.parent for place in places.values()]) if places else ""
    ids = DistinctNames("{}#{}")

    def name(origin: Path | IO[Any]) -> str:
        if isinstance(origin, Path):
            return places[origin].relative_to(top).with_suffix("").as_posix()
        own = getattr(origin, "name", None)
        return Path(own).stem.strip("<>") if own and isinstance(own, str) else "stream"

    # A file's name need not be valid UTF-8, but an id must be.
    return [
        Source(ids.take(name(o).encode(errors="replace").decode()), o, encoding) for o in origins
    ]


def text_sources(text: str | Iterable[str]) -> Iterator[Source]:
    for name, each in [("text", text)] if isinstance(text, str) else _numbered(text):
        yield Source(name, io.StringIO(each, newline=""))


def _numbered(texts: Iterable[str]) -> Iterator[tuple[str, str]]:
    for i, text in enumerate(texts):
        if not isinstance(text, str):
            raise LoregymError(f"text= takes a string or several, not {quote(text)}")
        yield f"text{i}", text


def _checked(file: File) -> Path | IO[Any]:
    if not isinstance(file, str | os.PathLike):
        if not hasattr(file, "read"):
            raise LoregymError(
                f"expected a path or an open file, not {quote(file)}; pass each on its own"
            )
        return file
    path = Path(file)
    try:
        mode = path.stat().st_mode
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        if isinstance(file, str) and re.search(r"\s", file):
            raise LoregymError(
                f"{quote(file)}: {cause}; if that is the text itself, pass text="
            ) from error
        raise LoregymError(f"{path}: {cause}") from error
    if stat.S_ISDIR(mode):
        raise LoregymError(f"{path} is a folder; name its files, as in {path / '*.txt'}")
    if not os.access(path, os.R_OK):
        raise LoregymError(f"{path}: Permission denied")
    return path
