"""What a corpus format must provide, and what its reader takes and gives."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from loregym.corpora.annotations import Window
from loregym.corpora.options import Options


@dataclass(frozen=True)
class AnnotationFile:
    """This is a file to read, with its format and its split, if its place gives it one."""

    path: Path
    format: "Format"
    split: str | None = None


@dataclass
class FileWindows:
    """A reader gives the windows of each file, and notes for the user, as on files left out."""

    windows: dict[AnnotationFile, list[Window]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


# A reader gets all files of its format at once, since some choices depend on the whole corpus.
Reader = Callable[[Sequence[AnnotationFile], Options], FileWindows]


@dataclass(frozen=True)
class Format:
    """A format is a way to store a corpus: how to recognise its files, and how to read them.

    A JSON format is recognised by `fits`. Any other is recognised by the endings of its files.

    Attributes:
        names: What `format=` may say.
        description: How a user can tell the format, for error messages.
        read: Its reader. `file_by_file` makes one from a function that reads one file.
        options: The corpus options that the reader heeds.
        fits: Whether the keys of a JSON file's first object are this format's.
        annotation_endings: The endings of the files that hold the gold, such as `.ann`.
        other_endings: The endings of the text, and of annotations that are given with it.
        read_predictions: A function from a file of a model's output, the gold windows and the
            options, to windows with the predicted events.
        read_beside_others: Whether this JSON format is read even in a folder of standoff files.
    """

    names: tuple[str, ...]
    description: str
    read: Reader
    options: tuple[str, ...] = ()
    fits: Callable[[Set[str]], bool] = lambda keys: False
    annotation_endings: tuple[str, ...] = ()
    other_endings: tuple[str, ...] = ()
    read_predictions: Callable[[Path, Sequence[Window], Options], list[Window]] | None = None
    read_beside_others: bool = False


def file_by_file(read_file: Callable[[Path, Options], list[Window]]) -> Reader:
    """Make the reader of a format whose files do not depend on each other."""

    def read(files: Sequence[AnnotationFile], options: Options) -> FileWindows:
        return FileWindows({file: read_file(file.path, options) for file in files})

    return read


def note_on(places: Sequence[object], about: str) -> list[str]:
    """Return a note that names the first of some files or lines, or no note if there is none."""
    if not places:
        return []
    more = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
    return [f"{about}: {places[0]}{more}."]


def left_out(paths: Sequence[Path], why: str) -> list[str]:
    """Return a note that these files were left out, and why, or no note if there is none."""
    return note_on(paths, f"Left out {why}")
