"""The two strategies for finding an event's arguments. The schema names the one to use."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from loregym.corpora.annotations import Argument, Entity, Event, Span, Window
from loregym.corpora.layers import Labelled, assign
from loregym.corpora.schema import Schema
from loregym.envs.events.actions import Actions, Marks, Menus, with_inside_tags, write_tags
from loregym.envs.events.decisions import Advice, Extraction, Kind, Pass, Passes

Adviser = Callable[[Pass], Advice]  # the expert's answer to each pass for one event
Advisers = dict[tuple[Span, int], Adviser]  # by the event's trigger and its type's number

_START_OF_ENTITY = attrgetter("span.start")


class Strategy(ABC):
    """A way to ask for the arguments of an event. It adds its actions and menus to the task's."""

    extra_candidates = 0  # the most decisions of a pass that are about no token and no entity

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        self._schema = schema
        self._actions = actions
        self._marks = marks
        # Each event type's number, as in `Pass.event_type`.
        self.numbers = {name: i for i, name in enumerate(schema.roles, 1)}

    @abstractmethod
    def role_actions(self, event_type: str) -> list[int]:
        """Return the actions that give a role of this event type."""

    def play(self, found: Extraction, marks: list[int]) -> Passes:
        """Ask for the arguments of each of `found.events`. `marks` has one for each token."""
        for index in range(len(found.events)):
            yield from self._play_event(found, index, marks)

    def advisers(
        self, window: Window, events: Sequence[Event], entities: Mapping[Span, str]
    ) -> Advisers:
        """Return the expert's advisers, given the merged gold events that its episode has."""
        return {
            (event.trigger, self.numbers[event.type]): self._adviser(event, entities)
            for event in events
            if event.type in self.numbers
        }

    @abstractmethod
    def _play_event(self, found: Extraction, index: int, marks: list[int]) -> Passes:
        """Ask for the arguments of `found.events[index]`, and add them to it."""

    @abstractmethod
    def _adviser(self, event: Event, entities: Mapping[Span, str]) -> Adviser:
        """Return the expert's adviser for a gold event, given the gold entities' types."""

    def _reach(self, trigger: Span) -> tuple[int, int]:
        """Bound the tokens that can be arguments, so an episode is linear in its window."""
        reach = self._schema.reach
        return max(0, trigger.start - reach), trigger.end + reach


class _RoleMenus:
    """A menu for each event type and then each entity type, worked out when it is asked for.

    The first entity type is None, which stands for one that training lacks.
    """

    def __init__(
        self,
        schema: Schema,
        roles_of: Callable[[str, str | None], list[str]],
        actions_of: Callable[[str, Iterable[str]], list[int]],
    ) -> None:
        self._event_types = list(schema.roles)
        self._entity_types = [None, *schema.entity_roles]
        self._roles_of = roles_of
        self._actions_of = actions_of

    def __len__(self) -> int:
        return len(self._event_types) * len(self._entity_types)

    def __getitem__(self, index: int) -> list[int]:
        event, entity = divmod(index, len(self._entity_types))
        event_type = self._event_types[event]
        return self._actions_of(event_type, self._roles_of(event_type, self._entity_types[entity]))


class AmongEntities(Strategy):
    """The paper's strategy, which asks for a role or none for each candidate entity."""

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        super().__init__(schema, actions, menus, marks)
        self._roles = actions.add_choices("role:", schema.role_names)
        self._entity_numbers = {name: i for i, name in enumerate(schema.entity_roles, 1)}
        self._menus = _RoleMenus(schema, schema.legal_roles, self._actions_of)
        unseen = _RoleMenus(schema, schema.unseen_roles, self._actions_of)
        self._first_menu = menus.add_all(self._menus, unseen)
        self._has_role: dict[int, bool] = {}  # for each of `_menus` that was met

    def role_actions(self, event_type: str) -> list[int]:
        return self._actions_of(event_type, self._schema.legal_roles(event_type))

    def _actions_of(self, event_type: str, roles: Iterable[str]) -> list[int]:
        """Return the actions that give these roles in an event of this type."""
        return [self._roles[role] for role in roles]

    def _play_event(self, found: Extraction, index: int, marks: list[int]) -> Passes:
        trigger, event_type, _ = found.events[index]
        event_number = self.numbers.get(event_type)
        if event_number is None:
            return
        candidates = self._entity_candidates(found.entities, trigger, event_type, len(marks))
        spans, menus, entity_marks = candidates
        if not spans:
            return

        starts, ends = zip(*spans, strict=True)
        earlier = [0] * len(spans)
        roles = yield Pass(
            Kind.ROLE, starts, ends, menus, entity_marks, earlier, 0, trigger, event_number
        )
        if any(roles):
            labels = self._actions.labels
            arguments = [Argument(spans[i], labels[role]) for i, role in enumerate(roles) if role]
            found.events[index] = Event(trigger, event_type, tuple(arguments))

    def _entity_candidates(
        self, entities: list[Entity], trigger: Span, event_type: str, length: int
    ) -> tuple[list[Span], list[int], list[int]]:
        """Return the spans, menus and marks of the entities that can fill a role of the event."""
        if length > self._schema.reach:
            entities = self._within_reach(entities, trigger)
        first_index = (self.numbers[event_type] - 1) * (len(self._entity_numbers) + 1)
        spans = []
        menus = []
        marks = []
        for span, entity_type in entities:
            index = first_index + self._entity_numbers.get(entity_type, 0)
            if index not in self._has_role:
                self._has_role[index] = bool(self._menus[index])
            if self._has_role[index]:
                spans.append(span)
                menus.append(self._first_menu + index)
                marks.append(self._marks[entity_type])
        return spans, menus, marks

    def _within_reach(self, entities: list[Entity], trigger: Span) -> list[Entity]:
        """Return those of the sorted entities that start within reach of the trigger."""
        first, last = self._reach(trigger)
        low = bisect_left(entities, first, key=_START_OF_ENTITY)
        high = bisect_left(entities, last, key=_START_OF_ENTITY)
        return entities[low:high]

    def _adviser(self, event: Event, entities: Mapping[Span, str]) -> Adviser:
        roles = {}
        for span, role in event.arguments:
            if span not in entities:
                continue
            filler = entities[span] if entities[span] in self._entity_numbers else None
            if role in self._schema.legal_roles(event.type, filler):
                roles[span] = self._roles[role]
        return partial(self._advise, roles, entities)

    def _advise(self, roles: Mapping[Any, int], entities: Mapping[Any, str], asked: Pass) -> Advice:
        actions = []
        on_path = []
        for i, span in enumerate(zip(asked.starts, asked.ends, strict=False)):
            actions.append(roles.get(span, 0))
            # The expert meets a candidate only if it is a gold entity, with its gold type.
            is_gold = span in entities and self._marks[entities[span]] == asked.marks[i]
            on_path.append(is_gold)
        return actions, on_path


class ByTagging(Strategy):
    """Tags the tokens once for each layer of roles, as arguments may overlap or be no entity."""

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        super().__init__(schema, actions, menus, marks)
        self._begins = actions.add_tags("role:", schema.role_names)
        role_layers = [set(layer) for layer in schema.role_layers]
        # For each event type: its roles in each layer, and the menu of each layer.
        self._layers: dict[str, list[set[str]]] = {}
        self._menus: dict[str, list[int]] = {}
        for event_type in schema.roles:
            roles = schema.legal_roles(event_type)
            unseen = schema.unseen_roles(event_type)
            self._layers[event_type] = [layer.intersection(roles) for layer in role_layers]
            self._menus[event_type] = []
            for layer in self._layers[event_type]:
                unseen_begins = [self._begins[role] for role in layer.intersection(unseen)]
                self._menus[event_type].append(menus.add(self._tags(layer), unseen_begins))

    def role_actions(self, event_type: str) -> list[int]:
        return self._tags(self._schema.legal_roles(event_type))

    def _tags(self, roles: Iterable[str]) -> list[int]:
        return with_inside_tags(self._begins[role] for role in roles)

    def _play_event(self, found: Extraction, index: int, marks: list[int]) -> Passes:
        trigger, event_type, arguments = found.events[index]
        first, last = self._reach(trigger)
        marks = marks[first:last]
        count = len(marks)
        starts = range(first, first + count)
        ends = range(first + 1, first + count + 1)
        earlier = [0] * count
        for layer, menu in enumerate(self._menus.get(event_type, ())):
            if not menu:
                continue
            event_number = self.numbers[event_type]
            menus = [menu] * count
            tags = yield Pass(
                Kind.ROLE, starts, ends, menus, marks, earlier, layer, trigger, event_number
            )
            if any(tags):
                tagged = map(Argument._make, self._actions.spans(tags, first))
                arguments = tuple(dict.fromkeys((*arguments, *tagged)))
                found.events[index] = Event(trigger, event_type, arguments)
                earlier = [new or old for new, old in zip(tags, earlier, strict=True)]

    def _adviser(self, event: Event, entities: Mapping[Span, str]) -> Adviser:
        first, last = self._reach(event.trigger)
        near = [
            (span, role)
            for span, role in event.arguments
            if first <= span.start and span.end <= last
        ]
        layers = assign(near, self._layers[event.type])
        return partial(self._advise, layers)

    def _advise(self, layers: list[list[Labelled]], asked: Pass) -> Advice:
        count = len(asked.starts)
        tags = write_tags([0] * count, layers[asked.layer], self._begins, asked.starts[0])
        return tags, [1] * count


STRATEGIES: dict[str, type[Strategy]] = {"entities": AmongEntities, "tagging": ByTagging}
