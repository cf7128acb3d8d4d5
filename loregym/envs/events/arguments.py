"""The two strategies for finding an event's arguments."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from loregym.corpora.annotations import Argument, Event, Span
from loregym.corpora.layers import Labelled, assign
from loregym.corpora.schema import Schema
from loregym.envs.events.actions import Actions, Marks, write_tags
from loregym.envs.events.decisions import Advice, Extraction, Kind, Pass, Passes


class Strategy(ABC):
    def __init__(self, schema: Schema, actions: Actions, marks: Marks) -> None:
        self._schema, self._actions, self._marks = schema, actions, marks
        self.numbers = {name: i for i, name in enumerate(schema.roles, 1)}

    @abstractmethod
    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
        """Ask for the arguments of `found.events[index]`, and add them to it."""

    @abstractmethod
    def adviser(self, event: Event, entities: Mapping[Span, str]) -> Callable[[Pass], Advice]:
        """How the expert answers the passes for a gold event, given the gold entities."""

    def _reach(self, trigger: Span) -> tuple[int, int]:
        """Where arguments are sought. A bound keeps an episode's length linear in the window's."""
        return max(0, trigger.start - self._schema.reach), trigger.end + self._schema.reach


class AmongEntities(Strategy):
    """The paper's strategy: a role, or none, for each entity whose type can fill one of the event's roles."""

    def __init__(self, schema: Schema, actions: Actions, marks: Marks) -> None:
        super().__init__(schema, actions, marks)
        self._roles = actions.add_choices("role:", schema.role_names)
        # For each event type: the menu of each entity type, and under None that of a type unseen in training.
        self._menus = {
            event_type: {
                entity_type: actions.menu(self._roles[role] for role in roles if role in fillable)
                for entity_type, fillable in (*schema.entity_roles.items(), (None, roles))
            }
            for event_type, roles in schema.roles.items()
        }

    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
        trigger, event_type, _ = found.events[index]
        if (menus := self._menus.get(event_type)) is None:
            return
        entities = found.entities
        if len(marks) > self._schema.reach:
            low, high = (
                bisect_left(entities, at, key=lambda e: e.span.start) for at in self._reach(trigger)
            )
            entities = entities[low:high]
        spans, starts, ends, offered, types = [], [], [], [], []
        for span, entity_type in entities:
            if menu := menus.get(entity_type, menus[None]):
                spans.append(span)
                starts.append(span[0])
                ends.append(span[1])
                offered.append(menu)
                types.append(self._marks[entity_type])
        if not spans:
            return
        blank, number = [0] * len(spans), self.numbers[event_type]
        roles = yield Pass(Kind.ROLE, starts, ends, offered, types, blank, 0, trigger, number)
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
        actions, gold = [], []
        for i, span in enumerate(zip(asked.starts, asked.ends, strict=False)):
            actions.append(roles.get(span, 0))
            gold.append(span in entities and self._marks[entities[span]] == asked.marks[i])
        return actions, gold


class ByTagging(Strategy):
    """A BIO pass for each layer of roles, for arguments that overlap, have several roles or are no entity."""

    def __init__(self, schema: Schema, actions: Actions, marks: Marks) -> None:
        super().__init__(schema, actions, marks)
        self._begins = actions.add_tags("role:", schema.role_names)
        self._layers = {
            event_type: [set(layer) & set(roles) for layer in schema.role_layers]
            for event_type, roles in schema.roles.items()
        }
        self._menus = {
            event_type: [actions.tag_menu(self._begins[role] for role in layer) for layer in layers]
            for event_type, layers in self._layers.items()
        }

    def play(self, found: Extraction, index: int, marks: list[int]) -> Passes[None]:
        trigger, event_type, arguments = found.events[index]
        first, last = self._reach(trigger)
        marks = marks[first:last]
        count = len(marks)
        starts, ends, earlier = (
            range(first, first + count),
            range(first + 1, first + count + 1),
            [0] * count,
        )
        for layer, menu in enumerate(self._menus.get(event_type, ())):
            if not menu:
                continue
            number = self.numbers[event_type]
            tags = yield Pass(
                Kind.ROLE, starts, ends, [menu] * count, marks, earlier, layer, trigger, number
            )
            if any(tags):
                arguments = tuple(
                    dict.fromkeys(
                        (*arguments, *map(Argument._make, self._actions.spans(tags, first)))
                    )
                )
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
        return write_tags([0] * count, layers[asked.layer], self._begins, asked.starts[0]), [
            1
        ] * count


STRATEGIES: dict[str, type[Strategy]] = {"entities": AmongEntities, "tagging": ByTagging}
