"""Which documents of a brat project are gold: not its drafts, its untouched texts or its copies."""

from loregym.corpora.formats.brat.document import StandoffDocument
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE
from loregym.corpora.formats.faults import squeezed
from loregym.corpora.formats.format import AnnotationFile, left_out, note_on
from loregym.errors import LoregymError

# Up to this share of documents, an empty .ann is taken for a text that has no events.
MAX_EMPTY_SHARE = 0.2

Documents = dict[AnnotationFile, StandoffDocument]


def gold_documents(documents: Documents, empty_files: str | None) -> tuple[Documents, list[str]]:
    """The documents to train and score on, and notes on the others."""
    reviewed, about_drafts = _without_drafts(documents)
    distinct, about_copies = _without_copies(reviewed)
    gold, about_empty_files = _without_unlabelled(distinct, empty_files)
    return gold, about_drafts + about_copies + about_empty_files


def _without_drafts(documents: Documents) -> tuple[Documents, list[str]]:
    reviewed = {source: each for source, each in documents.items() if not each.is_unreviewed}
    drafts = [source.path for source in documents if source not in reviewed]
    why = f"as unreviewed drafts (correct one, or delete its {MARK_TYPE} mark to accept it)"
    return reviewed, left_out(drafts, why)


def _without_copies(documents: Documents) -> tuple[Documents, list[str]]:
    """Of the documents in one part that have the same text, only the most finished is kept."""
    by_text: dict[tuple[str | None, str], list[AnnotationFile]] = {}
    for source, document in documents.items():
        by_text.setdefault((source.part, squeezed(document.text)), []).append(source)
    copies: set[AnnotationFile] = set()
    plain_copies = []
    conflicts = []
    for sources in by_text.values():
        best = max(sources, key=lambda source: _finish(documents[source]))
        for source in sources:
            if source is best:
                continue
            copies.add(source)
            copy = documents[source]
            if not copy.annotations.spans or copy.digest() == documents[best].digest():
                plain_copies.append(source.path)
            else:
                conflicts.append(
                    f"Left out {source.path}, as {best.path} has the same text. Their annotations "
                    "differ: merge them, or remove the one that is wrong."
                )
    distinct = {source: each for source, each in documents.items() if source not in copies}
    return distinct, left_out(plain_copies, "as a copy of another text in its split") + conflicts


def _finish(document: StandoffDocument) -> tuple[bool, bool, int]:
    """Annotations rank above none, then a draft without its mark above one with it, then size."""
    found = document.annotations
    size = len(found.spans) + sum(1 + len(event.arguments) for event in found.events)
    return size > 0, not document.has_draft_mark, size


def _without_unlabelled(documents: Documents, meaning: str | None) -> tuple[Documents, list[str]]:
    """`meaning` is what the user says that an empty `.ann` means, if they do."""
    annotated = {source: each for source, each in documents.items() if not each.is_untouched}
    empty = [source.path for source in documents if source not in annotated]
    if meaning == "unlabelled":
        return annotated, left_out(empty, "as unlabelled, since the .ann file is empty")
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
