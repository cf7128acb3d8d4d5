"""The two strategies for finding an event's arguments."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from loregym.corpora.annotations import Argument, Event, Span
from loregym.corpora.layers import Labelled, assign
from loregym.corpora.schema import Schema
from loregym.envs.events.actions import Actions, Marks, Menus, with_inside_tags, write_tags
from loregym.envs.events.decisions import Advice, Extraction, Kind, Pass, Passes


class Strategy(ABC):
    """A way to ask for the arguments of an event."""

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        self._schema = schema
        self._actions = actions
        self._marks = marks
        self.numbers = {name: i for i, name in enumerate(schema.roles, 1)}

    @abstractmethod
    def role_actions(self, event_type: str) -> list[int]:
        """The actions that give a role of this event type."""

    @abstractmethod
    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
        """Ask for the arguments of `found.events[index]`, and add them to it."""

    @abstractmethod
    def adviser(self, event: Event, entities: Mapping[Span, str]) -> Callable[[Pass], Advice]:
        """How the expert answers the passes for a gold event, given the gold entities."""

    def _reach(self, trigger: Span) -> tuple[int, int]:
        """Where arguments are sought. The bound keeps an episode linear in the window's length."""
        return max(0, trigger.start - self._schema.reach), trigger.end + self._schema.reach


class _RoleMenus:
    """For each event type and then each entity type, the roles that suit both.

    Entity type 0 stands for one unseen in training, which can fill any role.
    """

    def __init__(self, schema: Schema, actions: Mapping[str, int]) -> None:
        def numbered(roles: Iterable[str]) -> frozenset[int]:
            return frozenset(actions[role] for role in roles if role in actions)

        self.of_event = [numbered(roles) for roles in schema.roles.values()]
        self.of_entity = [numbered(roles) for roles in (actions, *schema.entity_roles.values())]

    def __len__(self) -> int:
        return len(self.of_event) * len(self.of_entity)

    def __getitem__(self, index: int) -> frozenset[int]:
        event, entity = divmod(index, len(self.of_entity))
        return self.of_event[event] & self.of_entity[entity]


class AmongEntities(Strategy):
    """The paper's strategy: a role or none for each entity that can fill a role of the event."""

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        super().__init__(schema, actions, menus, marks)
        self._roles = actions.add_choices("role:", schema.role_names)
        self._entity_numbers = {name: i for i, name in enumerate(schema.entity_roles, 1)}
        self._menus = _RoleMenus(schema, self._roles)
        self._first_menu = menus.add_all(self._menus)

    def role_actions(self, event_type: str) -> list[int]:
        return [self._roles[role] for role in self._schema.roles[event_type]]

    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
        trigger, event_type, _ = found.events[index]
        number = self.numbers.get(event_type)
        if number is None:
            return
        entities = found.entities
        if len(marks) > self._schema.reach:
            low, high = (
                bisect_left(entities, at, key=lambda e: e.span.start) for at in self._reach(trigger)
            )
            entities = entities[low:high]
        event_roles = self._menus.of_event[number - 1]
        entity_roles = self._menus.of_entity
        first_menu = self._first_menu + (number - 1) * len(entity_roles)
        spans = []
        menus = []
        types = []
        for span, entity_type in entities:
            entity_number = self._entity_numbers.get(entity_type, 0)
            if not event_roles.isdisjoint(entity_roles[entity_number]):
                spans.append(span)
                menus.append(first_menu + entity_number)
                types.append(self._marks[entity_type])
        if not spans:
            return
        starts, ends = zip(*spans, strict=True)
        blank = [0] * len(spans)
        roles = yield Pass(Kind.ROLE, starts, ends, menus, types, blank, 0, trigger, number)
        if any(roles):
            labels = self._actions.labels
            arguments = [Argument(spans[i], labels[role]) for i, role in enumerate(roles) if role]
            found.events[index] = Event(trigger, event_type, tuple(arguments))

    def adviser(self, event: Event, entities: Mapping[Span, str]) -> Callable[[Pass], Advice]:
        allowed = self._schema.roles[event.type]
        roles = {
            span: self._roles[role]
            for span, role in event.arguments
            if role in allowed
            and span in entities
            and role in self._schema.entity_roles.get(entities[span], allowed)
        }
        return partial(self._advise, roles, entities)

    def _advise(self, roles: Mapping[Any, int], entities: Mapping[Any, str], asked: Pass) -> Advice:
        actions = []
        gold = []
        for i, span in enumerate(zip(asked.starts, asked.ends, strict=False)):
            actions.append(roles.get(span, 0))
            gold.append(span in entities and self._marks[entities[span]] == asked.marks[i])
        return actions, gold


class ByTagging(Strategy):
    """A BIO pass for each layer of roles, for arguments that overlap or are no entity."""

    def __init__(self, schema: Schema, actions: Actions, menus: Menus, marks: Marks) -> None:
        super().__init__(schema, actions, menus, marks)
        self._begins = actions.add_tags("role:", schema.role_names)
        role_layers = [set(layer) for layer in schema.role_layers]
        self._layers = {
            event_type: [layer.intersection(roles) for layer in role_layers]
            for event_type, roles in schema.roles.items()
        }
        self._menus = {
            event_type: [menus.add(self._tags(layer)) for layer in layers]
            for event_type, layers in self._layers.items()
        }

    def role_actions(self, event_type: str) -> list[int]:
        return self._tags(self._schema.roles[event_type])

    def _tags(self, roles: Iterable[str]) -> list[int]:
        return with_inside_tags(self._begins[role] for role in roles)

    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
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
            number = self.numbers[event_type]
            tags = yield Pass(
                Kind.ROLE, starts, ends, [menu] * count, marks, earlier, layer, trigger, number
            )
            if any(tags):
                tagged = map(Argument._make, self._actions.spans(tags, first))
                arguments = tuple(dict.fromkeys((*arguments, *tagged)))
                found.events[index] = Event(trigger, event_type, arguments)
                earlier = [new or old for new, old in zip(tags, earlier, strict=True)]

    def adviser(self, event: Event, entities: Mapping[Span, str]) -> Callable[[Pass], Advice]:
        first, last = self._reach(event.trigger)
        near = [
            (span, role)
            for span, role in event.arguments
            if first <= span.start and span.end <= last
        ]
        return partial(self._advise, assign(near, self._layers[event.type]))

    def _advise(self, layers: list[list[Labelled]], asked: Pass) -> Advice:
        count = len(asked.starts)
        tags = write_tags([0] * count, layers[asked.layer], self._begins, asked.starts[0])
        return tags, [1] * count


STRATEGIES: dict[str, type[Strategy]] = {"entities": AmongEntities, "tagging": ByTagging}
