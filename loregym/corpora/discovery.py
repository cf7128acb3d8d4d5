"""Which files below a path hold a corpus, and in which format."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from loregym.corpora.options import Options
from loregym.corpora.parts import assign_parts, part_words
from loregym.corpora.readers.records import json_values
from loregym.corpora.readers.siblings import APF, document_name, ending, sibling
from loregym.errors import LoregymError

MAX_FILES = 500_000
# What `format=` may say, and the reader that it means.
FORMATS = {
    "textee": "textee",
    "oneie": "textee",
    "dygie": "dygie",
    "nlpcl": "nlpcl",
    "brat": "standoff",
    "bionlp": "standoff",
    "standoff": "standoff",
    "ace": "ace",
}
_JSON = (".json", ".jsonl", ".jsonlines", ".ndjson")
# For each format with two files to a document: the endings of its annotations, and of its other files.
_PAIRED = {"ace": ((APF,), (".sgm",)), "standoff": ((".ann", ".a2"), (".txt", ".a1"))}
_KNOWN = (
    "loregym reads ACE (.sgm with .apf.xml), brat (.txt with .ann), BioNLP (.txt with .a1 and .a2), and JSON "
    "with the key event_mentions (TextEE, OneIE), golden-event-mentions (nlpcl-lab), or sentences with "
    "events or ner (DyGIE++)"
)


@dataclass(frozen=True)
class Source:
    path: Path
    reader: str  # a value of FORMATS, or "eeqa" for DyGIE++ with one sentence a line
    part: str | None = None


def discover(root: Path, format: str | None, options: Options) -> tuple[list[Source], list[str]]:
    """The files to read, and notes on those that are passed over."""
    if format is not None and format not in FORMATS:
        raise LoregymError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    reader = FORMATS[format] if format else None
    if not root.is_dir():
        if options.splits:
            raise LoregymError(
                f"the corpus option splits names files and folders, and {root} is one file"
            )
        return [_one_file(root, reader)], []
    files = files_below(root)
    records = [path for path in files if ending(path) in _JSON]
    for kind, (endings, others) in _PAIRED.items():
        if reader in (None, kind) and (annotated := _by_document(files, endings)):
            sources = [Source(path, kind) for path in annotated.values()]
            unlabelled = [
                path for stem, path in _by_document(files, others).items() if stem not in annotated
            ]
            notes = left_out(unlabelled, f"for want of {' or '.join(endings)} annotations")
            notes += left_out([] if reader else records, "as JSON; see format=")
            sources, about_parts = _in_parts(root, sources, options)
            return sources, notes + about_parts
    readers = {
        path: _json_reader(path, reader) for path in (records if reader not in _PAIRED else ())
    }
    sources = [Source(path, kind) for path, kind in readers.items() if kind]
    unknown = [path for path, kind in readers.items() if not kind]
    sources, notes = _in_parts(root, sources, options) if sources else ([], [])
    missing = {"train", "dev"} - {source.part for source in sources}
    for path in unknown:
        if missing & part_words(path.relative_to(root).as_posix()):
            raise _unknown(path)
    if not sources:
        raise LoregymError(f"{root} has no {format or 'corpus'} files; {_KNOWN}")
    return sources, left_out(unknown, "as empty or in no known format") + notes


def left_out(paths: list[Path], why: str) -> list[str]:
    return _note(f"Left out {why}", paths)


def _note(about: str, paths: list[Path]) -> list[str]:
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    return [f"{about}: {paths[0]}{more}."] if paths else []


def companions(path: Path) -> list[Path]:
    """The files of the ACE or standoff document that this one belongs to, if it does."""
    kinds = [annotations + others for annotations, others in _PAIRED.values()]
    return [
        found
        for own in kinds
        if ending(path) in own
        for each in own
        if (found := sibling(path, each))
    ]


def files_below(root: Path) -> list[Path]:
    """Every file below a folder, except hidden ones such as those that macOS and editors leave."""
    files: list[Path] = []
    visited = set()
    for folder, folders, names in os.walk(root, onerror=_unreadable, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith(".")]
        if len(files) + len(visited) > MAX_FILES:
            raise LoregymError(
                f"{root} holds more than {MAX_FILES:,} files; name the corpus's own folder"
            )
    return files


def _unreadable(error: OSError) -> None:
    raise LoregymError(f"{error.filename}: {error.strerror}") from error


def _by_document(files: list[Path], endings: tuple[str, ...]) -> dict[Path, Path]:
    """Each document's file with the earliest of these endings, under its path without the ending."""
    found: dict[Path, Path] = {}
    for wanted in endings:
        for path in files:
            if ending(path) == wanted:
                found.setdefault(path.with_name(document_name(path)), path)
    return found


def _in_parts(
    root: Path, sources: list[Source], options: Options
) -> tuple[list[Source], list[str]]:
    """Beside a train part, a file of no part may well repeat the others. Without one, it is the rest."""
    paths = [source.path for source in sources]
    parts = assign_parts(root, paths, sources[0].reader not in _PAIRED, options.splits)
    sources = [replace(source, part=parts[source.path]) for source in sources]
    named = [source for source in sources if source.part]
    loose = [source.path for source in sources if source.part is None]
    if "train" in parts.values():
        return named, left_out(loose, "as not in train, dev or test")
    return sources, _note("Read as train, beside dev or test", loose if named else [])


def _one_file(path: Path, reader: str | None) -> Source:
    for kind, (endings, others) in _PAIRED.items():
        if reader not in (None, kind):
            continue
        if ending(path) in endings:
            return Source(path, kind)
        is_other = ending(path) in others
        if is_other and (
            found := next(filter(None, (sibling(path, own) for own in endings)), None)
        ):
            return Source(found, kind)
        if reader or (is_other and not _starts_as_json(path)):
            raise LoregymError(
                f"{path} has no {' or '.join(endings)} file of the same name beside it"
            )
    if (reader or ending(path) in _JSON or _starts_as_json(path)) and (
        found_reader := _json_reader(path, reader)
    ):
        return Source(path, found_reader)
    raise _unknown(path)


def _starts_as_json(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n[").startswith(b"{")


def _json_reader(path: Path, asked: str | None) -> str | None:
    """The first object's keys tell the format."""
    _, first = next(json_values(path), (0, None))
    keys = first.keys() if isinstance(first, dict) else set()
    if asked == "dygie" and "sentences" not in keys and "sentence" in keys:
        return "eeqa"
    if asked and keys:
        return asked
    if "event_mentions" in keys:
        return "textee"
    if "golden-event-mentions" in keys:
        return "nlpcl"
    if "sentences" in keys and keys & {"events", "ner", "relations", "clusters"}:
        return "dygie"
    return "eeqa" if keys >= {"sentence", "event"} else None


def _unknown(path: Path) -> LoregymError:
    return LoregymError(f"{path} is empty or in no known format; {_KNOWN}")
