"""The files and open streams to extract from, each with a name and decoded in blocks."""

import codecs
import io
import logging
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from loregym.corpora.formats.faults import quote
from loregym.corpora.formats.files import files_below
from loregym.corpora.formats.format import left_out
from loregym.corpora.formats.names import DistinctNames
from loregym.errors import LoregymError, printable
from loregym.storage import FilePath

File = FilePath | IO[str] | IO[bytes]

BLOCK = 2**15
UTF8 = "utf-8-sig"
TEXT_ENDINGS = (".txt", ".text", ".md")
TABLE_ENDINGS = (".csv", ".tsv")
JSON_ENDINGS = (".jsonl", ".ndjson", ".jsonlines", ".json")
RECORD_ENDINGS = TABLE_ENDINGS + JSON_ENDINGS
NOT_TEXT = re.compile("[\0\ud800-\udfff]")

_ADVICE = "save it as UTF-8, or name its encoding (--encoding)"


@dataclass(frozen=True)
class Source:
    """A file or an open stream. Its `name` is the id of its text, where it holds only one."""

    name: str
    origin: Path | IO[Any]
    ending: str  # in lower case, with its dot; empty where there is none
    encoding: str = UTF8

    def __str__(self) -> str:
        return str(self.origin) if isinstance(self.origin, Path) else self.name

    def blocks(self) -> Iterator[str]:
        """The text, with its line ends untouched. No block is empty."""
        decoder = codecs.getincrementaldecoder(self.encoding)()
        line = 1
        origin = self.origin
        with origin.open("rb") if isinstance(origin, Path) else nullcontext(origin) as file:
            ended = False
            while not ended:
                try:
                    block = file.read(BLOCK)
                    ended = not block
                    text = block if isinstance(block, str) else decoder.decode(block, ended)
                except UnicodeError as error:
                    raise self._undecodable(error, line) from error
                self._check_characters(text, line)
                line += text.count("\n")
                if text:
                    yield text

    def lines(self) -> Iterator[str]:
        """The text's lines, each with its line end."""
        pending: list[str] = []
        for block in self.blocks():
            pending.append(block)
            if "\n" in block or "\r" in block:
                # The last line may go on in the next block, if only with the LF after its CR.
                *complete, last = io.StringIO("".join(pending), newline="")
                yield from complete
                pending = [last]
        yield from io.StringIO("".join(pending), newline="")

    def _check_characters(self, text: str, first_line: int) -> None:
        odd = NOT_TEXT.search(text)
        if odd:
            line = first_line + text.count("\n", 0, odd.start())
            raise LoregymError(
                f"{self}, line {line}: {odd[0]!a} is no character of plain text, so this is "
                f"binary data or in another encoding; {_ADVICE}"
            )

    def _undecodable(self, error: UnicodeError, line: int) -> LoregymError:
        if isinstance(self.origin, io.TextIOBase):
            # It decodes ahead of what it returns, so the line is unknown.
            return LoregymError(
                f"{self}: not {self.origin.encoding} text; open it with its own encoding"
            )
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        expected = self.encoding.removesuffix("-sig").upper()
        return LoregymError(f"{self}, line {line}: not {expected} text; {_ADVICE}")


def file_sources(files: Sequence[File], encoding: str, wants_records: bool) -> list[Source]:
    """A source for each file, stream, and text file below a folder. A file named twice has one.

    A file has the name that the corpus readers would give it: its path below the folder that was
    named, or else its own name, without the ending. A folder that has plain texts gives its tables
    and JSON files only with `wants_records`.
    """
    try:
        "".encode(encoding)
    except LookupError as error:
        raise LoregymError(f"unknown text encoding {encoding!r}") from error
    stream_names = DistinctNames("{}#{}")
    sources: dict[tuple[str, object], Source] = {}
    for file in files:
        if isinstance(file, str | os.PathLike):
            for path, name in _paths(file, wants_records):
                source = Source(_without_ending(name), path, path.suffix.lower(), encoding)
                sources.setdefault((source.name, os.path.realpath(path)), source)
        else:
            name = _stream_name(file)
            distinct = stream_names.take(_without_ending(name))
            sources[distinct, id(file)] = Source(distinct, file, name.suffix.lower(), encoding)
    return list(sources.values())


def _without_ending(name: Path) -> str:
    # A file's name need not be valid UTF-8, but an id must be.
    return name.with_suffix("").as_posix().encode(errors="backslashreplace").decode()


def _stream_name(stream: IO[Any]) -> Path:
    if not hasattr(stream, "read"):
        raise LoregymError(
            f"expected a path or an open file, not {quote(stream)}; pass each on its own"
        )
    name = getattr(stream, "name", None)
    file_name = Path(name).name.strip("<>") if isinstance(name, str) else ""
    return Path(file_name or "stream")


def _paths(file: FilePath, wants_records: bool) -> list[tuple[Path, Path]]:
    """Each file that a path stands for, with the part of its path that names it."""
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
    if not stat.S_ISDIR(mode):
        return [(path, Path(path.name))]
    return [(found, found.relative_to(path)) for found in _text_files(path, wants_records)]


def _text_files(folder: Path, wants_records: bool) -> list[Path]:
    files = files_below(folder)
    has_texts = any(path.suffix.lower() in TEXT_ENDINGS for path in files)
    # A table among plain texts is most often a list of them, or an earlier output.
    endings = TEXT_ENDINGS if has_texts and not wants_records else TEXT_ENDINGS + RECORD_ENDINGS
    chosen = [path for path in files if path.suffix.lower() in endings]
    if not chosen:
        raise LoregymError(
            f"{folder} has no files that end in {', '.join(endings)}; "
            f"name the files themselves, as in {folder / '*'}"
        )
    # An .a1 file is read with its text, by a run that needs entities.
    others = [path for path in files if path.suffix.lower() not in (*endings, ".a1")]
    why = f"for not ending in {', '.join(endings)} (name a file to have it read)"
    for note in left_out(others, why):
        logging.getLogger("loregym").warning(printable(note))
    return chosen
