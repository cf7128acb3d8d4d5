"""The lines of brat's `.ann` files and of BioNLP's `.a1` and `.a2` files.

A fault in a span or event line is an error. No score reads the other lines, so they are counted
whatever is wrong with them.
"""

import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loregym.corpora.annotations import Span
from loregym.corpora.formats.brat.draft_mark import noted_digest
from loregym.corpora.formats.faults import located, place, quote
from loregym.corpora.nesting import inner_first
from loregym.errors import LoregymError
from loregym.storage import read_text

MAX_ANNOTATION_BYTES = 2**26

_FRAGMENT = r"\d{1,9} +\d{1,9}"
_TEXT_BOUND = re.compile(rf"(\S+(?: \S+){{0,8}}?)\s+({_FRAGMENT}(?: ?; ?{_FRAGMENT})*)(?:\s(.*))?")
_ONE_FRAGMENT = re.compile(r"T\S*\t\S+ (\d{1,9}) (\d{1,9})\t(.*)")
# An id's first letter tells the kind of its line. A number or a tab tells an id from a word.
_ID = re.compile(r"[TERAMN](?:[A-Za-z_-]*\d|\S*\t|$)|[*#]")
# The rest of a span or event line, whose id was damaged or lost.
_WITHOUT_ID = re.compile(rf" {_FRAGMENT}\t|\w:T\d")
_SHAPES = {"T": "TYPE START END, a tab and the text", "E": "TYPE:TRIGGER ROLE:ID ..."}


class Origin(NamedTuple):
    """This is where a line is: its file, its number and its id."""

    path: Path
    line: int
    id: str

    def error(self, message: str) -> LoregymError:
        """Make an error that names this line."""
        return LoregymError(f"{place(*self)}: {message}")


class TextBound(NamedTuple):
    """This is a span line: a type, the fragments of text that it covers, and their quoted text."""

    origin: Origin
    type: str
    fragments: list[Span]
    text: str

    @property
    def span(self) -> Span:
        """This span runs from the first fragment to the last, over any gaps."""
        return Span(min(self.fragments).start, max(fragment.end for fragment in self.fragments))

    @property
    def offsets(self) -> str:
        """These are the fragments as the line writes them."""
        return ";".join(f"{start} {end}" for start, end in self.fragments)


class StandoffEvent(NamedTuple):
    """This is an event line, which refers to other lines by their ids."""

    origin: Origin
    type: str
    trigger: str  # empty where the event has none
    arguments: list[tuple[str, str]]  # role and id


@dataclass
class Standoff:
    """These are the lines of one document's annotation files, by kind."""

    spans: dict[str, TextBound] = field(default_factory=dict)
    events: list[StandoffEvent] = field(default_factory=list)
    equivalents: list[list[str]] = field(default_factory=list)
    relations: int = 0
    attributes: int = 0
    stray_lines: list[str] = field(default_factory=list)  # the place of each
    other_lines: list[str] = field(default_factory=list)  # all with an id, but those of spans
    draft_digest: str | None = None  # from the note on a draft's mark

    def lines(self) -> list[str]:
        """Return the annotations as brat would write them, without the text that spans quote."""
        spans = [f"{name}\t{bound.type} {bound.offsets}" for name, bound in self.spans.items()]
        return spans + self.other_lines

    def events_by_id(self) -> dict[str, StandoffEvent]:
        """Return the events that have a trigger, each after those that are its arguments."""
        events = {event.origin.id: event for event in self.events if event.trigger}
        if not events:
            return {}
        inner = {
            name: [target for _, target in event.arguments if target in events]
            for name, event in events.items()
        }
        with located(self.events[0].origin.path):
            return {name: events[name] for name in inner_first(inner)}


def read_annotations(paths: Iterable[Path]) -> Standoff:
    """Read the annotations of one document, which may be spread over several files."""
    standoff = Standoff()
    origins: dict[str, Origin] = {}
    for path in paths:
        for number, line in _lines(path):
            name, *rest = line.split(maxsplit=1)
            origin = Origin(path, number, name)
            if not _ID.match(line.lstrip()):
                if _WITHOUT_ID.search(line):
                    raise origin.error("the id of a span or an event must start with T or E")
                standoff.stray_lines.append(place(path, number))
                continue
            first = origins.setdefault(name, origin)
            if first is not origin and name[0] in _SHAPES:
                raise origin.error(f"this id is already defined at {place(first.path, first.line)}")
            _add(standoff, origin, "".join(rest))
    _check_references(standoff, origins)
    return standoff


def _check_references(standoff: Standoff, defined: Container[str]) -> None:
    for event in standoff.events:
        for name in (event.trigger, *(target for _, target in event.arguments)):
            if name and name not in defined:
                raise event.origin.error(f"refers to {quote(name)}, which is not defined")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank. Some tools let a span's text run over line ends."""
    entries: list[tuple[int, list[str]]] = []
    lacking = 0  # how much shorter than its span the last line's text is
    text = read_text(path, MAX_ANNOTATION_BYTES)
    for number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        if len(line) < lacking and "\t" not in line:
            entries[-1][1].append(line)
            lacking -= len(line) + 1
        elif line.strip():
            entries.append((number, [line]))
            bound = _ONE_FRAGMENT.fullmatch(line)
            lacking = int(bound[2]) - int(bound[1]) - len(bound[3]) if bound else 0
    return ((number, " ".join(lines)) for number, lines in entries)


def _add(standoff: Standoff, origin: Origin, body: str) -> None:
    """Add one line, whose `body` is what follows its id."""
    kind = origin.id[0]
    if kind == "T":
        standoff.spans[origin.id] = _text_bound(origin, body)
        return
    standoff.other_lines.append(f"{origin.id}\t{body}")
    if kind == "E":
        standoff.events.append(_event(origin, body))
    elif kind in "R*":
        standoff.relations += 1
        if kind == "*" and body.startswith("Equiv "):
            standoff.equivalents.append(body.split()[1:])
    elif kind != "#":
        standoff.attributes += 1
    elif noted_digest(body):
        standoff.draft_digest = noted_digest(body)
    elif origin.id[1:].isdigit():  # A note has a number, and a comment has none.
        standoff.attributes += 1


def _text_bound(origin: Origin, body: str) -> TextBound:
    match = _TEXT_BOUND.fullmatch(body)
    if not match:
        raise _malformed(origin, body)
    fragments = [Span(*map(int, fragment.split())) for fragment in match[2].split(";")]
    return TextBound(origin, match[1], fragments, match[3] or "")


def _event(origin: Origin, body: str) -> StandoffEvent:
    first, *fields = body.split() or [""]
    event_type, trigger = first.rsplit(":", 1) if ":" in first else (first, "")
    if not event_type or first.endswith(":") or not (trigger or fields):
        raise _malformed(origin, body)
    arguments = []
    for argument in fields:
        role, _, target = argument.rpartition(":")
        if not (role and target):
            raise _malformed(origin, body)
        arguments.append((role, target))
    if trigger and not trigger.startswith("T"):
        raise origin.error(f"its trigger {quote(trigger)} is not a T line's id")
    return StandoffEvent(origin, event_type, trigger, arguments)


def _malformed(origin: Origin, body: str) -> LoregymError:
    return origin.error(f"expected {_SHAPES[origin.id[0]]}, not {quote(body)}; is it cut off?")
