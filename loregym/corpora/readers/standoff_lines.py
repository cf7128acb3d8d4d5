"""The lines of brat's `.ann` and BioNLP's `.a1` and `.a2` files, with every id that they use resolved."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loregym.corpora.annotations import Span
from loregym.corpora.readers.faults import place, quote
from loregym.errors import LoregymError
from loregym.storage import read_text

MAX_ANNOTATION_BYTES = 2**26

_FRAGMENT = r"\d{1,9} +\d{1,9}"
_TEXT_BOUND = re.compile(rf"(\S+(?: \S+){{0,8}}?)\s+({_FRAGMENT}(?: ?; ?{_FRAGMENT})*)\s(.*)")
_ONE_FRAGMENT = re.compile(r"T\S*\t\S+ (\d{1,9}) (\d{1,9})\t(.*)")
_SHAPES = {
    "T": "TYPE START END, a tab and the text",
    "E": "TYPE:TRIGGER ROLE:ID ...",
    "R": "TYPE ROLE:ID ROLE:ID",
    "*": "TYPE ID ID ...",
    **dict.fromkeys("AMN#", "TYPE ID ..."),
}


class Origin(NamedTuple):
    path: Path
    line: int
    id: str

    def error(self, message: str) -> LoregymError:
        return LoregymError(f"{place(*self)}: {message}")


class TextBound(NamedTuple):
    origin: Origin
    type: str
    fragments: list[Span]
    text: str

    @property
    def span(self) -> Span:
        return Span(min(self.fragments).start, max(fragment.end for fragment in self.fragments))


class StandoffEvent(NamedTuple):
    type: str
    trigger: str  # empty where the event has none
    arguments: list[tuple[str, str]]  # role and id


@dataclass
class Standoff:
    spans: dict[str, TextBound] = field(default_factory=dict)
    events: list[StandoffEvent] = field(default_factory=list)
    equivalents: list[list[str]] = field(default_factory=list)
    relations: int = 0
    attributes: int = 0


def read_annotations(paths: Iterable[Path]) -> Standoff:
    """The annotations of one document, which may be spread over several files."""
    found = Standoff()
    origins: dict[str, Origin] = {}
    uses: list[tuple[Origin, list[str]]] = []
    for path in paths:
        for number, line in _lines(path):
            name, *rest = line.split(maxsplit=1)
            origin = Origin(path, number, name)
            if name[0] not in _SHAPES:
                raise origin.error(
                    f"no standoff line starts so; ids start with one of {' '.join(_SHAPES)}"
                )
            if origins.setdefault(name, origin) is not origin and name[0] in "TE":
                raise origin.error(f"this id is already defined at {place(*origins[name][:2])}")
            used = _add(found, origin, "".join(rest))
            if used is None:
                raise origin.error(
                    f"expected {_SHAPES[name[0]]}, not {quote(''.join(rest))}; is it cut off?"
                )
            uses.append((origin, used))
    for origin, used in uses:
        for name in used:
            if name not in origins:
                raise origin.error(f"refers to {quote(name)}, which is not defined")
    return found


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank. Some tools let a span's text run over its own line ends."""
    entries: list[tuple[int, list[str]]] = []
    lacking = 0  # how much shorter than its span the last line's text is
    for number, line in enumerate(
        re.split(r"\r\n|\r|\n", read_text(path, MAX_ANNOTATION_BYTES)), 1
    ):
        if len(line) < lacking and "\t" not in line:
            entries[-1][1].append(line)
            lacking -= len(line) + 1
        elif line.strip():
            entries.append((number, [line]))
            bound = _ONE_FRAGMENT.fullmatch(line)
            lacking = int(bound[2]) - int(bound[1]) - len(bound[3]) if bound else 0
    return ((number, " ".join(lines)) for number, lines in entries)


def _add(found: Standoff, origin: Origin, body: str) -> list[str] | None:
    """Add one line, and return the ids that it uses, or None if it does not have its kind's shape."""
    kind = origin.id[0]
    if kind == "T":
        if not (match := _TEXT_BOUND.fullmatch(body)):
            return None
        fragments = [Span(*map(int, fragment.split())) for fragment in match[2].split(";")]
        found.spans[origin.id] = TextBound(origin, match[1], fragments, match[3])
        return []
    if kind == "#" and not origin.id[1:].isdigit():  # a comment
        return []
    first, *fields = body.split() or [""]
    if kind == "E":
        event_type, trigger = first.rsplit(":", 1) if ":" in first else (first, "")
        arguments = _pairs(fields)
        if arguments is None or not event_type or not (trigger or arguments) or first.endswith(":"):
            return None
        if trigger and not trigger.startswith("T"):
            raise origin.error(f"its trigger {quote(trigger)} is not a T line's id")
        found.events.append(StandoffEvent(event_type, trigger, arguments))
        return [name for name in (trigger, *(name for _, name in arguments)) if name]
    if not fields:
        return None
    if kind == "*":
        found.relations += 1
        if first == "Equiv":
            found.equivalents.append(fields)
        return fields
    if kind == "R":
        found.relations += 1
        pairs = _pairs(fields[:2])
        return [name for _, name in pairs] if pairs and len(pairs) == 2 else None
    found.attributes += 1
    return [
        fields[0].rpartition(":")[2]
    ]  # BioNLP writes a normalisation's target as Annotation:T1.


def _pairs(fields: list[str]) -> list[tuple[str, str]] | None:
    pairs = [(role, name) for role, _, name in (item.rpartition(":") for item in fields)]
    return pairs if all(role and name for role, name in pairs) else None
