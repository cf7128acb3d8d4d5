"""brat and BioNLP standoff: a text file, and beside it annotations with character offsets."""

import codecs
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from string import digits

from loregym.corpora.alignment import MAX_DOCUMENT_CHARACTERS, text_windows
from loregym.corpora.annotations import Window
from loregym.corpora.brat_labels import original_labels
from loregym.corpora.drafts import Draft, Mention
from loregym.corpora.readers.faults import located, misquoted, squeezed
from loregym.corpora.readers.siblings import ending, sibling, text_file
from loregym.corpora.readers.standoff_lines import Standoff, TextBound, read_annotations
from loregym.corpora.remarks import Remark
from loregym.storage import read_text

# Theme2 is a second Theme, but the number in PropBank's Arg0 and Arg1 is all that tells them apart.
_NUMBERED = re.compile(r"(?!(?i:a|arg)[-_]?\d+$)(.*\D)\d+")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")

# From an argument's role and id to the arguments that it stands for.
Expansion = Callable[[str, str], Iterable[tuple[str, str]]]


def read_standoff(path: Path, name: str, sentences: int = 1) -> list[Window]:
    """The windows of the document whose `.ann` or `.a2` file this is."""
    text, found, recounted = read_document(path)
    types, own_roles = original_labels(path.parent)

    def label(role: str) -> str:
        return own_roles.get(role.rstrip(digits)) or _merged(role)

    found.events = [
        event._replace(type=types.get(event.type, event.type)) for event in found.events
    ]
    found.spans = {
        key: b._replace(type=types[b.type]) if b.type in types else b
        for key, b in found.spans.items()
    }
    roles = [
        role for event in found.events for role, target in event.arguments if target in found.spans
    ]
    draft = to_draft(found, lambda role, target: [(label(role), target)])
    draft.remarks[Remark.ROLE_MERGED] += sum(role != _merged(role) for role in roles)
    draft.remarks[Remark.RECOUNTED] += recounted
    with located(text_file(path, ".txt")):
        return text_windows(name, text, draft, sentences)


def _merged(role: str) -> str:
    numbered = _NUMBERED.fullmatch(role)
    return numbered[1].rstrip("-_") or role if numbered else role


def read_document(path: Path) -> tuple[str, Standoff, bool]:
    """The text as the offsets count it, the annotations, and whether that text differs from the file's."""
    text_path, given = text_file(path, ".txt"), sibling(path, ".a1")
    text = read_text(text_path, 4 * MAX_DOCUMENT_CHARACTERS)
    found = read_annotations([given, path] if given and ending(path) == ".a2" else [path])
    attempts = []
    for counted in _countings(text, text_path):
        if not (wrong := _mismatches(counted, found.spans.values())):
            return counted, found, counted != text
        attempts.append((counted, wrong))
    counted, (bound, *_) = min(attempts, key=lambda attempt: len(attempt[1]))
    offsets = ";".join(f"{start} {end}" for start, end in bound.fragments)
    if bound.span.end > len(counted):
        raise bound.origin.error(
            f"the span {offsets} is past the {len(counted):,} characters of {text_path.name}; is it cut off?"
        )
    raise bound.origin.error(misquoted(offsets, _covered(counted, bound), bound.text))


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


def to_draft(found: Standoff, expand: Expansion) -> Draft:
    draft = Draft()
    draft.remarks.update({Remark.RELATION: found.relations, Remark.ATTRIBUTE: found.attributes})
    spans = {name: bound.span for name, bound in found.spans.items()}
    triggers = {event.trigger for event in found.events}
    used = set()
    for event in found.events:
        if not event.trigger:
            draft.remarks[Remark.NO_TRIGGER] += 1
            continue
        frame = [Mention(spans[event.trigger], event.type)]
        for role, target in event.arguments:
            if target not in spans:
                draft.remarks[Remark.EVENT_ARGUMENT] += 1
                continue
            used.add(target)
            frame += [Mention(spans[name], label) for label, name in expand(role, target)]
        draft.events.append(frame)
    for name, bound in found.spans.items():
        draft.remarks[Remark.JOINED] += len(bound.fragments) > 1
        if name in triggers:
            continue
        # An .a2 file holds the answers. Giving its spans as entities would tell where arguments are.
        if ending(bound.origin.path) != ".a2":
            draft.entities.append(Mention(spans[name], bound.type))
        elif name not in used:
            draft.remarks[Remark.ANSWER_SPAN] += 1
    return draft
