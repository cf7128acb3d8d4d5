"""A corpus in brat or BioNLP standoff, with the choices that depend on all of its documents."""

import json
import os
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from string import digits

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.formats.brat.document import StandoffDocument, raw_annotations, read_document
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


def read_standoff(files: Sequence[AnnotationFile], options: Options) -> FileWindows:
    """Read the documents that are gold, and give their labels as the schema spells them."""
    documents = {file: read_document(file.path) for file in files}
    gold, notes = gold_documents(documents, options.empty_files)
    standoffs = [document.annotations for document in gold.values()]
    stray_lines = [line for standoff in standoffs for line in standoff.stray_lines]
    notes += note_on(stray_lines, "Dropped, as no standoff line starts so")

    folders = {file.path.parent for file in gold}
    labels = {folder: original_labels(folder) for folder in folders}
    for file, document in gold.items():
        _restore_types(document.annotations, labels[file.path.parent].types)
    notes += _spans_as_events(standoffs, options.event_types)
    events = [event for standoff in standoffs for event in standoff.events]
    declared_roles = {role for folder in folders for role in labels[folder].roles}
    repeats = repeated_roles(events, declared_roles)

    # Documents that are left out count too, so that accepting a draft renames no other document.
    names = _document_names(files)
    windows = {}
    for file, document in gold.items():
        roles = labels[file.path.parent].roles
        annotations = _annotations(document, repeats, roles, options.nested)
        with located(text_file(file.path, ".txt")):
            windows[file] = text_windows(
                names[file],
                document.text,
                annotations,
                options.window_sentences,
                language=options.language,
                standoff_file=file.path,
            )
    return FileWindows(windows, notes)


def _document_names(files: Sequence[AnnotationFile]) -> dict[AnnotationFile, str]:
    """Each document's path, without its ending, from the folder that holds all of its split."""
    names = {}
    for split in {file.split for file in files}:
        members = [file for file in files if file.split == split]
        top = Path(os.path.commonpath([file.path.parent for file in members]))
        for file in members:
            names[file] = file.path.relative_to(top).with_suffix("").as_posix()
    return names


def _restore_types(standoff: Standoff, labels: dict[str, str]) -> None:
    """Replace each name that was given to a type for brat's sake by the type itself."""
    for number, event in enumerate(standoff.events):
        if event.type in labels:
            standoff.events[number] = event._replace(type=labels[event.type])
    for name, bound in standoff.spans.items():
        if bound.type in labels:
            standoff.spans[name] = bound._replace(type=labels[bound.type])


def _spans_as_events(standoffs: Collection[Standoff], event_types: Sequence[str]) -> list[str]:
    """Make each span of these types an event's trigger. Without events, a note says how to."""
    counts = Counter(bound.type for standoff in standoffs for bound in standoff.spans.values())
    span_types = [span_type for span_type, _ in counts.most_common()]
    listed = ", ".join(span_types[:20])
    for event_type in event_types:
        if standoffs and event_type not in counts:
            raise LoregymError(
                f"the corpus option event_types names {event_type!r}, and no span has that type; "
                f"the most frequent types are: {listed or 'none'}"
            )
    for standoff in standoffs:
        triggers = {event.trigger for event in standoff.events}
        for name, bound in standoff.spans.items():
            if bound.type in event_types and name not in triggers:
                standoff.events.append(StandoffEvent(bound.origin, bound.type, name, []))
    if not span_types or any(standoff.events for standoff in standoffs):
        return []
    example = json.dumps({"event_types": span_types[:1]}, ensure_ascii=False)
    return [
        f"The corpus has no events, since it has no E lines. It has spans of the types {listed}. "
        f"If some of those are events, name them in a corpus option such as {example}."
    ]


def repeated_roles(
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


def _annotations(
    document: StandoffDocument,
    repeats: dict[tuple[str, str], str],
    labels: dict[str, str],
    nested: bool,
) -> RawAnnotations:
    """`labels` has the role behind each name that was given to one for brat's sake."""
    merged = []

    def expand(event_type: str, role: str, target: str) -> list[tuple[str, str]]:
        name = repeats.get((event_type, role), role)
        if name != role:
            merged.append(role)
        return [(labels.get(name, name), target)]

    annotations = raw_annotations(document.annotations, expand, nested)
    annotations.adjustments[Adjustment.ROLE_MERGED] += len(merged)
    annotations.adjustments[Adjustment.RECOUNTED] += document.recounted
    return annotations


STANDOFF = Format(
    names=("brat", "bionlp", "standoff"),
    description="brat (.txt with .ann); BioNLP (.txt with .a1 and .a2)",
    read=read_standoff,
    options=("window_sentences", "empty_files", "event_types", "nested"),
    annotation_endings=(".ann", ".a2"),
    other_endings=(".txt", ".a1"),
)
