"""Which files below a path hold a corpus, and in which format."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from loregym.corpora.formats.answer_lines import holds_answers
from loregym.corpora.formats.files import document_name, ending, files_below, sibling
from loregym.corpora.formats.format import AnnotationFile, Format, left_out, note_on
from loregym.corpora.formats.records import first_keys
from loregym.corpora.formats.split_names import assign_splits, splits_in_name
from loregym.corpora.formats.table import known_formats
from loregym.corpora.options import Options
from loregym.errors import LoregymError

_JSON_ENDINGS = (".json", ".jsonl", ".jsonlines", ".ndjson")


def discover(
    root: Path, asked: str | None, options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """Return the files to read, and notes on those passed over. `asked` names a format."""
    if root.is_dir():
        files, notes = _in_folder(root, asked)
        files, split_notes = _with_splits(root, files, options)
        return files, notes + split_notes
    if options.splits:
        raise LoregymError(
            f"the corpus option splits names files and folders, and {root} is one file"
        )
    return [_one_file(root, asked)], []


def companions(path: Path) -> list[Path]:
    """Return the files of the ACE or standoff document that this file belongs to, if any."""
    for format in known_formats():
        endings = format.annotation_endings + format.other_endings
        if ending(path) in endings:
            return _siblings(path, endings)
    return []


def json_format(path: Path, asked: str | None = None) -> Format | None:
    """Return the format that a JSON file's first keys tell, or else the one asked for."""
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
    """A format that is told by its endings takes the folder. Else the JSON files are read."""
    candidates = _candidates(asked)
    paths = files_below(root)
    json_paths = [path for path in paths if ending(path) in _JSON_ENDINGS]
    for format in candidates:
        annotated = _by_document(paths, format.annotation_endings)
        if annotated:
            texts = _by_document(paths, format.other_endings)
            unlabelled = [path for stem, path in texts.items() if stem not in annotated]
            wanted = " or ".join(format.annotation_endings)
            notes = left_out(unlabelled, f"for want of {wanted} annotations")
            files = [AnnotationFile(path, format) for path in annotated.values()]
            if not asked:
                beside = _read_beside_others(json_paths)
                files += beside.values()
                others = [path for path in json_paths if path not in beside]
                notes += left_out(others, "as JSON; see format=")
            return files, notes

    may_be_json = any(not format.annotation_endings for format in candidates)
    return _json_files(root, json_paths if may_be_json else [], asked)


def _read_beside_others(json_paths: list[Path]) -> dict[Path, AnnotationFile]:
    files = {}
    for path in json_paths:
        with suppress(LoregymError):  # A file that is no part of the corpus may hold anything.
            format = json_format(path)
            if format and format.read_beside_others:
                files[path] = AnnotationFile(path, format)
    return files


def _json_files(
    root: Path, paths: list[Path], asked: str | None
) -> tuple[list[AnnotationFile], list[str]]:
    formats = {path: json_format(path, asked) for path in paths}
    files = [AnnotationFile(path, format) for path, format in formats.items() if format]
    unknown = [path for path, format in formats.items() if not format]
    _refuse_unreadable_splits(root, files, unknown)
    if len(unknown) == 1 and not files:
        raise _unknown(unknown[0])
    if not files:
        raise LoregymError(f"{root} has no {asked or 'corpus'} files; {_described_formats()}")
    answers = list(filter(holds_answers, unknown))
    others = [path for path in unknown if path not in answers]
    notes = left_out(answers, "as answers, which `train` takes with --answers")
    return files, notes + left_out(others, "as empty or in no known format")


def _refuse_unreadable_splits(root: Path, files: list[AnnotationFile], unknown: list[Path]) -> None:
    """Passing over the only train or dev file would have that split made anew from the others."""

    def named_splits(path: Path) -> set[str]:
        return splits_in_name(path.relative_to(root).as_posix())

    present = {split for file in files for split in named_splits(file.path)}
    missing = {"train", "dev"} - present
    for path in unknown:
        if missing & named_splits(path):
            raise _unknown(path)


def _by_document(files: list[Path], endings: Sequence[str]) -> dict[Path, Path]:
    """Each document's file with the earliest of these endings, by its path without the ending."""
    found: dict[Path, Path] = {}
    for wanted in endings:
        for path in files:
            if ending(path) == wanted:
                found.setdefault(path.with_name(document_name(path)), path)
    return found


def _with_splits(
    root: Path, files: list[AnnotationFile], options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """Give each file its split.

    A file with none may well repeat the train split, so it is left out if there is one.
    """
    paths = [file.path for file in files]
    by_file_name = {file.path for file in files if not file.format.annotation_endings}
    splits = assign_splits(root, paths, by_file_name, options.splits)
    files = [replace(file, split=splits[file.path]) for file in files]
    assigned = [file for file in files if file.split]
    unassigned = [file.path for file in files if not file.split]
    if "train" in splits.values():
        return assigned, left_out(unassigned, "as not in train, dev or test")
    if assigned:
        return files, note_on(unassigned, "Read as train, beside dev or test")
    return files, []


def _one_file(path: Path, asked: str | None) -> AnnotationFile:
    for format in _candidates(asked):
        if ending(path) in format.annotation_endings:
            return AnnotationFile(path, format)
        is_companion = ending(path) in format.other_endings
        annotations = _siblings(path, format.annotation_endings) if is_companion else []
        if annotations:
            return AnnotationFile(annotations[0], format)
        is_meant = asked or (is_companion and not _starts_as_json(path))
        if format.annotation_endings and is_meant:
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
    if _starts_as_json(path) and holds_answers(path):
        return LoregymError(
            f"{path} holds answers, which label their sentences only in part, so it is no corpus "
            "and gives no score; train on it with --answers, beside a corpus"
        )
    return LoregymError(f"{path} is empty or in no known format; {_described_formats()}")


def _described_formats() -> str:
    return f"loregym reads {'; '.join(format.description for format in known_formats())}"
