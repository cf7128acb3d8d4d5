"""Which documents of a brat project are gold: not its drafts, its untouched texts or its copies."""

from collections.abc import Iterable
from functools import cache

from loregym.corpora.formats.brat.document import StandoffDocument
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE, listed_drafts
from loregym.corpora.formats.faults import squeezed
from loregym.corpora.formats.format import AnnotationFile, left_out, note_on
from loregym.errors import LoregymError

# Up to this share of documents, an empty .ann is taken for a text that has no events.
MAX_EMPTY_SHARE = 0.2

Documents = dict[AnnotationFile, StandoffDocument]


def gold_documents(documents: Documents, empty_files: str | None) -> tuple[Documents, list[str]]:
    """Return the documents to train and score on, and notes on the others."""
    reviewed, about_drafts = _without_drafts(documents)
    distinct, about_copies = _without_copies(reviewed)
    gold, about_empty_files = _without_unlabelled(distinct, empty_files)
    return gold, about_drafts + about_copies + about_empty_files


def _without(documents: Documents, files: Iterable[AnnotationFile]) -> Documents:
    unwanted = set(files)
    return {file: document for file, document in documents.items() if file not in unwanted}


def _without_drafts(documents: Documents) -> tuple[Documents, list[str]]:
    drafts = [file for file, document in documents.items() if document.is_unreviewed]
    why = f"as unreviewed drafts (correct one, or delete its {MARK_TYPE} mark to accept it)"
    return _without(documents, drafts), left_out([file.path for file in drafts], why)


def _without_copies(documents: Documents) -> tuple[Documents, list[str]]:
    """Of the documents in one split that have the same text, only the most finished is kept."""
    by_text: dict[tuple[str | None, str], list[AnnotationFile]] = {}
    for file, document in documents.items():
        by_text.setdefault((file.split, squeezed(document.text)), []).append(file)
    copies: set[AnnotationFile] = set()
    plain_copies = []
    conflicts = []
    for files in by_text.values():
        best = max(files, key=lambda file: _completeness(documents[file]))
        for file in files:
            if file is best:
                continue
            copies.add(file)
            copy = documents[file]
            if not copy.annotations.spans or copy.digest() == documents[best].digest():
                plain_copies.append(file.path)
            else:
                conflicts.append(
                    f"Left out {file.path}, as {best.path} has the same text. Their annotations "
                    "differ: merge them, or remove the one that is wrong."
                )
    notes = left_out(plain_copies, "as a copy of another text in its split") + conflicts
    return _without(documents, copies), notes


def _completeness(document: StandoffDocument) -> tuple[bool, bool, int]:
    """Annotations rank above none, then a draft without its mark above one with it, then size."""
    standoff = document.annotations
    size = len(standoff.spans) + sum(1 + len(event.arguments) for event in standoff.events)
    return size > 0, not document.has_draft_mark, size


def _without_unlabelled(documents: Documents, meaning: str | None) -> tuple[Documents, list[str]]:
    """`meaning` is what the user says that an empty `.ann` means, if they do."""
    drafts_in = cache(listed_drafts)  # An empty draft has lost its mark, and so was accepted.
    untouched = [
        file
        for file, document in documents.items()
        if document.is_untouched and file.path.stem not in drafts_in(file.path.parent)
    ]
    empty = [file.path for file in untouched]
    if meaning == "unlabelled":
        notes = left_out(empty, "as unlabelled, since the .ann file is empty")
        return _without(documents, untouched), notes
    if meaning == "negative":
        return documents, []
    if len(empty) > MAX_EMPTY_SHARE * len(documents):
        raise LoregymError(
            f"{len(empty):,} of {len(documents):,} documents have an empty .ann file, such as "
            f'{empty[0]}; give the corpus option {{"empty_files": "unlabelled"}} if they are not '
            'annotated yet, or {"empty_files": "negative"} if they have no events'
        )
    about = (
        "Read as having no events, since the .ann file is empty (the corpus option "
        '{"empty_files": "unlabelled"} leaves such texts out)'
    )
    return documents, note_on(empty, about)
