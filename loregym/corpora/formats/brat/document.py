"""One standoff document: a text file, and beside it annotations with character offsets."""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE, annotation_digest
from loregym.corpora.formats.brat.lines import Standoff, TextBound, read_annotations
from loregym.corpora.formats.countings import countings
from loregym.corpora.formats.faults import misquoted, squeezed
from loregym.corpora.formats.files import ending, sibling, text_file
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import MAX_DOCUMENT_CHARACTERS
from loregym.storage import read_text

# From an event's type, and an argument's role and id, to the roles and ids that it stands for.
Expansion = Callable[[str, str, str], Iterable[tuple[str, str]]]


@dataclass(frozen=True)
class StandoffDocument:
    """This is a text, with annotations whose spans all cover the text that they quote."""

    path: Path  # of the `.ann` or `.a2` file
    text: str  # as the offsets count it
    annotations: Standoff
    recounted: bool  # whether `text` differs from the file's

    @property
    def is_untouched(self) -> bool:
        """This is true for a text with an empty `.ann`, which nobody may have opened yet."""
        has_annotations = self.annotations.spans or self.annotations.events
        return ending(self.path) == ".ann" and not has_annotations and bool(self.text.strip())

    @property
    def has_draft_mark(self) -> bool:
        """This is true while the mark that `loregym extract` puts on a draft is there."""
        return any(bound.type == MARK_TYPE for bound in self.annotations.spans.values())

    @property
    def is_unreviewed(self) -> bool:
        """This is true for a draft that has its mark, and no sign of a correction."""
        return self.has_draft_mark and self.annotations.draft_digest in (None, self.digest())

    def digest(self) -> str:
        """Return a digest of the annotations, whatever their order and ids."""
        return annotation_digest(self.annotations.lines())


def read_document(path: Path, gold: Path | None = None) -> StandoffDocument:
    """Read the document whose `.ann` or `.a2` file this is.

    Predictions take the text of their `gold` file, and its `.a1` file if they have none.
    """
    text_path = text_file(gold or path, ".txt")
    text = read_text(text_path, 4 * MAX_DOCUMENT_CHARACTERS)
    entity_path = None
    if ending(path) == ".a2":
        entity_path = sibling(path, ".a1") or (gold and sibling(gold, ".a1"))
    standoff = read_annotations([entity_path, path] if entity_path else [path])
    counted = counted_text(text, text_path, standoff)
    return StandoffDocument(path, counted, standoff, recounted=counted != text)


def counted_text(text: str, text_path: Path, standoff: Standoff) -> str:
    """Return a file's text as the annotations count it, and refuse spans that misquote it."""
    failures = []
    for counted in _countings(text, text_path):
        wrong = _mismatches(counted, standoff.spans.values())
        if not wrong:
            return counted
        failures.append((counted, wrong))
    counted, wrong = min(failures, key=lambda failure: len(failure[1]))
    bound = wrong[0]
    if bound.span.end > len(counted):
        raise bound.origin.error(
            f"the span {bound.offsets} is past the {len(counted):,} characters of "
            f"{text_path.name}; is it cut off?"
        )
    fault = misquoted(bound.offsets, _covered(counted, bound), bound.text)
    raise bound.origin.error(f"{fault}; was {text_path.name} changed after it was annotated?")


def _countings(text: str, path: Path) -> Iterator[str]:
    """The ways in which a file's text may have been counted."""
    yield text
    with path.open("rb") as file:
        # A byte-order mark may have been counted as a character.
        marks = ["", " "] if file.read(3) == codecs.BOM_UTF8 else [""]
    for mark in marks:
        yield from countings(mark + text)


def _covered(text: str, bound: TextBound) -> str:
    return " ".join(text[start:end] for start, end in bound.fragments)


def _mismatches(text: str, bounds: Collection[TextBound]) -> list[TextBound]:
    return [
        bound
        for bound in bounds
        if not all(start <= end <= len(text) for start, end in bound.fragments)
        or squeezed(_covered(text, bound)) != squeezed(bound.text)
    ]


def raw_annotations(standoff: Standoff, expand: Expansion, nested: bool = False) -> RawAnnotations:
    """Collect the entities and events of a document's lines, and count all else.

    Without `nested`, an argument that is an event is dropped.
    """
    annotations = RawAnnotations(nested=nested)
    annotations.adjustments[Adjustment.RELATION] += standoff.relations
    annotations.adjustments[Adjustment.ATTRIBUTE] += standoff.attributes
    annotations.adjustments[Adjustment.STRAY_LINE] += len(standoff.stray_lines)
    spans = {name: bound.span for name, bound in standoff.spans.items()}
    inner_events = standoff.events_by_id() if nested else {}

    def mention(name: str, label: str) -> Mention:
        if name in inner_events:
            return Mention(spans[inner_events[name].trigger], label, event_id=name)
        return Mention(spans[name], label)

    triggers = {event.trigger for event in standoff.events}
    used = set()
    for event in standoff.events:
        if not event.trigger:
            annotations.adjustments[Adjustment.NO_TRIGGER] += 1
            continue
        mentions = [mention(event.origin.id if nested else event.trigger, event.type)]
        for role, target in event.arguments:
            if target not in spans and target not in inner_events:
                annotations.adjustments[Adjustment.EVENT_ARGUMENT] += 1
                continue
            used.add(target)
            mentions += [mention(name, label) for label, name in expand(event.type, role, target)]
        annotations.events.append(mentions)
    for name, bound in standoff.spans.items():
        if bound.type == MARK_TYPE:
            continue
        if len(bound.fragments) > 1:
            annotations.adjustments[Adjustment.JOINED] += 1
        if name in triggers:
            continue
        # An .a2 file holds the answers, so its spans as entities would tell where arguments are.
        if ending(bound.origin.path) != ".a2":
            annotations.entities.append(Mention(spans[name], bound.type))
        elif name not in used:
            annotations.adjustments[Adjustment.ANSWER_SPAN] += 1
        elif nested:
            annotations.answer_entities.append(Mention(spans[name], bound.type))
    return annotations
