"""What all turns of extraction share: reading a reply's items, and tagging their spans."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from loregym.corpora.annotations import Span
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, distance
from loregym.envs.events.actions import write_tags
from loregym.envs.events.decisions import Pass
from loregym.envs.events.process import Episode
from loregym.envs.events.quotes import Quotes
from loregym.envs.text.dialogue import (
    NOTHING_TO_DECIDE,
    JsonSchema,
    Turn,
    object_schema,
    one_of,
    quote,
)
from loregym.envs.text.replies import excerpt, lower_keys, named

Answer = Mapping[str, Sequence[Any]]  # a reply's lists, by key
Played = Sequence[tuple[Pass, Sequence[int]]]  # passes, each with the actions taken in it


class ItemError(Exception):
    """One item of a reply cannot be played. The message tells the player why."""


class Item(NamedTuple):
    """One item of a reply, with the spans that it may mean, the likeliest first."""

    spans: list[Span]
    label: str
    fields: dict[str, Any]

    @property
    def asks(self) -> bool:
        return str(self.fields.get("ask")).lower() == "true"


class ExtractionTurn(ABC):
    """The turn that begins with the pass that an episode is asking."""

    keys: Sequence[str]  # of its reply

    def __init__(self, episode: Episode, quotes: Quotes, can_ask: bool) -> None:
        assert episode.asked is not None
        self._first = episode.asked
        self._process = episode.process
        self._found = episode.found
        self._quotes = quotes
        self._optional = {"occurrence": {"type": "integer"}}  # keys of an item
        if can_ask:
            self._optional["ask"] = {"type": "boolean"}
        self.doubted: set[tuple[Span, str]] = set()  # what the reply wants to ask about
        self._unplaced: list[tuple[Span, str]] = []  # what the reply marks, until it is tagged

    @abstractmethod
    def covers(self, asked: Pass) -> bool:
        """Tell whether this turn's reply answers a pass."""

    @abstractmethod
    def shown(self) -> Turn:
        """Return the text and the question."""

    @abstractmethod
    def take(self, answer: Answer, faults: list[str]) -> None:
        """Note what a reply wants, before `actions` is asked for its passes."""

    @abstractmethod
    def actions(self, asked: Pass) -> Sequence[int]:
        """Return the reply's action for each decision of a pass."""

    @abstractmethod
    def answer_for(self, played: Played) -> Answer:
        """Return the answer that would take these actions."""

    def context(self) -> list[str]:
        """Return the lines that say what the turn is about."""
        return [f"Text: {quote(self._quotes.text)}"]

    def withdraw(self, trigger: Span, type_action: int) -> None:
        """Take back a type that the reply gave a trigger."""
        raise NotImplementedError

    def leftovers(self) -> Iterator[str]:
        """Tell of each span that no pass had room for."""
        for span, label in self._unplaced:
            name = "a trigger" if label == TRIGGER else quote(label)
            yield f"{self._excerpt(span)} was not marked as {name}, as it overlaps another span."

    def _tags(self, asked: Pass) -> list[int]:
        """Tag the spans that this layer has a label and room for, as the expert would."""
        actions = self._process.actions
        offered = set(self._offered(asked.menus[0])) - set(actions.inside)
        begins = {actions.labels[action]: action for action in offered}
        (placed,) = assign(self._unplaced, [begins])
        done = set(placed)
        self._unplaced = [labelled for labelled in self._unplaced if labelled not in done]
        return write_tags([0] * len(asked.starts), placed, begins, asked.starts[0])

    def _offered(self, menu: int) -> list[int]:
        """Return a menu's actions, without action 0."""
        return self._process.offered[menu].nonzero()[0].tolist()[1:]

    def _items(
        self, written: Sequence[Any], label_key: str, labels: Collection[str], faults: list[str]
    ) -> Iterator[Item]:
        for item in written:
            try:
                yield self._item(item, label_key, labels)
            except ItemError as fault:
                faults.append(str(fault))

    def _item(self, written: Any, label_key: str, labels: Collection[str]) -> Item:
        fields = lower_keys(written) if isinstance(written, dict) else {}
        words = fields.get("text")
        if type(words) not in (str, int, float) or label_key not in fields:
            raise ItemError(f'An item is not an object with "text" and "{label_key}".')
        label = named(fields[label_key], labels)
        if label is None:
            raise ItemError(f"{excerpt(fields[label_key])} is not a legal {label_key} here.")
        return Item(self._spans(str(words), fields.get("occurrence")), label, fields)

    def _spans(self, words: str, occurrence: Any) -> list[Span]:
        spans = self._quotes.find(words)
        if not spans:
            raise ItemError(f"{excerpt(words)} is not whole words of the text.")
        if occurrence is None:
            return sorted(spans, key=lambda span: self._unlikeliness(span, words))
        by_number = {str(number): span for number, span in enumerate(spans, 1)}
        if type(occurrence) not in (str, int) or str(occurrence) not in by_number:
            raise ItemError(f"The occurrence of {excerpt(words)} must be from 1 to {len(spans)}.")
        return [by_number[str(occurrence)]]

    def _unlikeliness(self, span: Span, words: str) -> tuple[bool, int]:
        """Without a trigger, which then lies before the window, the nearest is the first."""
        return self._quotes.words(span) != words, distance(self._first.trigger, span)

    def _note_doubt(self, item: Item, span: Span, label: str) -> None:
        if item.asks:
            self.doubted.add((span, label))

    def _list_schema(self, key: str, labels: Sequence[str], **optional: JsonSchema) -> JsonSchema:
        required = {"text": {"type": "string"}, key: one_of(labels)}
        return {"type": "array", "items": object_schema(required, self._optional | optional)}

    def _cited(self, labelled: Sequence[tuple[Span, str]], key: str) -> list[dict[str, Any]]:
        return [self._quotes.cite(span) | {key: label} for span, label in sorted(labelled)]

    def _excerpt(self, span: Span) -> str:
        return excerpt(self._quotes.words(span))


class EmptyTurn(ExtractionTurn):
    """The one turn of a window that calls for no decision."""

    keys = ()

    def covers(self, asked: Pass) -> bool:
        return True

    def shown(self) -> Turn:
        return empty_turn("There is nothing to decide in this text.")

    def take(self, answer: Answer, faults: list[str]) -> None:
        pass

    def actions(self, asked: Pass) -> Sequence[int]:
        return [0]

    def answer_for(self, played: Played) -> Answer:
        return {}


def empty_turn(reason: str) -> Turn:
    """Return a turn whose one legal reply is empty."""
    return Turn(f"{reason} Reply {{}}.", object_schema({}), NOTHING_TO_DECIDE, ("{}",))
