"""The expert: the one place that turns a window's gold annotation into actions."""

from bisect import bisect_right
from collections.abc import Sequence, Set
from functools import cached_property

from loregym.corpora.annotations import Event, Span, Window, merge_events
from loregym.corpora.layers import assign
from loregym.corpora.schema import TRIGGER, answer_entities, distinct_entities, tag_labels
from loregym.envs.events.actions import write_tags
from loregym.envs.events.decisions import Advice, Kind, Pass
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.envs.events.strategies import Advisers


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
        to_tag = answer_entities(window) if process.schema.answer_types else []
        if not process.gold_entities:
            to_tag += window.entities
        layers = assign(tag_labels(events, to_tag), process.tag_layers)
        length = len(window.tokens)
        self._tags = [write_tags([0] * length, layer, process.tags) for layer in layers]

        # The spans that the expert's own episode has after its tagging passes.
        tagged = [labelled for layer in layers for labelled in layer]
        if process.gold_entities:
            tagged += distinct_entities(window.entities)
        entities = {span: label for span, label in tagged if label != TRIGGER}
        triggers = {span for span, label in tagged if label == TRIGGER}

        self._types: dict[tuple[int, int], list[int]] = {}  # each trigger's type actions
        typed = list(merged) if process.goal == "arguments" else self._add_types(events, triggers)
        self._advisers: Advisers = {}
        if process.strategy:
            self._advisers = process.strategy.advisers(window, typed, entities)

    def _add_types(self, events: Sequence[Event], triggers: Set[Span]) -> list[Event]:
        """Note the types to give to the tagged triggers, and return the events that then exist."""
        typed = []
        for event in events:
            if event.trigger not in triggers:
                continue
            if event.trigger in self._types and not self._process.schema.multi_type:
                continue
            self._types.setdefault(event.trigger, []).append(self._process.types[event.type])
            typed.append(event)
        return typed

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
