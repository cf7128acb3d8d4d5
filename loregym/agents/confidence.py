"""How sure an agent was of each thing that it found."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from math import prod

from loregym.agents.rollouts import Move, Rollout
from loregym.corpora.annotations import Argument, Entity, Event, Span
from loregym.corpora.schema import TRIGGER
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess

# What a label was decided for (a kind of pass, or an event's trigger and type), its span, and it.
Key = tuple[Hashable, Span, str]


@dataclass(frozen=True)
class Confidences:
    """How sure the agent is of each entity, event and argument that it found.

    Each is the product of the agent's confidences in the decisions that made it.

    An event's includes its trigger's. An argument's takes its event for granted, and includes its
    entity's where arguments are chosen among entities. What several passes marked has the highest
    of their values, and what the task gave has 1.
    """

    _values: dict[Key, float]

    @classmethod
    def of(cls, rollout: Rollout) -> "Confidences":
        """Work out the confidence of everything that an episode found."""
        process = rollout.episode.process
        event_types = ("", *process.schema.roles)
        entity_types = dict(rollout.episode.found.entities)
        tags_arguments = process.schema.strategy == "tagging"
        given = process.given(rollout.episode.window)
        values: dict[Key, float] = {(Kind.TAG, *entity): 1.0 for entity in given.entities}
        for event in given.events:
            values[Kind.TAG, event.trigger, TRIGGER] = 1.0
            values[Kind.TYPE, event.trigger, event.type] = 1.0

        def keep_highest(key: Key, value: float) -> None:
            values[key] = max(float(value), values.get(key, 0.0))

        for move in rollout.moves:
            if not any(move.actions):
                continue
            kind = move.asked.kind
            event_key = (move.asked.trigger, event_types[move.asked.event_type])
            owner = event_key if kind == Kind.ROLE else kind
            if kind == Kind.TAG or (kind == Kind.ROLE and tags_arguments):
                for span, label, confidence in _tagged_spans(process, move):
                    keep_highest((owner, span, label), confidence)
            else:
                for span, label, confidence in _labelled_spans(process, move):
                    tag = TRIGGER if kind == Kind.TYPE else entity_types.get(span, TRIGGER)
                    keep_highest((owner, span, label), values[Kind.TAG, span, tag] * confidence)
        return cls(values)

    def entity(self, entity: Entity) -> float:
        """Return the confidence in an entity's span and type."""
        return self._values[Kind.TAG, entity.span, entity.type]

    def trigger(self, event: Event) -> float:
        """Return the confidence that the event's span is a trigger, of whatever type."""
        return self._values[Kind.TAG, event.trigger, TRIGGER]

    def event(self, event: Event) -> float:
        """Return the confidence in the event's trigger and type together."""
        return self._values[Kind.TYPE, event.trigger, event.type]

    def argument(self, event: Event, argument: Argument) -> float:
        """Return the confidence in an argument's span and role, given its event."""
        return self._values[(event.trigger, event.type), argument.span, argument.role]


def _tagged_spans(process: DecisionProcess, move: Move) -> Iterator[tuple[Span, str, float]]:
    """The spans of a pass that tags tokens, each with the product over its tokens."""
    first = move.asked.starts[0]
    for span, label in process.actions.spans(move.actions, first):
        yield span, label, prod(move.confidences[span.start - first : span.end - first])


def _labelled_spans(process: DecisionProcess, move: Move) -> Iterator[tuple[Span, str, float]]:
    """The spans of a pass that gives a label, or none, to each span that was tagged before."""
    spans = map(Span, move.asked.starts, move.asked.ends)
    for span, action, confidence in zip(spans, move.actions, move.confidences, strict=False):
        if action:
            yield span, process.actions.labels[action], confidence
