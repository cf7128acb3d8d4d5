"""One standoff document: a text file, and beside it annotations with character offsets."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.formats.brat.draft_mark import MARK_TYPE, annotation_digest
from loregym.corpora.formats.brat.lines import Standoff, TextBound, read_annotations
from loregym.corpora.formats.faults import misquoted, squeezed
from loregym.corpora.formats.files import ending, sibling, text_file
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import MAX_DOCUMENT_CHARACTERS
from loregym.storage import read_text

_ASTRAL = re.compile("[\U00010000-\U0010ffff]")

# From an event's type, and an argument's role and id, to the roles and ids that it stands for.
Expansion = Callable[[str, str, str], Iterable[tuple[str, str]]]


@dataclass(frozen=True)
class StandoffDocument:
    """A text, and annotations whose spans all cover the text that they quote."""

    path: Path  # of the `.ann` or `.a2` file
    text: str  # as the offsets count it
    annotations: Standoff
    recounted: bool  # whether `text` differs from the file's

    @property
    def is_untouched(self) -> bool:
        """Whether this may be a text that nobody has opened: brat needs an empty `.ann` for it."""
        has_annotations = self.annotations.spans or self.annotations.events
        return ending(self.path) == ".ann" and not has_annotations and bool(self.text.strip())

    @property
    def has_draft_mark(self) -> bool:
        return any(bound.type == MARK_TYPE for bound in self.annotations.spans.values())

    @property
    def is_unreviewed(self) -> bool:
        """Whether this is a draft that has its mark, and no sign of a correction."""
        return self.has_draft_mark and self.annotations.draft_digest in (None, self.digest())

    def digest(self) -> str:
        return annotation_digest(self.annotations.lines())


def read_document(path: Path) -> StandoffDocument:
    """The document whose `.ann` or `.a2` file this is."""
    text_path = text_file(path, ".txt")
    text = read_text(text_path, 4 * MAX_DOCUMENT_CHARACTERS)
    entity_path = sibling(path, ".a1") if ending(path) == ".a2" else None
    found = read_annotations([entity_path, path] if entity_path else [path])
    attempts = []
    for counted in _countings(text, text_path):
        wrong = _mismatches(counted, found.spans.values())
        if not wrong:
            return StandoffDocument(path, counted, found, recounted=counted != text)
        attempts.append((counted, wrong))
    counted, wrong = min(attempts, key=lambda attempt: len(attempt[1]))
    bound = wrong[0]
    if bound.span.end > len(counted):
        raise bound.origin.error(
            f"the span {bound.offsets} is past the {len(counted):,} characters of "
            f"{text_path.name}; is it cut off?"
        )
    fault = misquoted(bound.offsets, _covered(counted, bound), bound.text)
    raise bound.origin.error(f"{fault}; was {text_path.name} changed after it was annotated?")


def _countings(text: str, path: Path) -> Iterator[str]:
    """The ways in which annotation tools count a text. The quoted spans tell which one was used."""
    yield text
    with path.open("rb") as file:
        marks = ["", " "] if file.read(3) == codecs.BOM_UTF8 else [""]
    for mark in marks:
        for lines in (text, text.replace("\r\n", "\n")):
            yield mark + lines
            yield mark + _ASTRAL.sub(r"\g<0> ", lines)  # Java and JavaScript count an emoji as two.


def _covered(text: str, bound: TextBound) -> str:
    return " ".join(text[start:end] for start, end in bound.fragments)


def _mismatches(text: str, bounds: Collection[TextBound]) -> list[TextBound]:
    return [
        bound
        for bound in bounds
        if not all(start <= end <= len(text) for start, end in bound.fragments)
        or squeezed(_covered(text, bound)) != squeezed(bound.text)
    ]


def to_draft(found: Standoff, expand: Expansion) -> RawAnnotations:
    """The entities and events of some annotations, with counts of all else."""
    draft = RawAnnotations()
    draft.adjustments[Adjustment.RELATION] += found.relations
    draft.adjustments[Adjustment.ATTRIBUTE] += found.attributes
    draft.adjustments[Adjustment.STRAY_LINE] += len(found.stray_lines)
    spans = {name: bound.span for name, bound in found.spans.items()}
    triggers = {event.trigger for event in found.events}
    used = set()
    for event in found.events:
        if not event.trigger:
            draft.adjustments[Adjustment.NO_TRIGGER] += 1
            continue
        frame = [Mention(spans[event.trigger], event.type)]
        for role, target in event.arguments:
            if target not in spans:
                draft.adjustments[Adjustment.EVENT_ARGUMENT] += 1
                continue
            used.add(target)
            arguments = expand(event.type, role, target)
            frame += [Mention(spans[name], label) for label, name in arguments]
        draft.events.append(frame)
    for name, bound in found.spans.items():
        if bound.type == MARK_TYPE:
            continue
        draft.adjustments[Adjustment.JOINED] += len(bound.fragments) > 1
        if name in triggers:
            continue
        # An .a2 file holds the answers, so its spans as entities would tell where arguments are.
        if ending(bound.origin.path) != ".a2":
            draft.entities.append(Mention(spans[name], bound.type))
        elif name not in used:
            draft.adjustments[Adjustment.ANSWER_SPAN] += 1
    return draft
