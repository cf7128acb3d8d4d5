"""The strategy for a nested corpus, in which an argument is an entity or another event."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from loregym.corpora.annotations import Argument, Entity, Event, Span, Window
from loregym.corpora.schema import ANY_EVENT, Schema
from loregym.envs.events.actions import Actions, Marks, Menus, event_mark
from loregym.envs.events.decisions import Advice, Extraction, Kind, Pass, Passes
from loregym.envs.events.strategies import Advisers, AmongEntities
from loregym.envs.events.unmerging import Choice, unmerge

MAX_EVENT_CANDIDATES = 64  # Only so many of the nearest typed triggers are asked about.

_START_OF_TRIGGER = attrgetter("trigger.start")

_Key = tuple[Span, int]  # A candidate's span and mark tell it from the others of its pass.


class _Candidate(NamedTuple):
    span: Span
    mark: int
    menu: int
    trigger_index: int | None = None  # None for an entity


class AmongEntitiesAndEvents(AmongEntities):
    """Asks each typed trigger for a role, or none, for each entity and each other typed trigger.

    The actions are slots, such as `role:Theme` and `role:Theme#2`, and `unmerge` makes the events.
    A trigger that would close a cycle can have no role.
    """

    extra_candidates = MAX_EVENT_CANDIDATES

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        assert schema.nesting is not None
        self._nesting = schema.nesting
        self._further_slots: dict[str, list[int]] = {role: [] for role in schema.role_names}
        for role, slots in self._further_slots.items():
            most = max(self._slot_count(event_type, role) for event_type in schema.roles)
            slots += [actions.add(f"role:{role}#{number}", role) for number in range(2, most + 1)]
        super().__init__(schema, actions, menus, marks)
        self._all_menus = menus
        self._event_menus = {}
        for event_type in schema.roles:
            legal = self._actions_of(event_type, schema.legal_roles(event_type, ANY_EVENT))
            unseen = self._actions_of(event_type, schema.unseen_roles(event_type, ANY_EVENT))
            self._event_menus[event_type] = menus.add(legal, unseen)

    def role_actions(self, event_type: str) -> list[int]:
        return self._actions_of(event_type, self._roles_of(event_type))

    def _roles_of(self, event_type: str) -> list[str]:
        """List the roles that an entity or an event can fill."""
        of_entities = self._schema.legal_roles(event_type)
        of_events = self._schema.legal_roles(event_type, ANY_EVENT)
        return list(dict.fromkeys(of_entities + of_events))

    def _actions_of(self, event_type: str, roles: Iterable[str]) -> list[int]:
        slots = []
        for role in roles:
            role_slots = [self._roles[role], *self._further_slots[role]]
            slots += role_slots[: self._slot_count(event_type, role)]
        return slots

    def _slot_count(self, event_type: str, role: str) -> int:
        return self._nesting.repeats.get(event_type, {}).get(role, 1)

    def play(self, found: Extraction, marks: list[int]) -> Passes:
        typed_triggers = list(found.events)
        choices: list[list[Choice]] = [[] for _ in typed_triggers]
        chosen_by: list[list[int]] = [[] for _ in typed_triggers]
        for index, (trigger, event_type, _) in enumerate(typed_triggers):
            candidates = self._candidates(found.entities, typed_triggers, index, len(marks))
            if not candidates:
                continue
            outer = _reachable(index, chosen_by)
            slots = yield self._pass(trigger, event_type, candidates, outer)
            for (span, _, _, inner), slot in zip(candidates, slots, strict=True):
                if not slot:
                    continue
                choices[index].append(Choice(slot, span, self._actions.labels[slot], inner))
                if inner is not None:
                    chosen_by[inner].append(index)
            arguments = tuple(Argument(choice.span, choice.role) for choice in choices[index])
            found.events[index] = Event(trigger, event_type, arguments)
        found.merged = found.events
        found.events = unmerge(typed_triggers, choices, self._nesting.required_roles)

    def _candidates(
        self, entities: list[Entity], typed_triggers: Sequence[Event], index: int, length: int
    ) -> list[_Candidate]:
        """List, in the text's order, what may be an argument of one of the typed triggers."""
        trigger, event_type, _ = typed_triggers[index]
        if event_type not in self.numbers:
            return []
        spans, menus, marks = self._entity_candidates(entities, trigger, event_type, length)
        candidates = list(map(_Candidate, spans, marks, menus))
        menu = self._event_menus.get(event_type)
        if menu:
            for other in self._nearest_triggers(typed_triggers, index):
                span, other_type, _ = typed_triggers[other]
                mark = self._marks[event_mark(other_type)]
                candidates.append(_Candidate(span, mark, menu, other))
        return sorted(candidates, key=attrgetter("span", "mark"))

    def _nearest_triggers(self, typed_triggers: Sequence[Event], index: int) -> list[int]:
        first, last = self._reach(typed_triggers[index].trigger)
        low = bisect_left(typed_triggers, first, key=_START_OF_TRIGGER)
        high = bisect_left(typed_triggers, last, key=_START_OF_TRIGGER)
        either_side = MAX_EVENT_CANDIDATES // 2
        near = range(max(low, index - either_side), min(high, index + either_side + 1))
        return [i for i in near if i != index and typed_triggers[i].type in self.numbers]

    def _pass(
        self, trigger: Span, event_type: str, candidates: Sequence[_Candidate], outer: set[int]
    ) -> Pass:
        """`outer` has the typed triggers of which this one is already an argument, at any depth."""
        return Pass(
            Kind.ROLE,
            starts=[candidate.span.start for candidate in candidates],
            ends=[candidate.span.end for candidate in candidates],
            menus=[0 if inner in outer else menu for _, _, menu, inner in candidates],
            marks=[candidate.mark for candidate in candidates],
            earlier=[0] * len(candidates),
            trigger=trigger,
            event_type=self.numbers[event_type],
        )

    def advisers(
        self, window: Window, events: Sequence[Event], entities: Mapping[Span, str]
    ) -> Advisers:
        whole_events: dict[tuple[Span, str], list[Event]] = {}
        for event in window.events:
            whole_events.setdefault((event.trigger, event.type), []).append(event)
        in_order = sorted(map(Entity._make, entities.items()))
        advisers: Advisers = {}
        for index, (trigger, event_type, _) in enumerate(events):
            if event_type not in self.numbers:
                continue
            candidates = self._candidates(in_order, events, index, len(window.tokens))
            targets = {(candidate.span, candidate.mark): 0 for candidate in candidates}
            for event in whole_events[trigger, event_type]:
                self._add_targets(targets, event, entities)
            advisers[trigger, self.numbers[event_type]] = partial(self._advise_slots, targets)
        return advisers

    def _add_targets(
        self, targets: dict[_Key, int], event: Event, entities: Mapping[Span, str]
    ) -> None:
        """Put an event's arguments in their slots, which for one role go by the text's order."""
        for role in self._roles_of(event.type):
            in_role = [argument for argument in event.arguments if argument.role == role]
            keys = {self._key(argument, entities) for argument in in_role}
            slots = self._actions_of(event.type, [role])
            for place, key in enumerate(sorted(targets.keys() & keys)):
                targets[key] = targets[key] or slots[min(place, len(slots) - 1)]

    def _key(self, argument: Argument, entities: Mapping[Span, str]) -> _Key:
        if argument.event:
            return argument.span, self._marks[event_mark(argument.event.type)]
        entity_type = entities.get(argument.span)
        return argument.span, 0 if entity_type is None else self._marks[entity_type]

    def _advise_slots(self, targets: Mapping[_Key, int], asked: Pass) -> Advice:
        """`targets` has the slot, or 0, of each candidate that the expert's own episode has."""
        actions = []
        on_path = []
        spans = map(Span, asked.starts, asked.ends)
        for span, mark, menu in zip(spans, asked.marks, asked.menus, strict=True):
            key = (span, mark)
            slot = targets.get(key, 0)
            is_offered = slot and slot in self._all_menus.actions(menu)
            actions.append(slot if is_offered else 0)
            on_path.append(key in targets)
        return actions, on_path


def _reachable(start: int, edges: Sequence[Sequence[int]]) -> set[int]:
    reached: set[int] = set()
    waiting = [start]
    while waiting:
        new = set(edges[waiting.pop()]) - reached
        reached |= new
        waiting += new
    return reached
