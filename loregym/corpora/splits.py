"""Train, dev and test: making the splits that a corpus lacks, and keeping them apart.

Which of a corpus's files belong to which split is decided in `formats/split_names.py`.
"""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from loregym.corpora.annotations import SPLITS, Corpus, Window, composed, documents
from loregym.corpora.overlap import Fingerprint, copied_windows

Splits = dict[str, tuple[Window, ...]]

_SPLIT_BY_SEED = "The corpus has no split, so its documents were split 80:10:10 with a fixed seed."
_TOO_SMALL_TO_SPLIT = "The corpus has no split and under three documents, so all of it is train."


def complete_splits(given: Mapping[str | None, Sequence[Window]]) -> tuple[Splits, list[str]]:
    """Return all three splits, and notes on any that had to be made.

    `given` has the windows of each split that the corpus came with, and under None all others.
    """
    unassigned = tuple(given.get(None, ()))
    if len(given) == 1 and names_held_out(unassigned):
        named = {split: _that_name(split, unassigned) for split in SPLITS}
        return (named, []) if all(named.values()) else complete_splits(dict(named.items()))

    train, dev, test = (tuple(given.get(split, ())) for split in SPLITS)
    notes = []
    if test and _has_events((*train, *unassigned, *dev)) and not _has_events(test):
        notes.append(
            f"The test part has no events, so its {len(test):,} windows are left out as unlabelled."
        )
        test = ()
    if unassigned and (dev or test):
        kept = _apart_from((*dev, *test), unassigned)
        count = len(unassigned) - len(kept)
        if count:
            notes.append(
                f"Left out of train, as they repeat or belong to dev or test: {count:,} windows."
            )
        unassigned = kept
    train += unassigned

    if train and not dev and not test:
        train, dev, test = _hold_out(train, tenths=2)
        notes.append(_SPLIT_BY_SEED if dev else _TOO_SMALL_TO_SPLIT)
    elif train and not (dev and test):
        cause = "no dev part, so" if test else "no labelled test part, so its dev part is test, and"
        test = test or dev
        train, dev = _hold_out(train, tenths=1)
        made = "a tenth of train's documents, drawn with a fixed seed" if dev else "empty"
        notes.append(f"The corpus has {cause} dev is {made}.")
    return {"train": train, "dev": dev, "test": test}, notes


def names_held_out(windows: Iterable[Window]) -> bool:
    """Tell whether the windows' own records put any of them in dev or test."""
    return any(window.split in ("dev", "test") for window in windows)


def without_copies(corpus: Corpus) -> Corpus:
    """Return the corpus with no training text that its dev or test split has too."""
    train = corpus.splits["train"]
    copied = {window.id for window in copies_in_train(corpus)}
    if not copied:
        return corpus
    kept = tuple(window for window in train if window.id not in copied)
    copies = tuple(window for window in train if window.id in copied)
    names = [document.id for document in documents(copies)]
    listed = ", ".join(map(repr, names[:3]))
    if len(names) > 3:
        listed += f" and {len(names) - 3:,} more"
    note = (
        f"Left out of train, since dev or test has a copy: {len(copies):,} of its {len(train):,} "
        f"windows, from {listed}."
    )
    splits = {**corpus.splits, "train": kept}
    return replace(corpus, splits=splits, copies=copies, notes=(*corpus.notes, note))


def copies_in_train(corpus: Corpus) -> list[Window]:
    """Return the training windows whose text is in dev or test too."""
    train = corpus.splits.get("train", ())
    held_out = [corpus.splits.get(split, ()) for split in ("dev", "test")]
    if not train or not any(held_out):
        return []
    return copied_windows(train, Fingerprint.of(*held_out))


def _has_events(windows: Iterable[Window]) -> bool:
    return any(window.events for window in windows)


def _that_name(split: str, windows: Iterable[Window]) -> tuple[Window, ...]:
    return tuple(window for window in windows if (window.split or "train") == split)


def _apart_from(held_out: Iterable[Window], windows: Iterable[Window]) -> tuple[Window, ...]:
    """Return the windows that neither repeat a held-out one nor say that they are held out."""
    held_out_tokens = {window.tokens for window in held_out}
    return tuple(
        window
        for window in windows
        if window.tokens not in held_out_tokens and window.split in (None, "train")
    )


def _hold_out(windows: Sequence[Window], tenths: int) -> list[tuple[Window, ...]]:
    """Return the windows that remain for training, then those of each held-out tenth.

    A hash of each document's id decides, so the order of the windows does not matter.
    """
    ranked = sorted({window.doc_id for window in windows}, key=_rank)
    labelled = {window.doc_id for window in windows if window.events}
    # However small the corpus, one document with events is left to train on.
    spared = max(labelled, key=_rank, default=None)
    ranked.sort(key=lambda name: name == spared)
    size = max(1, len(ranked) // 10) if len(ranked) > tenths else 0
    held_out_count = tenths * size

    # A tenth with no events scores 0 whatever the agent does, so it gets a document with some.
    for first in reversed(range(0, held_out_count, size or 1)):
        donors = [i for i in range(held_out_count, len(ranked) - 1) if ranked[i] in labelled]
        if donors and labelled.isdisjoint(ranked[first : first + size]):
            donor = donors[0]
            ranked[first], ranked[donor] = ranked[donor], ranked[first]

    # Group 0 is train, and the documents that rank first go to the last group.
    group_of = {name: tenths - rank // size for rank, name in enumerate(ranked[:held_out_count])}
    groups: list[list[Window]] = [[] for _ in range(tenths + 1)]
    for window in windows:
        groups[group_of.get(window.doc_id, 0)].append(window)
    return [tuple(group) for group in groups]


def _rank(name: str) -> bytes:
    return hashlib.sha256(composed(name).encode(errors="backslashreplace")).digest()
