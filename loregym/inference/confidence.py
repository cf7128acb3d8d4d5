"""How sure an agent was of each thing that it found."""

from collections.abc import Hashable
from dataclasses import dataclass
from math import prod

from loregym.agents.extractors.rollouts import Rollout
from loregym.corpora.annotations import Argument, Entity, Event, Span
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind


@dataclass(frozen=True)
class Confidences:
    """Each is the product of the agent's confidences in the decisions that made it.

    An event's includes its trigger's. An argument's takes its event for granted, and includes its entity's
    where arguments are chosen among entities. What several passes marked has the highest of their values.
    """

    _made: dict[Hashable, float]

    @classmethod
    def of(cls, rollout: Rollout) -> "Confidences":
        process, found = rollout.episode.process, rollout.episode.found
        labels, event_types = process.actions.labels, ("", *process.schema.roles)
        made: dict[Hashable, float] = {}
        entity_types = dict(found.entities)

        def note(key: Hashable, value: float) -> None:
            made[key] = max(float(value), made.get(key, 0.0))

        for asked, actions, confidences in rollout.moves:
            if not any(actions):
                continue
            owner = (
                (asked.trigger, event_types[asked.event_type])
                if asked.kind == Kind.ROLE
                else asked.kind
            )
            if asked.kind == Kind.TAG or (
                asked.kind == Kind.ROLE and process.schema.strategy == "tagging"
            ):
                first = asked.starts[0]
                for span, label in process.actions.spans(actions, first):
                    note(
                        (owner, span, label),
                        prod(confidences[span.start - first : span.end - first]),
                    )
                continue
            for start, end, action, own in zip(
                asked.starts, asked.ends, actions, confidences, strict=False
            ):
                if action:
                    span = Span(start, end)
                    tag = TRIGGER if asked.kind == Kind.TYPE else entity_types[span]
                    note((owner, span, labels[action]), made[Kind.TAG, span, tag] * own)
        return cls(made)

    def entity(self, entity: Entity) -> float:
        return self._made[Kind.TAG, *entity]

    def trigger(self, event: Event) -> float:
        return self._made[Kind.TAG, event.trigger, TRIGGER]

    def event(self, event: Event) -> float:
        return self._made[Kind.TYPE, event.trigger, event.type]

    def argument(self, event: Event, argument: Argument) -> float:
        return self._made[(event.trigger, event.type), *argument]
