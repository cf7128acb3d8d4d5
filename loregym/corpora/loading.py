"""From what a user names, a catalog name or a path, to a corpus with its splits."""

import hashlib
import os
from pathlib import Path

from loregym.corpora.annotations import SPLITS, Corpus, Window, documents
from loregym.corpora.catalog import CATALOG
from loregym.corpora.textee import read_textee
from loregym.errors import LoregymError

EMBEDDED = "embedded"
CorpusSource = str | os.PathLike[str] | Corpus


def load_corpus(source: CorpusSource = EMBEDDED) -> Corpus:
    """Read `"embedded"`, a catalog name such as `"phee"` or `"phee:2"`, a file, or a folder."""
    if isinstance(source, Corpus):
        return source
    if source == EMBEDDED:
        return Corpus(EMBEDDED, _read_folder(Path(__file__).with_name(EMBEDDED)))
    if isinstance(source, str):
        name, colon, fold = source.partition(":")
        if name in CATALOG:
            return CATALOG[name].load(fold if colon else "1")
    path = Path(source).expanduser().resolve()
    if path.is_dir():
        return Corpus(str(path), _read_folder(path))
    if path.exists():
        note = "The corpus has no split, so its documents were split 80:10:10 with a fixed seed."
        return Corpus(str(path), _split_by_document(read_textee(path)), (note,))
    names = ", ".join((EMBEDDED, *CATALOG))
    raise LoregymError(
        f"unknown corpus {str(source)!r}: there is no such file or folder, and the names are {names}"
    )


def _read_folder(folder: Path) -> dict[str, tuple[Window, ...]]:
    files = {part: sorted(folder.glob(f"{part}.json*")) for part in SPLITS}
    if not any(files.values()):
        raise LoregymError(f"{folder} has no train, dev or test file ending in .json or .jsonl")
    return {part: tuple(window for path in files[part] for window in read_textee(path)) for part in SPLITS}


def _split_by_document(windows: list[Window]) -> dict[str, tuple[Window, ...]]:
    ranked = sorted(documents(windows), key=lambda document: hashlib.sha256(document.id.encode()).digest())
    held = max(1, len(ranked) // 10) if len(ranked) >= 3 else 0
    part_of = {d.id: "test" if i < held else "dev" if i < 2 * held else "train" for i, d in enumerate(ranked)}
    return {part: tuple(window for window in windows if part_of[window.doc_id] == part) for part in SPLITS}


def lasting_name(source: str) -> str:
    """A name for the same corpus from any working folder."""
    if source == EMBEDDED or source.partition(":")[0] in CATALOG:
        return source
    return str(Path(source).expanduser().resolve()) if Path(source).expanduser().exists() else source
