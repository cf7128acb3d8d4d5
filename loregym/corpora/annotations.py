"""The annotation model that every reader gives and every env takes."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from loregym.errors import LoregymError

SPLITS = ("train", "dev", "test")
MAX_WINDOW_TOKENS = 20_000
UNTYPED = "Entity"  # TextEE's type for the entities of a corpus that does not type them

Characters = tuple[int, int]  # offsets in a document's text; the end is exclusive


# Spans and what is made of them are tuples, because an env makes some at nearly every step.
class Span(NamedTuple):
    """Tokens `start` to `end` of a window; `end` is exclusive."""

    start: int
    end: int


class Entity(NamedTuple):
    span: Span
    type: str


class Argument(NamedTuple):
    """One role of one span. Arguments may overlap, share a span, and need not be entities."""

    span: Span
    role: str


class Event(NamedTuple):
    trigger: Span
    type: str
    arguments: tuple[Argument, ...] = ()


class Syntax(NamedTuple):
    """For each token: its part of speech, the token that governs it (a root's is itself), and how."""

    tags: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True)
class Window:
    """A sentence, or a few: the unit of an episode and of scoring."""

    id: str
    doc_id: str
    tokens: tuple[str, ...]
    entities: tuple[Entity, ...] = ()
    events: tuple[Event, ...] = ()
    sentence_starts: tuple[int, ...] = (0,)
    source_text: str | None = (
        None  # the text as it was written, where the tokens alone do not give it
    )
    token_offsets: tuple[Characters, ...] = ()
    # The source's own offsets: of each entity, then of each trigger followed by its arguments.
    gold_offsets: tuple[Characters | None, ...] = ()
    # Gold that the scorer wants and no agent can give, because a span of it is not within these tokens.
    unreachable: tuple[Event, ...] = ()
    remarks: tuple[tuple[str, int], ...] = ()  # what reading dropped or changed, and how often
    split: str | None = field(default=None, compare=False)  # where the file itself names one
    syntax: Syntax | None = None  # where the source has it

    def __post_init__(self) -> None:
        if len(self.tokens) > MAX_WINDOW_TOKENS:
            raise LoregymError(
                f"window {self.id!r} has {len(self.tokens):,} tokens, past the limit of "
                f"{MAX_WINDOW_TOKENS:,}; split it into sentences"
            )
        if self.syntax and not (
            all(len(column) == len(self.tokens) for column in self.syntax)
            and all(0 <= head < len(self.tokens) for head in self.syntax.heads)
        ):
            raise LoregymError(
                f"window {self.id!r}: its syntax does not fit its {len(self.tokens)} tokens"
            )
        for entity in self.entities:
            self._check(entity.span, f"{entity.type} entity")
        for event in self.events:
            self._check(event.trigger, f"{event.type} trigger")
            for argument in event.arguments:
                self._check(argument.span, f"{argument.role} argument")

    def _check(self, span: Span, what: str) -> None:
        if not self.holds(span):
            raise LoregymError(
                f"window {self.id!r}: the span [{span.start}, {span.end}) of the {what} is empty "
                f"or outside its {len(self.tokens)} tokens"
            )

    def holds(self, span: Span) -> bool:
        return 0 <= span.start < span.end <= len(self.tokens)

    def characters(self, span: Span) -> Characters | None:
        """Where these tokens lie in the document's text, if the source has one."""
        if not self.token_offsets:
            return None
        return self.token_offsets[span.start][0], self.token_offsets[span.end - 1][1]

    def text(self, span: Span) -> str:
        return " ".join(self.tokens[span.start : span.end])

    @property
    def sentences(self) -> tuple[Span, ...]:
        return tuple(map(Span, self.sentence_starts, (*self.sentence_starts[1:], len(self.tokens))))


@dataclass(frozen=True)
class Document:
    id: str
    windows: tuple[Window, ...]


@dataclass(frozen=True)
class Corpus:
    name: str
    splits: Mapping[str, tuple[Window, ...]]
    notes: tuple[str, ...] = ()  # what a user should know about how it was read or split
    unsplit: bool = False  # whether it came with no split, so that all three were made
    copies: tuple[Window, ...] = ()  # left out of train, since dev or test has their text too

    def parts(self) -> dict[str, tuple[Window, ...]]:
        """All windows by split, with the split's name before any id that an earlier split has too."""
        parts: dict[str, tuple[Window, ...]] = {}
        taken: set[str] = set()
        for part in SPLITS:
            windows = (*self.splits.get(part, ()), *(self.copies if part == "train" else ()))
            parts[part] = tuple(
                replace(w, id=f"{part}/{w.id}", doc_id=f"{part}/{w.doc_id}") if w.id in taken else w
                for w in windows
            )
            taken.update(window.id for window in parts[part])
        return parts

    def windows(self, split: str) -> tuple[Window, ...]:
        """The windows of `train`, `dev`, `test` or `all`. An empty split is refused."""
        if split not in (*SPLITS, "all"):
            raise LoregymError(f"unknown split {split!r}; choose from train, dev, test, all")
        windows = (
            sum(self.parts().values(), ()) if split == "all" else tuple(self.splits.get(split, ()))
        )
        if not any(window.tokens for window in windows):
            advice = "" if split == "all" else "; the split `all` takes the whole corpus"
            raise LoregymError(f"the {split} split of {self.name} is empty{advice}")
        return windows


def documents(windows: Iterable[Window]) -> list[Document]:
    grouped: dict[str, list[Window]] = {}
    for window in windows:
        grouped.setdefault(window.doc_id, []).append(window)
    return [Document(doc_id, tuple(members)) for doc_id, members in grouped.items()]


def digest(windows: Iterable[Window]) -> str:
    """A hash of the windows' tokens and annotations."""
    annotated = [(window.tokens, window.entities, window.events) for window in windows]
    return hashlib.sha256(json.dumps(annotated).encode()).hexdigest()


def merge_events(events: Sequence[Event]) -> tuple[Event, ...]:
    """One event for each trigger and type, in the text's order. The scorer sees no difference."""
    arguments: dict[tuple[Span, str], set[Argument]] = {}
    for event in events:
        arguments.setdefault((event.trigger, event.type), set()).update(event.arguments)
    return tuple(Event(*key, tuple(sorted(arguments[key]))) for key in sorted(arguments))
