"""From the parts that a corpus comes with, if any, to train, dev and test."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from loregym.corpora.annotations import SPLITS, Corpus, Window, composed, documents
from loregym.corpora.overlap import Fingerprint, copied_windows

Splits = dict[str, tuple[Window, ...]]


def complete(parts: Mapping[str | None, Sequence[Window]]) -> tuple[Splits, list[str]]:
    """All three splits, and notes on any that had to be made. Windows under None have no part."""
    loose = tuple(parts.get(None, ()))
    if (
        len(parts) == 1 and loose and all(window.split for window in loose)
    ):  # as `corpus convert` writes them
        return {
            part: tuple(window for window in loose if window.split == part) for part in SPLITS
        }, []
    train, dev, test = (tuple(parts.get(part, ())) for part in SPLITS)
    notes = []
    if test and _labelled((*train, *loose, *dev)) and not _labelled(test):
        notes.append(
            f"The test part has no events, so its {len(test):,} windows are left out as unlabelled."
        )
        test = ()
    if loose and (dev or test):
        held_out = {window.tokens for window in (*dev, *test)}
        kept = tuple(w for w in loose if w.tokens not in held_out and w.split in (None, "train"))
        if count := len(loose) - len(kept):
            notes.append(
                f"Left out of train, as they repeat or belong to dev or test: {count:,} windows."
            )
        loose = kept
    train += loose
    if train and not dev and not test:
        train, dev, test = _seeded(train, 2)
        made = (
            "its documents were split 80:10:10 with a fixed seed" if dev else "all of it is train"
        )
        notes.append(
            f"The corpus has no split{'' if dev else ' and under three documents'}, so {made}."
        )
    elif train and not (dev and test):
        cause = "no dev part, so" if test else "no labelled test part, so its dev part is test, and"
        test = test or dev
        train, dev = _seeded(train, 1)
        made = "a tenth of train's documents, drawn with a fixed seed" if dev else "empty"
        notes.append(f"The corpus has {cause} dev is {made}.")
    return {"train": train, "dev": dev, "test": test}, notes


def without_copies(corpus: Corpus) -> Corpus:
    """The corpus with no training text that its dev or test split has too."""
    train = corpus.splits["train"]
    copied = {window.id for window in copies_in_train(corpus)}
    if not copied:
        return corpus
    kept = tuple(window for window in train if window.id not in copied)
    copies = tuple(window for window in train if window.id in copied)
    names = [document.id for document in documents(copies)]
    listed = ", ".join(map(repr, names[:3])) + (", ..." if len(names) > 3 else "")
    note = (
        f"Left out of train, since dev or test has a copy: {len(copies):,} of its {len(train):,} "
        f"windows, from {listed}."
    )
    splits = {**corpus.splits, "train": kept}
    return replace(corpus, splits=splits, copies=copies, notes=(*corpus.notes, note))


def copies_in_train(corpus: Corpus) -> list[Window]:
    """The training windows whose text is in dev or test too."""
    train = corpus.splits.get("train", ())
    held_out = [corpus.splits.get(part, ()) for part in ("dev", "test")]
    if not train or not any(held_out):
        return []
    return copied_windows(train, Fingerprint.of(*held_out))


def _labelled(windows: Iterable[Window]) -> bool:
    return any(window.events for window in windows)


def _seeded(windows: Sequence[Window], held_out: int) -> list[tuple[Window, ...]]:
    """What is left, then `held_out` tenths of the documents. Their ids decide, not their order."""
    ranked = sorted({window.doc_id for window in windows}, key=_rank)
    labelled = {window.doc_id for window in windows if window.events}
    # However small the corpus, one document with events is left to train on.
    spared = max(labelled, key=_rank, default=None)
    ranked.sort(key=lambda name: name == spared)
    size = max(1, len(ranked) // 10) if len(ranked) > held_out else 0
    # A part with no events scores 0 whatever the agent does, so it trades for a document that has some.
    for first in reversed(range(0, held_out * size, size or 1)):
        spare = [i for i in range(held_out * size, len(ranked) - 1) if ranked[i] in labelled]
        if spare and labelled.isdisjoint(ranked[first : first + size]):
            ranked[first], ranked[spare[0]] = ranked[spare[0]], ranked[first]
    group = {name: held_out - i // size for i, name in enumerate(ranked[: held_out * size])}
    return [tuple(w for w in windows if group.get(w.doc_id, 0) == i) for i in range(held_out + 1)]


def _rank(name: str) -> bytes:
    return hashlib.sha256(composed(name).encode(errors="backslashreplace")).digest()
