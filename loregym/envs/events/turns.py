"""The turns of extraction in text. One reply answers a run of the process's passes.

A turn takes what is legal from the passes' own menus, and never sees the gold annotations.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from loregym.corpora.annotations import Span
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, distance
from loregym.envs.events.actions import event_mark, write_tags
from loregym.envs.events.decisions import Kind, Pass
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


class _Fault(Exception):
    """One item of a reply cannot be played. The message tells the player why."""


class _Item(NamedTuple):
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
    ) -> Iterator[_Item]:
        for item in written:
            try:
                yield self._item(item, label_key, labels)
            except _Fault as fault:
                faults.append(str(fault))

    def _item(self, written: Any, label_key: str, labels: Collection[str]) -> _Item:
        fields = lower_keys(written) if isinstance(written, dict) else {}
        words = fields.get("text")
        if type(words) not in (str, int, float) or label_key not in fields:
            raise _Fault(f'An item is not an object with "text" and "{label_key}".')
        label = named(fields[label_key], labels)
        if label is None:
            raise _Fault(f"{excerpt(fields[label_key])} is not a legal {label_key} here.")
        return _Item(self._spans(str(words), fields.get("occurrence")), label, fields)

    def _spans(self, words: str, occurrence: Any) -> list[Span]:
        spans = self._quotes.find(words)
        if not spans:
            raise _Fault(f"{excerpt(words)} is not whole words of the text.")
        if occurrence is None:
            return sorted(spans, key=lambda span: self._unlikeliness(span, words))
        by_number = {str(number): span for number, span in enumerate(spans, 1)}
        if type(occurrence) not in (str, int) or str(occurrence) not in by_number:
            raise _Fault(f"The occurrence of {excerpt(words)} must be from 1 to {len(spans)}.")
        return [by_number[str(occurrence)]]

    def _unlikeliness(self, span: Span, words: str) -> tuple[bool, int]:
        """Without a trigger, which then lies before the window, the nearest is the first."""
        return self._quotes.words(span) != words, distance(self._first.trigger, span)

    def _note_doubt(self, item: _Item, span: Span, label: str) -> None:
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
        return _empty_turn("There is nothing to decide in this text.")

    def take(self, answer: Answer, faults: list[str]) -> None:
        pass

    def actions(self, asked: Pass) -> Sequence[int]:
        return [0]

    def answer_for(self, played: Played) -> Answer:
        return {}


class MentionTurn(ExtractionTurn):
    """Asks for the triggers with their types, and the entities, or those of them not given."""

    def __init__(self, episode: Episode, quotes: Quotes, can_ask: bool) -> None:
        super().__init__(episode, quotes, can_ask)
        self._labels = mention_labels(episode)
        self.keys = list(self._labels)
        self._types: dict[Span, set[int]] = {}  # each trigger's type actions

    def covers(self, asked: Pass) -> bool:
        return asked.kind in (Kind.TAG, Kind.TYPE)

    def shown(self) -> Turn:
        lines = self.context()
        if self._found.entities:
            lines.append(f"Given entities: {quote(self._cited(self._found.entities, 'type'))}")
        if self._found.events:
            triggers = [(event.trigger, event.type) for event in self._found.events]
            lines.append(f"Given triggers: {quote(self._cited(triggers, 'type'))}")
        lines.append(f"List its {' and '.join(self.keys)}.")
        lists = {key: self._list_schema("type", labels) for key, labels in self._labels.items()}
        return Turn("\n".join(lines), object_schema(lists), "mentions")

    def take(self, answer: Answer, faults: list[str]) -> None:
        items = {
            key: list(self._items(answer.get(key, ()), "type", labels, faults))
            for key, labels in self._labels.items()
        }
        for item in chain(*items.values()):
            self._note_doubt(item, item.spans[0], item.label)
        for (span, *_), label, _ in items.get("triggers", ()):
            types = self._types.setdefault(span, set())
            if not types or self._process.schema.multi_type:
                types.add(self._process.types[label])
            elif self._process.types[label] not in types:
                faults.append(f"The trigger {self._excerpt(span)} can have only one type.")
        entities: dict[Span, str] = {}
        for (span, *_), label, _ in items.get("entities", ()):
            if entities.setdefault(span, label) != label:
                faults.append(f"The entity {self._excerpt(span)} can have only one type.")
        triggers = [(span, TRIGGER) for span in sorted(self._types)]
        self._unplaced = triggers + sorted(entities.items())

    def actions(self, asked: Pass) -> Sequence[int]:
        if asked.kind is Kind.TAG:
            return self._tags(asked)
        types = self._types[Span(asked.starts[0], asked.ends[0])]
        return [min(types.intersection(self._offered(asked.menus[0])), default=0)]

    def withdraw(self, trigger: Span, type_action: int) -> None:
        self._types[trigger].remove(type_action)

    def answer_for(self, played: Played) -> Answer:
        actions = self._process.actions
        found: dict[str, list[tuple[Span, str]]] = {"triggers": [], "entities": []}
        for asked, taken in played:
            if asked.kind is Kind.TAG:
                found["entities"] += [pair for pair in actions.spans(taken) if pair[1] != TRIGGER]
            elif taken[0]:
                trigger = Span(asked.starts[0], asked.ends[0])
                found["triggers"].append((trigger, actions.labels[taken[0]]))
        return {key: self._cited(found[key], "type") for key in self.keys}


class ArgumentTurn(ExtractionTurn):
    """Asks for one event's arguments."""

    keys: Sequence[str] = ("arguments",)

    def __init__(self, episode: Episode, quotes: Quotes, can_ask: bool) -> None:
        super().__init__(episode, quotes, can_ask)
        self._event_type = list(self._process.schema.roles)[self._first.event_type - 1]

    def covers(self, asked: Pass) -> bool:
        return (asked.trigger, asked.event_type) == (self._first.trigger, self._first.event_type)

    def context(self) -> list[str]:
        event = self._quotes.cite(self._first.trigger) | {"type": self._event_type}
        return [*super().context(), f"Event: {quote(event)}"]

    def _question(
        self, roles: Sequence[str], details: Sequence[str] = (), **optional: JsonSchema
    ) -> Turn:
        lines = [*self.context(), *details, f"List its arguments, with roles from {quote(roles)}."]
        schema = object_schema({"arguments": self._list_schema("role", roles, **optional)})
        return Turn("\n".join(lines), schema, "arguments")


class TaggedArgumentTurn(ArgumentTurn):
    """An argument is any span within reach of the trigger."""

    def shown(self) -> Turn:
        return self._question(self._process.schema.legal_roles(self._event_type))

    def take(self, answer: Answer, faults: list[str]) -> None:
        roles = self._process.schema.legal_roles(self._event_type)
        first = self._first.starts[0]
        last = self._first.ends[-1]
        wanted = set()
        for item in self._items(answer.get("arguments", ()), "role", roles, faults):
            near = [span for span in item.spans if first <= span.start and span.end <= last]
            if near:
                wanted.add((near[0], item.label))
                self._note_doubt(item, near[0], item.label)
            else:
                faults.append(f"{self._excerpt(item.spans[0])} is too far from the trigger.")
        self._unplaced = sorted(wanted)

    def actions(self, asked: Pass) -> Sequence[int]:
        return self._tags(asked)

    def answer_for(self, played: Played) -> Answer:
        spans = self._process.actions.spans
        arguments = {pair for asked, tags in played for pair in spans(tags, asked.starts[0])}
        return {"arguments": self._cited(list(arguments), "role")}


class _Candidate(NamedTuple):
    """One decision of the pass that chooses an event's arguments."""

    place: int
    span: Span
    event_type: str | None  # None for an entity
    roles: dict[str, int]  # the legal ones, with their actions


class ChosenArgumentTurn(ArgumentTurn):
    """An argument is one of the candidates: an entity, or in a nested corpus another event."""

    def __init__(self, episode: Episode, quotes: Quotes, can_ask: bool) -> None:
        super().__init__(episode, quotes, can_ask)
        process = self._process
        asked = self._first
        inner_types = process.schema.roles if process.schema.nesting else ()
        type_of_mark = {process.marks[event_mark(name)]: name for name in inner_types}
        self._candidates = []
        for place, span in enumerate(map(Span, asked.starts, asked.ends)):
            offered = self._offered(asked.menus[place])
            roles = {process.actions.names[role].removeprefix("role:"): role for role in offered}
            if roles:
                event_type = type_of_mark.get(asked.marks[place])
                self._candidates.append(_Candidate(place, span, event_type, roles))
        self._roles = sorted({role for candidate in self._candidates for role in candidate.roles})
        self._chosen = [0] * len(asked.starts)
        if not self._candidates:
            self.keys = ()

    def shown(self) -> Turn:
        if not self._candidates:  # Each would close a cycle.
            return _empty_turn("The next event can have no arguments.")
        entity_types = dict(self._found.entities)
        listed = []
        for candidate in self._candidates:
            is_entity = candidate.event_type is None
            entity_type = {"type": entity_types[candidate.span]} if is_entity else {}
            listed.append(self._cite(candidate) | entity_type)
        details = [f"Candidates: {quote(listed)}"]
        event_types = sorted({each.event_type for each in self._candidates if each.event_type})
        optional = {"event": one_of(event_types)} if event_types else {}
        return self._question(self._roles, details, **optional)

    def take(self, answer: Answer, faults: list[str]) -> None:
        for item in self._items(answer.get("arguments", ()), "role", self._roles, faults):
            try:
                self._choose(item)
            except _Fault as fault:
                faults.append(str(fault))

    def _choose(self, item: _Item) -> None:
        words = self._excerpt(item.spans[0])
        meant = [each for each in self._candidates if each.span in item.spans]
        event_type = item.fields.get("event")
        if event_type:
            meant = [each for each in meant if named(event_type, [each.event_type or ""])]
        if not meant:
            raise _Fault(f"{words} is not a candidate.")
        meant.sort(key=lambda each: (item.spans.index(each.span), each.event_type is not None))
        candidate = next((each for each in meant if item.label in each.roles), None)
        if candidate is None:
            raise _Fault(f"{words} cannot have the role {quote(item.label)}.")
        action = candidate.roles[item.label]
        if self._chosen[candidate.place] not in (0, action):
            raise _Fault(f"{words} can have only one role.")
        self._chosen[candidate.place] = action
        self._note_doubt(item, candidate.span, self._process.actions.labels[action])

    def actions(self, asked: Pass) -> Sequence[int]:
        return self._chosen

    def answer_for(self, played: Played) -> Answer:
        ((_, taken),) = played
        arguments = [
            self._cite(candidate) | {"role": role}
            for candidate in self._candidates
            for role, action in candidate.roles.items()
            if action == taken[candidate.place]
        ]
        return dict.fromkeys(self.keys, arguments)

    def _cite(self, candidate: _Candidate) -> dict[str, Any]:
        event = {"event": candidate.event_type} if candidate.event_type else {}
        return self._quotes.cite(candidate.span) | event


def turn_class(episode: Episode) -> type[ExtractionTurn]:
    """Return the class of the turn that an unfinished episode has reached."""
    assert episode.asked is not None
    if episode.asked.kind is Kind.NOTHING:
        return EmptyTurn
    if episode.asked.kind is not Kind.ROLE:
        return MentionTurn
    if episode.process.schema.strategy == "tagging":
        return TaggedArgumentTurn
    return ChosenArgumentTurn


def _empty_turn(reason: str) -> Turn:
    return Turn(f"{reason} Reply {{}}.", object_schema({}), NOTHING_TO_DECIDE, ("{}",))


def mention_labels(episode: Episode) -> dict[str, list[str]]:
    """Return the types of triggers and of entities, for those of the two that a player marks."""
    process = episode.process
    labels = {
        "triggers": list(process.types),
        "entities": [label for label in process.tags if label != TRIGGER],
    }
    return {key: names for key, names in labels.items() if names}
