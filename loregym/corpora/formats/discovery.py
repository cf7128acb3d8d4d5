"""Which files below a path hold a corpus, and in which format."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loregym.corpora.formats.files import document_name, ending, files_below, sibling
from loregym.corpora.formats.format import AnnotationFile, Format, left_out, note_on
from loregym.corpora.formats.records import first_keys
from loregym.corpora.formats.split_names import assign_parts, part_words
from loregym.corpora.formats.table import known_formats
from loregym.corpora.options import Options
from loregym.errors import LoregymError

_JSON_ENDINGS = (".json", ".jsonl", ".jsonlines", ".ndjson")


def discover(
    root: Path, asked: str | None, options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """The files to read, and notes on those passed over. `asked` is the name of a format."""
    if root.is_dir():
        sources, notes = _in_folder(root, asked)
        sources, about_parts = _in_parts(root, sources, options)
        return sources, notes + about_parts
    if options.splits:
        raise LoregymError(
            f"the corpus option splits names files and folders, and {root} is one file"
        )
    return [_one_file(root, asked)], []


def companions(path: Path) -> list[Path]:
    """The files of the ACE or standoff document that this one belongs to, if it does."""
    for format in known_formats():
        endings = format.annotation_endings + format.other_endings
        if ending(path) in endings:
            return _siblings(path, endings)
    return []


def json_format(path: Path, asked: str | None = None) -> Format | None:
    """The format that the keys of a JSON file's first object tell, or else the one asked for."""
    keys = first_keys(path)
    candidates = _candidates(asked)
    fallback = candidates[0] if asked and keys else None
    return next((format for format in candidates if format.fits(keys)), fallback)


def _candidates(asked: str | None) -> list[Format]:
    candidates = [format for format in known_formats() if asked is None or asked in format.names]
    if not candidates:
        names = dict.fromkeys(name for format in known_formats() for name in format.names)
        raise LoregymError(f"unknown format {asked!r}; choose from {', '.join(names)}")
    return candidates


def _in_folder(root: Path, asked: str | None) -> tuple[list[AnnotationFile], list[str]]:
    candidates = _candidates(asked)
    files = files_below(root)
    json_files = [path for path in files if ending(path) in _JSON_ENDINGS]
    for format in candidates:
        annotated = _by_document(files, format.annotation_endings)
        if annotated:
            texts = _by_document(files, format.other_endings)
            unlabelled = [path for stem, path in texts.items() if stem not in annotated]
            wanted = " or ".join(format.annotation_endings)
            notes = left_out(unlabelled, f"for want of {wanted} annotations")
            notes += left_out([] if asked else json_files, "as JSON; see format=")
            return [AnnotationFile(path, format) for path in annotated.values()], notes

    may_be_json = any(not format.annotation_endings for format in candidates)
    formats = {path: json_format(path, asked) for path in json_files if may_be_json}
    sources = [AnnotationFile(path, format) for path, format in formats.items() if format]
    unknown = [path for path, format in formats.items() if not format]
    _refuse_unreadable_parts(root, sources, unknown)
    if len(unknown) == 1 and not sources:
        raise _unknown(unknown[0])
    if not sources:
        raise LoregymError(f"{root} has no {asked or 'corpus'} files; {_described_formats()}")
    return sources, left_out(unknown, "as empty or in no known format")


def _refuse_unreadable_parts(
    root: Path, sources: list[AnnotationFile], unknown: list[Path]
) -> None:
    """Passing over the only train or dev file would have that part made anew from the others."""

    def named_parts(path: Path) -> set[str]:
        return part_words(path.relative_to(root).as_posix())

    present = {part for source in sources for part in named_parts(source.path)}
    missing = {"train", "dev"} - present
    for path in unknown:
        if missing & named_parts(path):
            raise _unknown(path)


def _by_document(files: list[Path], endings: Sequence[str]) -> dict[Path, Path]:
    """Each document's file with the earliest of these endings, by its path without the ending."""
    found: dict[Path, Path] = {}
    for wanted in endings:
        for path in files:
            if ending(path) == wanted:
                found.setdefault(path.with_name(document_name(path)), path)
    return found


def _in_parts(
    root: Path, sources: list[AnnotationFile], options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """A file of no part may well repeat a train part. Where there is none, it is the train part."""
    paths = [source.path for source in sources]
    by_file_name = not sources[0].format.annotation_endings
    listed = {str(part): names for part, names in options.splits.items()}
    parts = assign_parts(root, paths, by_file_name, listed)
    sources = [replace(source, part=parts[source.path]) for source in sources]
    named = [source for source in sources if source.part]
    loose = [source.path for source in sources if source.part is None]
    if "train" in parts.values():
        return named, left_out(loose, "as not in train, dev or test")
    return sources, note_on(loose if named else [], "Read as train, beside dev or test")


def _one_file(path: Path, asked: str | None) -> AnnotationFile:
    for format in _candidates(asked):
        if ending(path) in format.annotation_endings:
            return AnnotationFile(path, format)
        is_companion = ending(path) in format.other_endings
        annotations = _siblings(path, format.annotation_endings) if is_companion else []
        if annotations:
            return AnnotationFile(annotations[0], format)
        if format.annotation_endings and (asked or (is_companion and not _starts_as_json(path))):
            wanted = " or ".join(format.annotation_endings)
            raise LoregymError(f"{path} has no {wanted} file of the same name beside it")
    is_json = asked or ending(path) in _JSON_ENDINGS or _starts_as_json(path)
    recognised = json_format(path, asked) if is_json else None
    if recognised is None:
        raise _unknown(path)
    return AnnotationFile(path, recognised)


def _siblings(path: Path, endings: Sequence[str]) -> list[Path]:
    siblings = (sibling(path, wanted) for wanted in endings)
    return [found for found in siblings if found]


def _starts_as_json(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n[").startswith(b"{")


def _unknown(path: Path) -> LoregymError:
    return LoregymError(f"{path} is empty or in no known format; {_described_formats()}")


def _described_formats() -> str:
    return f"loregym reads {'; '.join(format.description for format in known_formats())}"
