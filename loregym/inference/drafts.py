"""The annotation tools for which a run's guesses can be written, as drafts to correct."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from loregym.inference.brat import BratFolder
from loregym.inference.extractor import TextExtractor
from loregym.inference.label_studio import TaskWriter, label_studio_folder

DraftWriter = BratFolder | TaskWriter


@contextmanager
def _brat(folder: Path, extractor: TextExtractor) -> Iterator[DraftWriter]:
    writer = BratFolder(folder, extractor.player.process.schema, extractor.brat_configuration())
    yield writer
    writer.finish()


def _label_studio(folder: Path, extractor: TextExtractor) -> AbstractContextManager[DraftWriter]:
    return label_studio_folder(folder, extractor.player.process.schema)


DRAFT_FORMATS: dict[str, Callable[[Path, TextExtractor], AbstractContextManager[DraftWriter]]] = {
    "brat": _brat,
    "label-studio": _label_studio,
}
