"""The expert: the one place that turns a window's gold annotation into actions."""

from bisect import bisect_right
from functools import cached_property

from loregym.corpora.annotations import Span, Window, merge_events
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, distinct_entities, tag_labels
from loregym.envs.events.actions import write_tags
from loregym.envs.events.decisions import Advice, Kind, Pass
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.envs.events.strategies import Adviser


class Expert:
    """Advises on any pass over one window, whatever the agent did before.

    It aims only for the part of the gold annotation that the process can express. Under a false
    trigger it gives no label.
    """

    def __init__(self, process: DecisionProcess, window: Window) -> None:
        self._process = process
        self._window = window
        merged = merge_events(window.events)
        events = [event for event in merged if event.type in process.schema.roles]
        layers = assign(tag_labels(events, window.entities), process.tag_layers)
        length = len(window.tokens)
        self._tags = [write_tags([0] * length, layer, process.tags) for layer in layers]

        # The spans that the expert's own episode has after its tagging passes.
        tagged = [labelled for layer in layers for labelled in layer]
        if process.gold_entities:
            tagged += distinct_entities(window.entities)
        entities = {span: label for span, label in tagged if label != TRIGGER}
        triggers = {span for span, label in tagged if label == TRIGGER}

        self._types: dict[tuple[int, int], list[int]] = {}  # each trigger's type actions
        self._advisers: dict[tuple[Span, int], Adviser] = {}  # by trigger and event number
        strategy = process.strategy
        for event in events:
            if process.goal != "arguments":
                if event.trigger not in triggers:
                    continue
                if event.trigger in self._types and not process.schema.multi_type:
                    continue
                type_action = process.types[event.type]
                self._types.setdefault(event.trigger, []).append(type_action)
            if strategy:
                number = strategy.numbers[event.type]
                self._advisers[event.trigger, number] = strategy.adviser(event, entities)

    def advise(self, asked: Pass) -> Advice:
        """Return the expert's action for each decision, and whether its episode has it."""
        count = len(asked.starts)
        if asked.kind is Kind.TAG:
            return self._tags[asked.layer], [1] * count
        if asked.kind is Kind.ROLE:
            adviser = self._advisers.get((asked.trigger, asked.event_type))
            if adviser is None:  # The event is a false one.
                return [0] * count, [0] * count
            return adviser(asked)
        if asked.kind is Kind.TYPE:
            return self._advise_type(asked)
        return [0], [1]

    def _advise_type(self, asked: Pass) -> Advice:
        gold_types = self._types.get((asked.starts[0], asked.ends[0]), [])
        (last,) = asked.earlier
        remaining = gold_types[bisect_right(gold_types, last) :]
        action = remaining[0] if remaining else 0
        on_path = last in gold_types if last else bool(gold_types)
        return [action], [on_path]

    @cached_property
    def episode(self) -> Episode:
        """The expert's own finished episode."""
        episode = Episode(self._process, self._window)
        while episode.asked is not None:
            actions, _ = self.advise(episode.asked)
            episode.answer(actions)
        return episode
