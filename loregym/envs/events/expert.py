"""The expert: the one place that turns a window's gold annotation into actions."""

from collections.abc import Sequence
from functools import cached_property

from loregym.corpora.annotations import Event, Span, Window, merge_events
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, distinct_entities, tag_labels
from loregym.envs.events.actions import write_tags
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.episode import Episode
from loregym.envs.events.process import Process

# The action for each decision of a pass, and whether the expert's own episode has that decision.
Advice = tuple[Sequence[int], Sequence[bool] | bool]


class Expert:
    """Advises on any pass over one window, whatever the agent did before.

    It aims only for the part of the gold annotation that the process can express. Under a false trigger
    it gives no label.
    """

    def __init__(self, process: Process, window: Window) -> None:
        self._process, self._window = process, window
        self._type_names = ("", *process.schema.roles)
        events = [event for event in merge_events(window.events) if event.type in process.schema.roles]
        layers = assign(tag_labels(events, window.entities), process.tag_layers)
        self._tags = [
            write_tags([0] * len(window.tokens), [(span, process.tags[label]) for span, label in layer])
            for layer in layers
        ]
        tagged = [labelled for layer in layers for labelled in layer]
        if process.gold_entities:
            tagged += [(entity.span, entity.type) for entity in distinct_entities(window.entities)]
        self._entities = {span: label for span, label in tagged if label != TRIGGER}
        triggers = {span for span, label in tagged if label == TRIGGER}
        self._events: dict[Span, dict[str, Event]] = {}
        for event in events:
            if process.goal == "arguments" or (
                event.trigger in triggers and (process.schema.multi_type or event.trigger not in self._events)
            ):
                self._events.setdefault(event.trigger, {})[event.type] = event

    def advise(self, asked: Pass) -> Advice:
        if asked.kind is Kind.TAG:
            return self._tags[asked.layer], True
        if asked.kind is Kind.TYPE:
            return self._type(asked)
        if asked.kind is Kind.ROLE:
            return self._roles(asked)
        return (0,), True

    def _type(self, asked: Pass) -> Advice:
        types = [
            self._process.types[name] for name in self._events.get(Span(asked.starts[0], asked.ends[0]), ())
        ]
        last = asked.earlier
        assert isinstance(last, int)
        return (min((t for t in types if t > last), default=0),), bool(types) and (not last or last in types)

    def _roles(self, asked: Pass) -> Advice:
        event = self._events.get(asked.trigger, {}).get(self._type_names[asked.event_type])
        if event is None:
            return (0,) * len(asked.starts), False
        assert self._process.strategy is not None
        actions = self._process.strategy.express(event, asked, self._entities)
        if self._process.schema.strategy == "tagging":
            return actions, True
        assert not isinstance(asked.marks, int)
        return actions, [
            span in self._entities and self._process.mark(self._entities[span]) == mark
            for span, mark in zip(map(Span, asked.starts, asked.ends), asked.marks, strict=True)
        ]

    @cached_property
    def episode(self) -> Episode:
        """The expert's own finished episode."""
        episode = Episode(self._process, self._window)
        while episode.asked is not None:
            episode.answer(self.advise(episode.asked)[0])
        return episode
