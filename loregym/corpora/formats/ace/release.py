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
DEFAULT_SPLIT = "529/30/40"
RELEASE_DOCUMENTS = 599
# A release has each document in several stages of annotation. The first of these is the latest.
_FINAL_STAGES = ("timex2norm", "adj")
_INFORMAL_GENRES = {"cts", "un"}


def select_documents(
    files: list[AnnotationFile], options: Options
) -> tuple[list[AnnotationFile], list[str]]:
    """Return the files to read, each with its split if a usual one applies, and notes on them."""
    notes: list[str] = []

    def keep(kept: list[AnnotationFile], why: str) -> list[AnnotationFile]:
        kept_paths = {file.path for file in kept}
        others = [file.path for file in files if file.path not in kept_paths]
        notes.extend(left_out(others, why))
        return kept

    for stage in _FINAL_STAGES:
        final = [file for file in files if file.path.parent.name == stage]
        if final:
            files = keep(final, f"as not in a folder named {stage}")
            break
    name = options.ace_split or _default_split(files, notes)
    if name == "seeded":
        files = [replace(file, split=None) for file in files]
    elif name:
        splits = _usual_split(name)
        files = [replace(file, split=splits.get(document_name(file.path))) for file in files]
        listed = [file for file in files if file.split]
        files = keep(listed, f"as not in the split {name}")
        notes.append(f"The documents are split by ACE 2005's usual lists of {name}.")
    if not options.informal:
        formal = [file for file in files if not _is_informal(file.path)]
        files = keep(formal, "as informal")
    return files, notes


def _is_informal(path: Path) -> bool:
    return not _INFORMAL_GENRES.isdisjoint(path.parts[-3:-1])


def _default_split(files: list[AnnotationFile], notes: list[str]) -> str | None:
    """Choose the usual split for a folder with none of its own and mostly ACE 2005's files."""
    if any(file.split for file in files):
        return None
    # A whole release must never get another split merely because the lists are missing.
    if len(files) != RELEASE_DOCUMENTS and not ACE_LISTS.is_intact():
        notes.append(f"For ACE 2005's usual split, run `loregym corpus get {ACE_LISTS.name}`.")
        return None
    splits = _usual_split(DEFAULT_SPLIT)
    listed = sum(document_name(file.path) in splits for file in files)
    return DEFAULT_SPLIT if 2 * listed >= len(files) else None


def _usual_split(name: str) -> dict[str, str]:
    """Return the split of each document, by the published lists that have this name."""
    stem = ACE_LISTS.checked() / f"split-{name.replace('/', '-')}"
    if name == DEFAULT_SPLIT:
        rows = csv.DictReader(read_text(stem.with_suffix(".csv")).splitlines())
        by_path = {row["path"]: row["type"] for row in rows}
    else:
        by_path = {}
        for split in SPLITS:
            paths = read_text(stem / f"{split}.doc.txt").split()
            by_path |= dict.fromkeys(paths, split)
    return {PurePosixPath(path).name: split for path, split in by_path.items()}
