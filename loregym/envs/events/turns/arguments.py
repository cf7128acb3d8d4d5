"""The turn for one event, whose reply lists its arguments: any spans, or some candidates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from loregym.corpora.annotations import Span
from loregym.envs.events.actions import event_mark
from loregym.envs.events.decisions import Pass
from loregym.envs.events.process import Episode
from loregym.envs.events.quotes import Quotes
from loregym.envs.events.turns.turn import (
    Answer,
    ExtractionTurn,
    Item,
    ItemError,
    Played,
    empty_turn,
)
from loregym.envs.text.dialogue import (
    JsonSchema,
    Turn,
    object_schema,
    one_of,
    quote,
)
from loregym.envs.text.replies import named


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
            return empty_turn("The next event can have no arguments.")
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
            except ItemError as fault:
                faults.append(str(fault))

    def _choose(self, item: Item) -> None:
        words = self._excerpt(item.spans[0])
        meant = [each for each in self._candidates if each.span in item.spans]
        event_type = item.fields.get("event")
        if event_type:
            meant = [each for each in meant if named(event_type, [each.event_type or ""])]
        if not meant:
            raise ItemError(f"{words} is not a candidate.")
        meant.sort(key=lambda each: (item.spans.index(each.span), each.event_type is not None))
        candidate = next((each for each in meant if item.label in each.roles), None)
        if candidate is None:
            raise ItemError(f"{words} cannot have the role {quote(item.label)}.")
        action = candidate.roles[item.label]
        if self._chosen[candidate.place] not in (0, action):
            raise ItemError(f"{words} can have only one role.")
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
