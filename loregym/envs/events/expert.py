"""The expert: the one place that turns a window's gold annotation into actions."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property

from loregym.corpora.annotations import Span, Window, merge_events
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, distinct_entities, tag_labels
from loregym.envs.events.actions import write_tags
from loregym.envs.events.decisions import Advice, Kind, Pass
from loregym.envs.events.process import Episode, Process


class Expert:
    """Advises on any pass over one window, whatever the agent did before.

    It aims only for the part of the gold annotation that the process can express. Under a false
    trigger it gives no label.
    """

    def __init__(self, process: Process, window: Window) -> None:
        self._process = process
        self._window = window
        events = [
            event for event in merge_events(window.events) if event.type in process.schema.roles
        ]
        layers = assign(tag_labels(events, window.entities), process.tag_layers)
        self._tags = [write_tags([0] * len(window.tokens), layer, process.tags) for layer in layers]
        tagged = [labelled for layer in layers for labelled in layer]
        if process.gold_entities:
            tagged += distinct_entities(window.entities)
        entities = {span: label for span, label in tagged if label != TRIGGER}
        triggers = {span for span, label in tagged if label == TRIGGER}
        self._types: dict[tuple[int, int], list[int]] = {}
        self._advisers: dict[tuple[Span, int], Callable[[Pass], Advice]] = {}
        for event in events:
            if process.goal != "arguments":
                if event.trigger not in triggers or (
                    event.trigger in self._types and not process.schema.multi_type
                ):
                    continue
                self._types.setdefault(event.trigger, []).append(process.types[event.type])
            strategy = process.strategy
            if strategy:
                self._advisers[event.trigger, strategy.numbers[event.type]] = strategy.adviser(
                    event, entities
                )

    def advise(self, asked: Pass) -> Advice:
        count = len(asked.starts)
        if asked.kind is Kind.TAG:
            return self._tags[asked.layer], [1] * count
        if asked.kind is Kind.ROLE:
            adviser = self._advisers.get((asked.trigger, asked.event_type))
            return adviser(asked) if adviser else ([0] * count, [0] * count)
        if asked.kind is Kind.TYPE:
            types = self._types.get((asked.starts[0], asked.ends[0]), [])
            (last,) = asked.earlier
            following = types[bisect_right(types, last) :]
            return following[:1] or [0], [last in types if last else bool(types)]
        return [0], [1]

    @cached_property
    def episode(self) -> Episode:
        """The expert's own finished episode."""
        episode = Episode(self._process, self._window)
        while episode.asked is not None:
            episode.answer(self.advise(episode.asked)[0])
        return episode
