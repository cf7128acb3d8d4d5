"""What a corpus format must provide, and what its reader takes and gives."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from loregym.corpora.annotations import Window
from loregym.corpora.options import Options


@dataclass(frozen=True)
class AnnotationFile:
    """A file of annotations, with its format and its part: train, dev, test or None."""

    path: Path
    format: "Format"
    part: str | None = None


@dataclass
class FileWindows:
    """The windows of each file that was read, and notes for the user, as on files left out."""

    windows: dict[AnnotationFile, list[Window]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


# A reader gets all files of its format at once, since some choices depend on the whole corpus.
Reader = Callable[[Sequence[AnnotationFile], Options], FileWindows]


@dataclass(frozen=True)
class Format:
    """A way to store a corpus: how to recognise its files, and how to read them.

    A JSON format is recognised by `fits`, from the keys of a file's first object. A format with
    several files to a document is recognised by their endings.
    """

    names: tuple[str, ...]  # what `format=` may say
    description: str  # how a user can tell it, for error messages
    read: Reader
    options: tuple[str, ...] = ()  # the corpus options that the reader heeds
    fits: Callable[[Set[str]], bool] = lambda keys: False
    annotation_endings: tuple[str, ...] = ()
    other_endings: tuple[str, ...] = ()  # of the text, and of annotations that are given with it
    # From a file of a model's output and the gold windows, to windows with the predicted events.
    read_predictions: Callable[[Path, Sequence[Window], Options], list[Window]] | None = None


def file_by_file(read_file: Callable[[Path, Options], list[Window]]) -> Reader:
    """The reader of a format whose files do not depend on each other."""

    def read(sources: Sequence[AnnotationFile], options: Options) -> FileWindows:
        return FileWindows({source: read_file(source.path, options) for source in sources})

    return read


def note_on(places: Sequence[object], about: str) -> list[str]:
    """A note that names the first of some files or lines and counts the rest, if there are any."""
    more = f" and {len(places) - 1:,} more" if len(places) > 1 else ""
    return [f"{about}: {places[0]}{more}."] if places else []


def left_out(paths: Sequence[Path], why: str) -> list[str]:
    return note_on(paths, f"Left out {why}")
