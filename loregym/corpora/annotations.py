"""The annotation model that every reader gives and every env takes."""

import hashlib
import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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
    """Each token has a part of speech, a head (a root's is itself), and a relation to that head."""

    tags: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]


@dataclass(frozen=True)
class Window:
    """A window is a sentence, or a few: the unit of an episode and of scoring.

    Its tokens are in Unicode's composed form (NFC), so that a model sees one spelling of "é".
    Its source text and all its offsets are those of the text as it was given.
    """

    id: str
    doc_id: str
    tokens: tuple[str, ...]
    entities: tuple[Entity, ...] = ()
    events: tuple[Event, ...] = ()
    sentence_starts: tuple[int, ...] = (0,)
    # The text as it was written, where the tokens alone do not give it.
    source_text: str | None = None
    token_offsets: tuple[Characters, ...] = ()
    # The source's own offsets: of each entity, then of each trigger followed by its arguments.
    gold_offsets: tuple[Characters | None, ...] = ()
    # Gold that is scored and that no agent can give, because a span of it is outside these tokens.
    unreachable: tuple[Event, ...] = ()
    adjustments: tuple[tuple[str, int], ...] = ()  # what reading dropped or changed, and how often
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
        self._compose_tokens()

    def _compose_tokens(self) -> None:
        written = " ".join(self.tokens)
        if unicodedata.is_normalized("NFC", written):
            return
        # A frozen dataclass can set its fields only in this way.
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
        return 0 <= span.start < span.end <= len(self.tokens)

    def characters(self, span: Span) -> Characters | None:
        """Where these tokens lie in the document's text, if the source has one."""
        if not self.token_offsets:
            return None
        return self.token_offsets[span.start][0], self.token_offsets[span.end - 1][1]

    def words(self, span: Span) -> str:
        """These tokens with a space between each two, as in `Glut - 1`."""
        return " ".join(self.tokens[span.start : span.end])

    def text(self, span: Span) -> str:
        """The source's own characters for these tokens, as in `Glut-1`, or else their `words`."""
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
        ends = (*self.sentence_starts[1:], len(self.tokens))
        return tuple(map(Span, self.sentence_starts, ends))


def composed(text: str) -> str:
    """The text in Unicode's composed form (NFC), in which a letter and its accent are one."""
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
        """All windows by split. An id that an earlier split has too gets its split's name first."""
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
            cause = ""
            if split == "train" and self.copies:
                cause = ", since dev or test has a copy of all its text"
            raise LoregymError(f"the {split} split of {self.name} is empty{cause}{advice}")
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
