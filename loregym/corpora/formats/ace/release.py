"""Which documents of an ACE 2005 folder are read, and the two usual splits of them."""

import csv
from dataclasses import replace
from pathlib import Path, PurePosixPath

from loregym.corpora.annotations import SPLITS
from loregym.corpora.download import Download
from loregym.corpora.formats.files import document_name
from loregym.corpora.formats.format import AnnotationFile, left_out
from loregym.corpora.options import Options
from loregym.storage import read_text

ACE_LISTS = Download(
    name="ace2005-splits",
    place="formats/ace",
    credit=(
        "The names of the documents in ACE 2005's two usual splits, from OneIE and nlpcl-lab's "
        "ace2005-preprocessing. The documents themselves are licensed by the LDC."
    ),
    pins_file=Path(__file__).with_name("pins.json"),
)
USUAL = "529/30/40"
RELEASE_DOCUMENTS = 599
_PASSES = ("timex2norm", "adj")  # A release has each document in several stages of annotation.
_INFORMAL = {"cts", "un"}


def select(
    sources: list[AnnotationFile], options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """The documents to read, each with its part if a usual split applies, and notes on them."""
    notes: list[str] = []

    def keep(kept: list[AnnotationFile], why: str) -> list[AnnotationFile]:
        paths = {source.path for source in kept}
        notes.extend(left_out([source.path for source in sources if source.path not in paths], why))
        return kept

    for stage in _PASSES:
        final = [source for source in sources if source.path.parent.name == stage]
        if final:
            sources = keep(final, f"as not in a folder named {stage}")
            break
    name = options.ace_split or _default_split(sources, notes)
    if name == "seeded":
        sources = [replace(source, part=None) for source in sources]
    elif name:
        parts = _usual_split(name)
        listed = [replace(source, part=parts.get(document_name(source.path))) for source in sources]
        sources = keep([source for source in listed if source.part], f"as not in the split {name}")
        notes.append(f"The documents are split by ACE 2005's usual lists of {name}.")
    if not options.informal:
        sources = keep(
            [source for source in sources if not _is_informal(source.path)], "as informal"
        )
    return sources, notes


def _is_informal(path: Path) -> bool:
    return not _INFORMAL.isdisjoint(path.parts[-3:-1])


def _default_split(sources: list[AnnotationFile], notes: list[str]) -> str | None:
    """The usual split, for a folder with no parts of its own and mostly ACE 2005's documents."""
    if any(source.part for source in sources):
        return None
    # A whole release must never get another split merely because the lists are missing.
    if len(sources) != RELEASE_DOCUMENTS and not ACE_LISTS.is_intact():
        notes.append(f"For ACE 2005's usual split, run `loregym corpus get {ACE_LISTS.name}`.")
        return None
    parts = _usual_split(USUAL)
    listed = sum(document_name(source.path) in parts for source in sources)
    return USUAL if 2 * listed >= len(sources) else None


def _usual_split(name: str) -> dict[str, str]:
    """The part of each document."""
    stem = ACE_LISTS.checked() / f"split-{name.replace('/', '-')}"
    if name == USUAL:
        rows = csv.DictReader(read_text(stem.with_suffix(".csv")).splitlines())
        listed = [(row["path"], row["type"]) for row in rows]
    else:
        listed = [
            (path, part) for part in SPLITS for path in read_text(stem / f"{part}.doc.txt").split()
        ]
    return {PurePosixPath(path).name: part for path, part in listed}
