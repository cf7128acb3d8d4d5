"""The annotation model that every reader gives and every env takes."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from loregym.errors import LoregymError

SPLITS = ("train", "dev", "test")
MAX_WINDOW_TOKENS = 20_000
MAX_DEPTH = 12  # the most events in a chain, where each is an argument of the one before
UNTYPED = "Entity"  # TextEE's type for the entities of a corpus that does not type them

Characters = tuple[int, int]  # offsets in a document's text; the end is exclusive


# Spans and what is made of them are tuples, because an env makes some at nearly every step.
class Span(NamedTuple):
    """A span is the tokens of a window from `start` up to, but not including, `end`."""

    start: int
    end: int


class Entity(NamedTuple):
    """An entity is a span that names a thing of some type, such as a drug or a person."""

    span: Span
    type: str


class Argument(NamedTuple):
    """An argument is a span that fills one role in an event.

    Arguments may overlap, may share a span, and need not be entities.
    """

    span: Span
    role: str

    @property
    def event(self) -> "Event | None":
        """This is the event that fills the role, which only an `EventArgument` has."""
        return None


class Event(NamedTuple):
    """An event has a type and arguments. Its trigger is the span that expresses it."""

    trigger: Span
    type: str
    arguments: tuple[Argument, ...] = ()

    @property
    def depth(self) -> int:
        """This is the length of the longest chain of events that starts at this one."""
        nested = [argument for argument in self.arguments if isinstance(argument, EventArgument)]
        return 1 + max((argument.depth for argument in nested), default=0)


class EventArgument(Argument):
    """This is an argument that is another event. Its `span` is that event's trigger.

    It is still the pair `(span, role)`, so code that knows only spans can read it. It holds the
    event itself and not a name for it, so events cannot form a cycle.
    """

    def __new__(cls, event: Event, role: str) -> "EventArgument":
        """Make the pair, which a tuple does before `__init__`."""
        return super().__new__(cls, event.trigger, role)

    def __init__(self, event: Event, role: str) -> None:
        self._event = event
        # These are kept, since many events can share one argument, at each of many levels.
        self.depth: int = event.depth
        self._hash = hash((event, role))

    @property
    def event(self) -> Event:
        """This is the event that fills the role."""
        return self._event

    def _replace(self, **changes: Any) -> "EventArgument":
        return EventArgument(**{"event": self.event, "role": self.role, **changes})

    def __reduce__(self) -> tuple[Any, ...]:
        return EventArgument, (self.event, self.role)

    def __repr__(self) -> str:
        return f"EventArgument(event={self.event!r}, role={self.role!r})"

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, EventArgument) or self._hash != other._hash:
            return False
        return (self.role, self.event) == (other.role, other.event)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: Any) -> bool:
        return _sort_key(self) < _sort_key(other)

    def __gt__(self, other: Any) -> bool:
        return _sort_key(self) > _sort_key(other)


def _sort_key(argument: Argument) -> tuple[Any, ...]:
    return *argument, argument.event or ()


class Proposal(NamedTuple):
    """A proposal is one label that can be answered yes or no: an event, or one of its arguments."""

    trigger: Span
    type: str
    argument: Argument | None = None

    @property
    def event(self) -> "Proposal":
        """This is the proposal of the trigger and the type alone."""
        return Proposal(self.trigger, self.type)


class Syntax(NamedTuple):
    """Each token has a part of speech, a head (a root's is itself), and a relation to the head."""

    tags: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]

    def fits(self, token_count: int) -> bool:
        """Tell whether this can be the syntax of a window with so many tokens."""
        has_every_token = all(len(column) == token_count for column in self)
        return has_every_token and all(0 <= head < token_count for head in self.heads)


@dataclass(frozen=True)
class Window:
    """A window is a sentence, or a few: the unit of an episode and of scoring.

    Attributes:
        id: Its name, which is unique within a split.
        doc_id: The name of its document. A split holds whole documents.
        tokens: Its tokens, in Unicode's composed form (NFC), so that "é" has one spelling.
        entities: Its entities.
        events: Its events.
        sentence_starts: The index of each sentence's first token.
        source_text: The text as it was written, where the tokens alone do not give it.
        token_offsets: Where each token lies in the document's text as it was written.
        gold_offsets: The character offsets that the source gives: of each entity, then of each
            trigger followed by its arguments, then of each of `answer_entities`.
        unreachable: Gold events that are scored and that no agent can give, because one of their
            spans lies outside these tokens.
        adjustments: What reading dropped or changed, and how often.
        split: The split that the file itself names for this window, if it does.
        syntax: Parts of speech and dependencies, where the source has them.
        nested: Whether its events are whole: an argument may be another of them, and those that
            share a trigger and a type stay apart. An `EventArgument` implies this.
        answer_entities: In a nested window, entities that are part of the answer and are never
            given to an agent, as the sites in an `.a2` file are.
        standoff_file: The `.ann` or `.a2` file that it was read from, if any.
    """

    id: str
    doc_id: str
    tokens: tuple[str, ...]
    entities: tuple[Entity, ...] = ()
    events: tuple[Event, ...] = ()
    sentence_starts: tuple[int, ...] = (0,)
    source_text: str | None = None
    token_offsets: tuple[Characters, ...] = ()
    gold_offsets: tuple[Characters | None, ...] = ()
    unreachable: tuple[Event, ...] = ()
    adjustments: tuple[tuple[str, int], ...] = ()
    split: str | None = field(default=None, compare=False)
    syntax: Syntax | None = None
    nested: bool = False
    answer_entities: tuple[Entity, ...] = ()
    standoff_file: Path | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if len(self.tokens) > MAX_WINDOW_TOKENS:
            raise LoregymError(
                f"window {self.id!r} has {len(self.tokens):,} tokens, past the limit of "
                f"{MAX_WINDOW_TOKENS:,}; split it into sentences"
            )
        if self.syntax and not self.syntax.fits(len(self.tokens)):
            raise LoregymError(
                f"window {self.id!r}: its syntax does not fit its {len(self.tokens)} tokens"
            )
        for entity in (*self.entities, *self.answer_entities):
            self._check(entity.span, f"{entity.type} entity")
        inner_events = []
        for event in self.events:
            self._check(event.trigger, f"{event.type} trigger")
            for argument in event.arguments:
                self._check(argument.span, f"{argument.role} argument")
                if isinstance(argument, EventArgument):
                    inner_events.append(argument.event)
        if inner_events:
            self._check_nesting(inner_events)
            # A frozen dataclass can set its fields only in this way.
            object.__setattr__(self, "nested", True)
        self._compose_tokens()

    def _check_nesting(self, inner_events: Sequence[Event]) -> None:
        events = set(self.events)
        for event in inner_events:
            if event.depth >= MAX_DEPTH:
                raise LoregymError(
                    f"window {self.id!r}: its events are nested more than {MAX_DEPTH} deep"
                )
            if event not in events:
                raise LoregymError(
                    f"window {self.id!r}: a {event.type} event is an argument, and so must be "
                    "among the window's events too"
                )

    def _compose_tokens(self) -> None:
        written = " ".join(self.tokens)
        if unicodedata.is_normalized("NFC", written):
            return
        object.__setattr__(self, "tokens", tuple(map(composed, self.tokens)))
        if self.source_text is None:
            object.__setattr__(self, "source_text", written)

    def _check(self, span: Span, what: str) -> None:
        if not self.holds(span):
            raise LoregymError(
                f"window {self.id!r}: the span [{span.start}, {span.end}) of the {what} is empty "
                f"or outside its {len(self.tokens)} tokens"
            )

    def holds(self, span: Span) -> bool:
        """Tell whether a span has at least one token and lies within this window."""
        return 0 <= span.start < span.end <= len(self.tokens)

    def characters(self, span: Span) -> Characters | None:
        """Return where a span lies in the document's text, if the source has one."""
        if not self.token_offsets:
            return None
        return self.token_offsets[span.start][0], self.token_offsets[span.end - 1][1]

    def words(self, span: Span) -> str:
        """Return a span's tokens with a space between each two, as in `Glut - 1`."""
        return " ".join(self.tokens[span.start : span.end])

    def text(self, span: Span) -> str:
        """Return a span as the source writes it, as in `Glut-1`, or else its `words`."""
        words = self.words(span)
        places = self._token_places[span.start : span.end]
        if not (places and self.source_text):
            return words
        written = self.source_text[places[0][0] : places[-1][1]]
        # The source may hold markup, and a file may give offsets that do not fit its text.
        return written if _spelling(written) == _spelling(words) else words

    @cached_property
    def _token_places(self) -> Sequence[Characters]:
        """Where each token lies in `source_text`. This is empty where that is unknown."""
        if self.source_text is None:
            return ()
        if not self.token_offsets:
            return _find_tokens(self.tokens, self.source_text)
        first = self.token_offsets[0][0]
        return [(start - first, end - first) for start, end in self.token_offsets]

    @property
    def sentences(self) -> tuple[Span, ...]:
        """These are the spans of the window's sentences, in order."""
        ends = (*self.sentence_starts[1:], len(self.tokens))
        return tuple(map(Span, self.sentence_starts, ends))


def composed(text: str) -> str:
    """Return the text in Unicode's composed form (NFC), where a letter and its accent are one."""
    return unicodedata.normalize("NFC", text)


def _spelling(text: str) -> str:
    return composed("".join(text.split()))


def _find_tokens(tokens: Sequence[str], text: str) -> list[Characters]:
    """Where each token lies in a text that has only white space between them, or else nothing."""
    places = []
    start = 0
    for token in tokens:
        while text[start : start + 1].isspace():
            start += 1
        written = token if text.startswith(token, start) else unicodedata.normalize("NFD", token)
        if not text.startswith(written, start):
            return []
        places.append((start, start + len(written)))
        start += len(written)
    return places


@dataclass(frozen=True)
class Document:
    """A document is the windows that share one `doc_id`, in order."""

    id: str
    windows: tuple[Window, ...]


@dataclass(frozen=True)
class Corpus:
    """A corpus is annotated windows, split into `train`, `dev` and `test`.

    Attributes:
        name: Its name in the catalog, or its path.
        splits: The windows of each split.
        notes: What a user should know about how it was read or split.
        unsplit: Whether it came with no split, so that all three were made.
        copies: The windows that were left out of train, since dev or test has their text too.
    """

    name: str
    splits: Mapping[str, tuple[Window, ...]]
    notes: tuple[str, ...] = ()
    unsplit: bool = False
    copies: tuple[Window, ...] = ()

    def windows(self, split: str) -> tuple[Window, ...]:
        """Return the windows of `train`, `dev`, `test` or `all`. An empty split is refused."""
        if split == "all":
            windows = tuple(chain.from_iterable(self.all_by_split().values()))
        elif split in SPLITS:
            windows = tuple(self.splits.get(split, ()))
        else:
            raise LoregymError(f"unknown split {split!r}; choose from train, dev, test, all")
        if any(window.tokens for window in windows):
            return windows
        message = f"the {split} split of {self.name} is empty"
        if split == "train" and self.copies:
            message += ", since dev or test has a copy of all its text"
        if split != "all":
            message += "; the split `all` takes the whole corpus"
        raise LoregymError(message)

    def all_by_split(self) -> dict[str, tuple[Window, ...]]:
        """Return every window, `copies` included, by split and with an id of its own.

        A window whose id an earlier split has too gets its split's name before that id.
        """
        by_split = {}
        taken: set[str] = set()
        for split in SPLITS:
            windows = list(self.splits.get(split, ()))
            if split == "train":
                windows += self.copies
            for index, window in enumerate(windows):
                if window.id in taken:
                    doc_id = f"{split}/{window.doc_id}"
                    windows[index] = replace(window, id=f"{split}/{window.id}", doc_id=doc_id)
            taken.update(window.id for window in windows)
            by_split[split] = tuple(windows)
        return by_split


def documents(windows: Iterable[Window]) -> list[Document]:
    """Group windows into documents, in the order in which each first appears."""
    grouped: dict[str, list[Window]] = {}
    for window in windows:
        grouped.setdefault(window.doc_id, []).append(window)
    return [Document(doc_id, tuple(members)) for doc_id, members in grouped.items()]


def digest(windows: Iterable[Window]) -> str:
    """Return a hash of the windows' tokens and annotations."""
    annotated = [
        (window.tokens, window.entities, window.events, *_nesting(window)) for window in windows
    ]
    return hashlib.sha256(json.dumps(annotated).encode()).hexdigest()


def _nesting(window: Window) -> tuple[Any, ...]:
    """What a nested window adds to its hash. The JSON of an argument has only its span and role."""
    if not window.nested:
        return ()
    numbers = {event: number for number, event in enumerate(window.events)}
    arguments = [argument for event in window.events for argument in event.arguments]
    links = [argument.event and numbers[argument.event] for argument in arguments]
    return links, window.answer_entities


def merge_events(events: Sequence[Event]) -> tuple[Event, ...]:
    """Return one event for each trigger and type, in the text's order.

    The scorer sees no difference between the merged events and the given ones.
    """
    arguments: dict[tuple[Span, str], set[Argument]] = {}
    for event in events:
        arguments.setdefault((event.trigger, event.type), set()).update(event.arguments)
    return tuple(Event(*key, tuple(sorted(arguments[key]))) for key in sorted(arguments))
