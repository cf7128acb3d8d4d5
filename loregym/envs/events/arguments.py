"""The two strategies for finding an event's arguments."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from loregym.corpora.annotations import Argument, Event, Span
from loregym.corpora.layers import assign
from loregym.corpora.schema import Schema, argument_labels
from loregym.envs.events.actions import Actions, write_tags
from loregym.envs.events.decisions import Extraction, Kind, Pass, Passes


class Strategy(Protocol):
    def play(
        self, found: Extraction, index: int, marks: list[int], mark: Callable[[str], int]
    ) -> Passes[None]:
        """Ask for the arguments of `found.events[index]`, and add them to it."""

    def express(self, event: Event, asked: Pass, entities: Mapping[Span, str]) -> Sequence[int]:
        """The actions in the pass `asked` that give `event` its arguments; `entities` are the gold ones."""


def _reach(trigger: Span, tokens: int, length: int) -> range:
    """Where arguments are sought. A bound keeps an episode's length linear in the window's."""
    return range(max(0, trigger.start - tokens), min(length, trigger.end + tokens))


def _add(found: Extraction, index: int, arguments: list[Argument]) -> None:
    event = found.events[index]
    found.events[index] = Event(
        event.trigger, event.type, tuple(dict.fromkeys((*event.arguments, *arguments)))
    )


class AmongEntities:
    """The paper's strategy: a role, or none, for each entity whose type can fill one of the event's roles."""

    def __init__(self, schema: Schema, actions: Actions) -> None:
        self._schema, self._labels = schema, actions.labels
        self._roles = actions.add_choices("role:", schema.role_names)
        self._numbers = {name: i for i, name in enumerate(schema.roles, 1)}
        # For each event type: the menu of each entity type, and under None that of a type unseen in training.
        self._menus = {
            event_type: {
                entity_type: actions.menu(self._roles[role] for role in roles if role in fillable)
                for entity_type, fillable in (*schema.entity_roles.items(), (None, roles))
            }
            for event_type, roles in schema.roles.items()
        }

    def play(
        self, found: Extraction, index: int, marks: list[int], mark: Callable[[str], int]
    ) -> Passes[None]:
        event = found.events[index]
        if (menus := self._menus.get(event.type)) is None:
            return
        near = _reach(event.trigger, self._schema.reach, len(marks))
        low, high = (
            bisect_left(found.entities, at, key=lambda e: e.span.start) for at in (near.start, near.stop)
        )
        candidates = [
            (*entity.span, menu, mark(entity.type))
            for entity in found.entities[low:high]
            if (menu := menus.get(entity.type, menus[None]))
        ]
        if candidates:
            starts, ends, offered, types = zip(*candidates, strict=True)
            roles = yield Pass(
                Kind.ROLE, starts, ends, offered, types, 0, 0, event.trigger, self._numbers[event.type]
            )
            chosen = zip(starts, ends, roles, strict=True)
            _add(found, index, [Argument(Span(i, j), self._labels[role]) for i, j, role in chosen if role])

    def express(self, event: Event, asked: Pass, entities: Mapping[Span, str]) -> Sequence[int]:
        allowed = self._schema.roles[event.type]
        roles = {
            argument.span: self._roles[argument.role]
            for argument in event.arguments
            if argument.role in allowed
            and argument.span in entities
            and argument.role in self._schema.entity_roles.get(entities[argument.span], allowed)
        }
        return [roles.get(span, 0) for span in map(Span, asked.starts, asked.ends)]


class ByTagging:
    """A BIO pass for each layer of roles, for arguments that overlap, have several roles or are no entity."""

    def __init__(self, schema: Schema, actions: Actions) -> None:
        self._schema, self._actions = schema, actions
        self._begins = actions.add_tags("role:", schema.role_names)
        self._numbers = {name: i for i, name in enumerate(schema.roles, 1)}
        self._layers = {
            event_type: [set(layer) & set(roles) for layer in schema.role_layers]
            for event_type, roles in schema.roles.items()
        }
        self._menus = {
            event_type: [actions.tag_menu(self._begins[role] for role in layer) for layer in layers]
            for event_type, layers in self._layers.items()
        }

    def play(
        self, found: Extraction, index: int, marks: list[int], mark: Callable[[str], int]
    ) -> Passes[None]:
        event = found.events[index]
        near = _reach(event.trigger, self._schema.reach, len(marks))
        ends, known, earlier = (
            range(near.start + 1, near.stop + 1),
            marks[near.start : near.stop],
            [0] * len(near),
        )
        for layer, menu in enumerate(self._menus.get(event.type, ())):
            if menu:
                tags = yield Pass(
                    Kind.ROLE,
                    near,
                    ends,
                    menu,
                    known,
                    earlier,
                    layer,
                    event.trigger,
                    self._numbers[event.type],
                )
                _add(found, index, [Argument(*tagged) for tagged in self._actions.spans(tags, near.start)])
                earlier = [new or old for new, old in zip(tags, earlier, strict=True)]

    def express(self, event: Event, asked: Pass, entities: Mapping[Span, str]) -> Sequence[int]:
        first, last = asked.starts[0], asked.ends[-1]
        near = [
            (span, role) for span, role in argument_labels(event) if first <= span.start and span.end <= last
        ]
        spans = assign(near, self._layers[event.type])[asked.layer]
        return write_tags([0] * (last - first), [(span, self._begins[role]) for span, role in spans], first)


STRATEGIES: dict[str, Callable[[Schema, Actions], Strategy]] = {
    "entities": AmongEntities,
    "tagging": ByTagging,
}
