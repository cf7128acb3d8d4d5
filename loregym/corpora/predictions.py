"""Writing an agent's predictions for a corpus: as TextEE's JSON Lines, or as BioNLP's files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from loregym.corpora.annotations import Window
from loregym.corpora.formats.brat.a2_files import write_a2_files
from loregym.corpora.formats.textee import write_textee
from loregym.errors import LoregymError
from loregym.outputs import Place, check_file, check_folder

FORMATS = ("textee", "bionlp")


def check_predictions(
    path: Path, format: str, *, overwrite: bool, inputs: Iterable[Place] = ()
) -> None:
    """Refuse a format that is unknown, and a file or folder that may not be written."""
    if format not in FORMATS:
        raise LoregymError(
            f"unknown format {format!r} for predictions; choose from {', '.join(FORMATS)}"
        )
    if format == "bionlp":
        check_folder(path, overwrite=overwrite, inputs=inputs, loss="the .a2 files in it")
    else:
        check_file(path, overwrite=overwrite, inputs=inputs)


def write_predictions(path: Path, format: str, predicted: Sequence[Window]) -> None:
    """Write a file of JSON Lines, or for `bionlp` a folder with an `.a2` file for each document."""
    if format == "bionlp":
        write_a2_files(path, predicted)
    else:
        write_textee(path, predicted)
