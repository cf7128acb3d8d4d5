"""The decision process: tag the tokens, type each trigger, find each event's arguments.

Nothing here sees a gold label beyond what `given` hands over.
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, Literal

from loregym.corpora.annotations import Entity, Event, Span, Window, merge_events
from loregym.corpora.schema import TRIGGER, Schema, distinct_entities
from loregym.envs.events.actions import (
    Actions,
    Marks,
    MaskTable,
    Menus,
    with_inside_tags,
    write_tags,
)
from loregym.envs.events.decisions import Extraction, Kind, Pass, Passes
from loregym.envs.events.strategies import STRATEGIES
from loregym.errors import LoregymError

Goal = Literal["events", "triggers", "arguments"]


class Process:
    """The decisions of one task: which exist, what is legal, and how they become annotations."""

    def __init__(self, schema: Schema, goal: Goal = "events", gold_entities: bool = False) -> None:
        if gold_entities and not schema.entity_roles:
            raise LoregymError(
                "gold_entities=True needs a corpus with entities, and this one has none"
            )
        self.schema = schema
        self.goal = goal
        self.gold_entities = gold_entities
        tagged = set() if gold_entities or goal == "triggers" else set(schema.entity_roles)
        if goal != "arguments":
            tagged.add(TRIGGER)
        layers = ([label for label in layer if label in tagged] for layer in schema.tag_layers)
        self.tag_layers = [layer for layer in layers if layer]

        self.actions = actions = Actions()
        self.marks = Marks((TRIGGER, *schema.entity_roles))
        self.tags = actions.add_tags("", sorted(set().union(*self.tag_layers)))
        self.types = actions.add_choices("type:", () if goal == "arguments" else schema.roles)
        menus = Menus()
        self.strategy = None
        if goal != "triggers":
            self.strategy = STRATEGIES[schema.strategy](schema, actions, menus, self.marks)
        self._tag_menus = [
            menus.add(with_inside_tags(self.tags[label] for label in layer))
            for layer in self.tag_layers
        ]
        # By the type given last. They come in the schema's order, so that none can be given twice.
        types = list(self.types.values())
        self._type_menus = {0: menus.add(types)}
        if schema.multi_type:
            self._type_menus |= {last: menus.add(range(last + 1, types[-1] + 1)) for last in types}

        # An action is legal if the decision's menu offers it, and it may follow the one before.
        count = len(actions.names)
        self.offered = MaskTable(menus.count, count, menus.actions)
        self.follows = MaskTable(count, count, actions.following)

    def given(self, window: Window) -> Extraction:
        """The gold annotations that this task hands to the agent."""
        entities = distinct_entities(window.entities) if self.gold_entities else []
        if self.goal != "arguments":
            return Extraction(entities, [], [])
        events = [Event(event.trigger, event.type) for event in merge_events(window.events)]
        return Extraction(entities, sorted({event.trigger for event in events}), events)

    def play(self, length: int, found: Extraction) -> Passes[None]:
        """Ask for every decision on a window of `length` tokens, adding the outcome to `found`."""
        if not length or (self.goal == "arguments" and not found.events):
            return
        tokens = range(length)
        ends = range(1, length + 1)
        blank = [0] * length
        for layer, menu in enumerate(self._tag_menus):
            marks = self.token_marks(length, found) if found.entities or found.triggers else blank
            tags = yield Pass(Kind.TAG, tokens, ends, [menu] * length, marks, blank, layer)
            self._add_spans(found, tags)
        if self.goal != "arguments":
            for trigger in found.triggers:
                yield from self._type(trigger, found)
        if self.strategy and found.events:
            marks = self.token_marks(length, found)
            for i in range(len(found.events)):
                yield from self.strategy.play(found, i, marks)

    def _add_spans(self, found: Extraction, tags: Sequence[int]) -> None:
        for span, label in self.actions.spans(tags):
            if label == TRIGGER:
                found.triggers.append(span)
            else:
                found.entities.append(Entity(span, label))
        if len(self.tag_layers) > 1:
            found.triggers = sorted(set(found.triggers))
            found.entities = distinct_entities(found.entities)

    def _type(self, trigger: Span, found: Extraction) -> Passes[None]:
        """Action 0 as a trigger's first type withdraws the trigger."""
        marks = (self.marks[TRIGGER],)
        last = 0
        while self._type_menus.get(last):
            menus = (self._type_menus[last],)
            (last,) = yield Pass(Kind.TYPE, trigger[:1], trigger[1:], menus, marks, (last,))
            if not last:
                break
            found.events.append(Event(trigger, self.actions.labels[last]))

    def token_marks(self, length: int, found: Extraction) -> list[int]:
        """The entity or trigger that is known to stand at each token."""
        marks = write_tags([0] * length, found.entities, self.marks)
        return write_tags(marks, zip(found.triggers, repeat(TRIGGER)), self.marks)


# An episode needs a step, even where there is nothing to decide.
_NOTHING = Pass(Kind.NOTHING, (-1,), (0,), (0,), (0,), (0,))


class Episode:
    def __init__(
        self, process: Process, window: Window, answers: Sequence[Sequence[int]] = ()
    ) -> None:
        self.process = process
        self.window = window
        self.found = process.given(window)
        self.answers: list[Sequence[int]] = []
        self._passes = process.play(len(window.tokens), self.found)
        self.asked: Pass | None = next(self._passes, _NOTHING)  # None once the episode is over
        for actions in answers:
            self.answer(actions)

    def answer(self, actions: Sequence[int]) -> None:
        """Take one legal action for each decision of the pass `asked`."""
        self.answers.append(actions)
        try:
            self.asked = self._passes.send(actions)
        except StopIteration:
            self.asked = None

    @property
    def steps(self) -> int:
        return sum(map(len, self.answers))

    def __reduce__(self) -> tuple[Any, ...]:
        # A generator cannot be copied or pickled, but replaying the answers brings it back.
        return Episode, (self.process, self.window, self.answers)

    def outcome(self) -> dict[str, Any]:
        """What the env's `info` gains at the episode's end."""
        return {
            "window_id": self.window.id,
            "events": tuple(self.found.events),
            "entities": tuple(self.found.entities),
        }
