"""A corpus in brat or BioNLP standoff, with the choices that depend on all of its documents."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from string import digits

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.formats.brat.document import StandoffDocument, read_document, to_draft
from loregym.corpora.formats.brat.gold import gold_documents
from loregym.corpora.formats.brat.labels import original_labels
from loregym.corpora.formats.brat.lines import Standoff, StandoffEvent
from loregym.corpora.formats.faults import located
from loregym.corpora.formats.files import text_file
from loregym.corpora.formats.format import AnnotationFile, FileWindows, Format, note_on
from loregym.corpora.options import Options
from loregym.corpora.text.mentions import RawAnnotations
from loregym.corpora.text.windows import text_windows
from loregym.errors import LoregymError


def read_standoff(sources: Sequence[AnnotationFile], options: Options) -> FileWindows:
    documents = {source: read_document(source.path) for source in sources}
    gold, notes = gold_documents(documents, options.empty_files)
    annotations = [document.annotations for document in gold.values()]
    stray_lines = [line for found in annotations for line in found.stray_lines]
    notes += note_on(stray_lines, "Dropped, as no standoff line starts so")

    labels_in = cache(original_labels)
    for source, document in gold.items():
        types, _ = labels_in(source.path.parent)
        _restore_types(document.annotations, types)
    notes += _spans_as_events(annotations, options.event_types)
    events = [event for found in annotations for event in found.events]
    folders = {source.path.parent for source in gold}
    declared_roles = {role for folder in folders for role in labels_in(folder)[1]}
    repeats = _repeated_roles(events, declared_roles)

    # Documents that are left out count too, so that accepting a draft renames no other document.
    names = _document_names(sources)
    reading = FileWindows(notes=notes)
    for source, document in gold.items():
        _, roles = labels_in(source.path.parent)
        draft = _draft(document, repeats, roles)
        with located(text_file(source.path, ".txt")):
            reading.windows[source] = text_windows(
                names[source],
                document.text,
                draft,
                options.window_sentences,
                language=options.language,
            )
    return reading


def _document_names(sources: Sequence[AnnotationFile]) -> dict[AnnotationFile, str]:
    """Each document's path, without its ending, from the folder that holds all of its part."""
    names = {}
    for part in {source.part for source in sources}:
        members = [source for source in sources if source.part == part]
        top = Path(os.path.commonpath([source.path.parent for source in members]))
        for source in members:
            names[source] = source.path.relative_to(top).with_suffix("").as_posix()
    return names


def _restore_types(found: Standoff, labels: dict[str, str]) -> None:
    """Replace each name that was given to a type for brat's sake by the type itself."""
    for number, event in enumerate(found.events):
        if event.type in labels:
            found.events[number] = event._replace(type=labels[event.type])
    for name, bound in found.spans.items():
        if bound.type in labels:
            found.spans[name] = bound._replace(type=labels[bound.type])


def _spans_as_events(annotations: Collection[Standoff], event_types: Sequence[str]) -> list[str]:
    """Make each span of these types an event's trigger. Without events, a note says how to."""
    counts = Counter(bound.type for found in annotations for bound in found.spans.values())
    span_types = [span_type for span_type, _ in counts.most_common()]
    listed = ", ".join(span_types[:20])
    for event_type in event_types:
        if annotations and event_type not in counts:
            raise LoregymError(
                f"the corpus option event_types names {event_type!r}, and no span has that type; "
                f"the most frequent types are: {listed or 'none'}"
            )
    for found in annotations:
        triggers = {event.trigger for event in found.events}
        for name, bound in found.spans.items():
            if bound.type in event_types and name not in triggers:
                found.events.append(StandoffEvent(bound.origin, bound.type, name, []))
    if not span_types or any(found.events for found in annotations):
        return []
    example = json.dumps({"event_types": span_types[:1]}, ensure_ascii=False)
    return [
        f"The corpus has no events, since it has no E lines. It has spans of the types {listed}. "
        f"If some of those are events, name them in a corpus option such as {example}."
    ]


def _repeated_roles(
    events: Iterable[StandoffEvent], declared: set[str]
) -> dict[tuple[str, str], str]:
    """By event type and numbered role, the bare role that it repeats, as Theme2 does Theme.

    A number is a repeat only if the corpus has the bare role too. Even then, an event type that
    has Drug1 and no Drug of its own numbers its roles to tell them apart.
    """
    uses = {(event.type, role) for event in events for role, _ in event.arguments}
    roles = declared | {role for _, role in uses}
    repeats = {}
    for event_type, role in uses:
        stem = role.rstrip(digits)
        bare = stem if stem in roles else stem.rstrip("-_")
        is_numbered_apart = (event_type, f"{stem}1") in uses and (event_type, bare) not in uses
        if stem != role and bare in roles and not is_numbered_apart:
            repeats[event_type, role] = bare
    return repeats


def _draft(
    document: StandoffDocument, repeats: dict[tuple[str, str], str], labels: dict[str, str]
) -> RawAnnotations:
    """`labels` has the role behind each name that was given to one for brat's sake."""
    merged = []

    def expand(event_type: str, role: str, target: str) -> list[tuple[str, str]]:
        name = repeats.get((event_type, role), role)
        if name != role:
            merged.append(role)
        return [(labels.get(name, name), target)]

    draft = to_draft(document.annotations, expand)
    draft.adjustments[Adjustment.ROLE_MERGED] += len(merged)
    draft.adjustments[Adjustment.RECOUNTED] += document.recounted
    return draft


STANDOFF = Format(
    names=("brat", "bionlp", "standoff"),
    description="brat (.txt with .ann); BioNLP (.txt with .a1 and .a2)",
    read=read_standoff,
    options=("window_sentences", "empty_files", "event_types"),
    annotation_endings=(".ann", ".a2"),
    other_endings=(".txt", ".a1"),
)
