"""What a training split allows: types, roles, their constraints, and how to find arguments."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from string import digits
from typing import Literal

from loregym.corpora.annotations import UNTYPED, Entity, Event, Span, Window, merge_events
from loregym.corpora.layers import Labelled, Layers, derive_layers
from loregym.errors import LoregymError

TRIGGER = "<trigger>"  # the label of a trigger, beside the entity types
# These stand for any entity and any event as what fills a role, and are spelled as in brat.
ANY_ENTITY = "<ENTITY>"
ANY_EVENT = "<EVENT>"
# Arguments are chosen among entities if that can express this share of them.
ENTITY_SHARE = 0.98
MIN_REACH = 100
# Without a bound, one far argument would make episodes quadratic in a window's length.
MAX_REACH = 500
MAX_LABELS = 2_000
MAX_REPEATS = 16  # of one role in one event
# A role is required if all training events of a type have it, and there are at least so many.
MIN_EVENTS_TO_REQUIRE = 20


@dataclass(frozen=True)
class Nesting:
    """This is what a schema also holds where events are whole, and may be arguments.

    Attributes:
        event_roles: For each event type, the roles that another event can fill.
        repeats: For each event type, how often one event can have a role, if more than once.
        required_roles: For each event type, the roles without which there is no event.
    """

    event_roles: dict[str, tuple[str, ...]]
    repeats: dict[str, dict[str, int]]
    required_roles: dict[str, tuple[str, ...]]

    @classmethod
    def from_windows(cls, windows: Sequence[Window]) -> "Nesting":
        """Derive these from the windows of a training split."""
        event_roles: dict[str, set[str]] = {}
        repeats: dict[str, dict[str, int]] = {}
        for event in (event for window in windows for event in window.events):
            for argument in event.arguments:
                if argument.event:
                    event_roles.setdefault(event.type, set()).add(argument.role)
            for role, count in Counter(role for _, role in set(event.arguments)).items():
                if count > repeats.get(event.type, {}).get(role, 1):
                    repeats.setdefault(event.type, {})[role] = min(count, MAX_REPEATS)
        return cls(
            event_roles=_in_order(event_roles),
            repeats={name: dict(sorted(repeats[name].items())) for name in sorted(repeats)},
            required_roles=_in_order(_required_roles(windows)),
        )


def _required_roles(windows: Sequence[Window]) -> dict[str, set[str]]:
    shared: dict[str, set[str]] = {}
    counts: Counter[str] = Counter()
    for window in windows:
        outside = {event[:2]: event.arguments for event in merge_events(window.unreachable)}
        for event in window.events:
            roles = {role for _, role in (*event.arguments, *outside.get(event[:2], ()))}
            shared[event.type] = shared.get(event.type, roles) & roles
            counts[event.type] += 1
    return {
        event_type: roles
        for event_type, roles in shared.items()
        if roles and counts[event_type] >= MIN_EVENTS_TO_REQUIRE
    }


@dataclass(frozen=True)
class UnseenPairs:
    """This is what a schema also holds where a role may go with types that training never gave it.

    Attributes:
        declared: What the corpus's own schema allows: for each event type and each of its roles,
            the entity types that can fill it, `ANY_ENTITY` or `ANY_EVENT`. An event type that is
            not listed can have any role.
    """

    declared: dict[str, dict[str, tuple[str, ...]]]

    def allows(self, event_type: str, role: str, filler: str | None) -> bool:
        """Tell whether nothing forbids this role. `filler` is as in `Schema.seen_roles`."""
        if event_type not in self.declared:
            return True
        roles = self.declared[event_type]
        fillers = roles.get(role) or roles.get(role.rstrip(digits), ())
        if filler is None:
            return bool(set(fillers) - {ANY_EVENT})
        return filler in fillers or (filler != ANY_EVENT and ANY_ENTITY in fillers)


@dataclass(frozen=True)
class Schema:
    """A schema has a corpus's labels, and the form of the decisions that can express them.

    Attributes:
        roles: The roles that each event type has in training.
        entity_roles: The roles that each entity type fills in training.
        multi_type: Whether a trigger can have several types.
        strategy: Whether an agent chooses arguments among the `entities`, or finds them by
            `tagging` tokens.
        tag_layers: The layers of `TRIGGER` and of the entity types that an agent tags.
        role_layers: The layers of roles, for the tagging strategy.
        reach: How many tokens from its trigger an argument can lie.
        nesting: How events nest, if the corpus keeps them whole. Arguments are then chosen among
            the entities and the other events.
        unseen_pairs: Which other pairs of a role and a type are legal. With None, none is.
        answer_types: The types under which an agent tags the arguments that are not among a
            window's entities. It tags them even where entities are given.
    """

    roles: dict[str, tuple[str, ...]]
    entity_roles: dict[str, tuple[str, ...]]
    multi_type: bool
    strategy: Literal["entities", "tagging"]
    tag_layers: Layers
    role_layers: Layers
    reach: int
    nesting: Nesting | None = None
    unseen_pairs: UnseenPairs | None = None
    answer_types: tuple[str, ...] = ()

    @property
    def role_names(self) -> tuple[str, ...]:
        """These are the roles of all event types, in alphabetical order."""
        return tuple(sorted({role for roles in self.roles.values() for role in roles}))

    def seen_roles(self, event_type: str, filler: str | None = None) -> list[str]:
        """List the roles that training shows with both this event type and this filler.

        The filler is an entity type, `ANY_EVENT`, or None for a span of no known type.
        """
        if filler == ANY_EVENT:
            return list(self.nesting.event_roles.get(event_type, ())) if self.nesting else []
        roles = self.roles[event_type]
        fitting = set(roles if filler is None else self.entity_roles.get(filler, roles))
        return [role for role in roles if role in fitting]

    def unseen_roles(self, event_type: str, filler: str | None = None) -> list[str]:
        """List the roles that are legal here, though they are not among the `seen_roles`."""
        if self.unseen_pairs is None:
            return []
        seen = set(self.seen_roles(event_type, filler))
        others = (role for role in self.role_names if role not in seen)
        return [role for role in others if self.unseen_pairs.allows(event_type, role, filler)]

    def legal_roles(self, event_type: str, filler: str | None = None) -> list[str]:
        """List the `seen_roles`, and then the `unseen_roles`."""
        return self.seen_roles(event_type, filler) + self.unseen_roles(event_type, filler)

    def without_unseen_pairs(self) -> "Schema":
        """Return the schema in which only the pairs of training are legal."""
        return replace(self, unseen_pairs=None)

    @classmethod
    def from_windows(cls, windows: Sequence[Window], answer_spans: bool = False) -> "Schema":
        """Derive the schema from the windows of a training split, which must have events.

        With `answer_spans`, the arguments that are no entity are tagged, if a role would else be
        mostly out of reach. In nested windows they always are.
        """
        nested = any(window.nested for window in windows)
        usage = _LabelUsage(windows, with_answers=nested)
        fits_entities = usage.entity_arguments.total() >= ENTITY_SHARE * usage.arguments.total()
        by_entity = nested or (bool(usage.entity_roles) and fits_entities)
        if answer_spans and by_entity and usage.has_role_without_entities():
            usage = _LabelUsage(windows, with_answers=True)
        _check_size(usage.roles, usage.entity_roles)

        # Untyped entities only repeat the arguments' spans, so tagging them is of use to one
        # strategy alone.
        tags_entities = by_entity or set(usage.entity_roles) != {UNTYPED}
        tagged = [
            tag_labels(window.events, usage.entities(window) if tags_entities else ())
            for window in windows
        ]
        arguments = [event.arguments for event in usage.events]
        return cls(
            roles=_in_order(usage.roles),
            entity_roles=_in_order(usage.entity_roles),
            multi_type=usage.multi_type,
            strategy="entities" if by_entity else "tagging",
            tag_layers=derive_layers(tagged),
            role_layers=() if by_entity else derive_layers(arguments),
            reach=usage.reach,
            nesting=Nesting.from_windows(windows) if nested else None,
            answer_types=tuple(sorted(usage.answer_types)),
        )


class _LabelUsage:
    """This collects how the windows of a training split use their labels."""

    def __init__(self, windows: Sequence[Window], with_answers: bool) -> None:
        self._with_answers = with_answers
        self.answer_types: set[str] = set()
        self.events: list[Event] = []
        self.roles: dict[str, set[str]] = {}
        self.entity_roles: dict[str, set[str]] = {}
        self.multi_type = False
        self.reach = MIN_REACH
        # These count by role: all arguments, and those that a choice for each entity can give.
        self.arguments: Counter[str] = Counter()
        self.entity_arguments: Counter[str] = Counter()
        for window in windows:
            self._add(window)

    def entities(self, window: Window) -> list[Entity]:
        """List the spans among which the window's arguments are chosen."""
        return [*window.entities, *(answer_entities(window) if self._with_answers else ())]

    def has_role_without_entities(self) -> bool:
        """Tell whether some role is mostly filled by spans that are no entity."""
        counts = self.arguments.items()
        return any(2 * self.entity_arguments[role] < count for role, count in counts)

    def _add(self, window: Window) -> None:
        entities = self.entities(window)
        self.answer_types.update(entity.type for entity in entities[len(window.entities) :])
        for entity in entities:
            self.entity_roles.setdefault(entity.type, set())
        entity_types = dict(distinct_entities(entities))
        events = merge_events(window.events)
        self.events += events
        triggers = {event.trigger for event in events}
        if len(triggers) < len(events):
            self.multi_type = True
        for event in events:
            self._add_event(event, entity_types)

    def _add_event(self, event: Event, entity_types: dict[Span, str]) -> None:
        roles = self.roles.setdefault(event.type, set())
        entity_roles = {}  # one for each span
        for argument in event.arguments:
            span, role = argument
            roles.add(role)
            needed_reach = distance(event.trigger, span)
            if self.reach < needed_reach <= MAX_REACH:
                self.reach = needed_reach
            if span in entity_types and argument.event is None:
                self.entity_roles[entity_types[span]].add(role)
                entity_roles[span] = role
        self.arguments.update(role for _, role in event.arguments)
        self.entity_arguments.update(entity_roles.values())


def _in_order(roles: dict[str, set[str]]) -> dict[str, tuple[str, ...]]:
    return {name: tuple(sorted(roles[name])) for name in sorted(roles)}


def _check_size(roles: dict[str, set[str]], entity_roles: dict[str, set[str]]) -> None:
    if not roles:
        raise LoregymError("the training data has no events, so there is no schema to extract")
    labels = len(roles) + len(entity_roles) + len(set().union(*roles.values()))
    if labels > MAX_LABELS:
        raise LoregymError(
            f"the training data has {labels:,} types and roles, past the limit of {MAX_LABELS:,}"
        )


def distance(trigger: Span, argument: Span) -> int:
    """Return the reach that an argument needs: how far it extends from its trigger."""
    return max(trigger.start - argument.start, argument.end - trigger.end)


def distinct_entities(entities: Iterable[Entity]) -> list[Entity]:
    """Return one entity for each span, in the text's order."""
    # Of a span's types, the first in alphabetical order is written last, and so is kept.
    by_span = {entity.span: entity for entity in sorted(entities, reverse=True)}
    return sorted(by_span.values())


def answer_entities(window: Window) -> list[Entity]:
    """Return an entity for each argument that is no event, and not among the window's entities."""
    types = dict(distinct_entities(window.answer_entities))
    arguments = (argument for event in window.events for argument in event.arguments)
    spans = {argument.span for argument in arguments if argument.event is None}
    spans -= {entity.span for entity in window.entities}
    return [Entity(span, types.get(span, UNTYPED)) for span in sorted(spans)]


def tag_labels(events: Iterable[Event], entities: Iterable[Entity]) -> list[Labelled]:
    """Return the spans to tag. Triggers come first, so that they win a place over entities."""
    triggers = [(trigger, TRIGGER) for trigger in sorted({event.trigger for event in events})]
    return [*triggers, *distinct_entities(entities)]
