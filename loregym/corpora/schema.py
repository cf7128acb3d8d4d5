"""What a training split allows: types, roles, their constraints, and how to find arguments."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from loregym.corpora.annotations import UNTYPED, Entity, Event, Span, Window, merge_events
from loregym.corpora.layers import Labelled, Layers, derive_layers
from loregym.errors import LoregymError

TRIGGER = "<trigger>"  # the label of a trigger, beside the entity types
ENTITY_SHARE = 0.98  # Arguments are chosen among entities if that can express this share of them.
MIN_REACH = 100
# Without a bound, one far argument would make episodes quadratic in a window's length.
MAX_REACH = 500
MAX_LABELS = 2_000


@dataclass(frozen=True)
class Schema:
    """The labels of a corpus, and the layout of the decisions that can express them."""

    roles: dict[str, tuple[str, ...]]  # of each event type
    entity_roles: dict[str, tuple[str, ...]]  # that each entity type can fill
    multi_type: bool  # whether a trigger can have several types
    strategy: Literal["entities", "tagging"]
    tag_layers: Layers  # of TRIGGER and the entity types that an agent tags
    role_layers: Layers  # for the tagging strategy
    reach: int  # how many tokens from its trigger an argument can lie

    @property
    def role_names(self) -> tuple[str, ...]:
        return tuple(sorted({role for roles in self.roles.values() for role in roles}))

    @classmethod
    def from_windows(cls, windows: Sequence[Window]) -> "Schema":
        roles: dict[str, set[str]] = {}
        entity_roles: dict[str, set[str]] = {
            e.type: set() for window in windows for e in window.entities
        }
        all_events: list[Event] = []
        multi_type = False
        reach = MIN_REACH
        arguments = 0
        among_entities = 0
        for window in windows:
            events = merge_events(window.events)
            all_events += events
            multi_type |= len({event.trigger for event in events}) < len(events)
            entity_types = {
                entity.span: entity.type for entity in distinct_entities(window.entities)
            }
            for event in events:
                roles.setdefault(event.type, set()).update(
                    argument.role for argument in event.arguments
                )
                arguments += len(event.arguments)
                among_entities += len(
                    {argument.span for argument in event.arguments} & entity_types.keys()
                )
                for span, role in event.arguments:
                    far = distance(event.trigger, span)
                    if reach < far <= MAX_REACH:
                        reach = far
                    if span in entity_types:
                        entity_roles[entity_types[span]].add(role)
        _check_size(roles, entity_roles)

        by_entity = bool(entity_roles) and among_entities >= ENTITY_SHARE * arguments
        # Untyped entities only repeat the arguments' spans, so tagging them is of use to one
        # strategy alone.
        tags_entities = by_entity or set(entity_roles) != {UNTYPED}
        return cls(
            roles={name: tuple(sorted(roles[name])) for name in sorted(roles)},
            entity_roles={name: tuple(sorted(entity_roles[name])) for name in sorted(entity_roles)},
            multi_type=multi_type,
            strategy="entities" if by_entity else "tagging",
            tag_layers=derive_layers(
                [tag_labels(w.events, w.entities if tags_entities else ()) for w in windows]
            ),
            role_layers=()
            if by_entity
            else derive_layers([event.arguments for event in all_events]),
            reach=reach,
        )


def _check_size(roles: dict[str, set[str]], entity_roles: dict[str, set[str]]) -> None:
    if not roles:
        raise LoregymError("the training data has no events, so there is no schema to extract")
    labels = len(roles) + len(entity_roles) + len(set().union(*roles.values()))
    if labels > MAX_LABELS:
        raise LoregymError(
            f"the training data has {labels:,} types and roles, past the limit of {MAX_LABELS:,}"
        )


def distance(trigger: Span, argument: Span) -> int:
    """The reach that this argument needs."""
    return max(trigger.start - argument.start, argument.end - trigger.end)


def distinct_entities(entities: Iterable[Entity]) -> list[Entity]:
    """One entity for each span, in the text's order."""
    return sorted({entity.span: entity for entity in sorted(entities, reverse=True)}.values())


def tag_labels(events: Iterable[Event], entities: Iterable[Entity]) -> list[Labelled]:
    """The spans of the tagging step. Triggers come first, so that they win over entities."""
    triggers = [(trigger, TRIGGER) for trigger in sorted({event.trigger for event in events})]
    return [*triggers, *distinct_entities(entities)]
