"""The decision process: tag the tokens, type each trigger, find each event's arguments.

Nothing here sees a gold label beyond what `given` hands over.
"""

from collections.abc import Sequence, Set
from itertools import repeat
from typing import Any, Literal

from loregym.corpora.annotations import Entity, Event, Span, Window, merge_events
from loregym.corpora.schema import TRIGGER, Schema, distinct_entities
from loregym.envs.events.actions import (
    Actions,
    Marks,
    MaskTable,
    Menus,
    event_mark,
    with_inside_tags,
    write_tags,
)
from loregym.envs.events.decisions import Extraction, Kind, Pass, Passes
from loregym.envs.events.nested import AmongEntitiesAndEvents
from loregym.envs.events.strategies import STRATEGIES
from loregym.errors import LoregymError

Goal = Literal["events", "triggers", "arguments"]

# An episode needs a step, even where there is nothing to decide.
_NOTHING = Pass(Kind.NOTHING, starts=(-1,), ends=(0,), menus=(0,), marks=(0,), earlier=(0,))


class DecisionProcess:
    """The decisions of one task: which exist, what is legal, and how they become annotations.

    It holds no episode's state, so one process serves any number of `Episode`s.
    """

    def __init__(self, schema: Schema, goal: Goal = "events", gold_entities: bool = False) -> None:
        if gold_entities and not schema.entity_roles:
            raise LoregymError(
                "gold_entities=True needs a corpus with entities, and this one has none"
            )
        self.schema = schema
        self.goal = goal
        self.gold_entities = gold_entities
        self._event_types = tuple(schema.roles)
        self.tag_layers = _tag_layers(schema, goal, gold_entities)
        event_marks = map(event_mark, schema.roles) if schema.nesting else ()
        self.marks = Marks((TRIGGER, *schema.entity_roles, *event_marks))

        # Actions are numbered as they are added: the tags, the event types, then the roles.
        self.actions = Actions()
        self.tags = self.actions.add_tags("", sorted(set().union(*self.tag_layers)))
        event_types = () if goal == "arguments" else schema.roles
        self.types = self.actions.add_choices("type:", event_types)
        menus = Menus()
        self.strategy = None
        if goal != "triggers":
            strategy_class = (
                AmongEntitiesAndEvents if schema.nesting else STRATEGIES[schema.strategy]
            )
            self.strategy = strategy_class(schema, self.actions, menus, self.marks)

        self._tag_menus = []
        for layer in self.tag_layers:
            begins = [self.tags[label] for label in layer]
            self._tag_menus.append(menus.add(with_inside_tags(begins)))
        # A trigger's menu depends on the type given last. Only later types remain on it, so that
        # none can be given twice.
        types = list(self.types.values())
        self._type_menus = {0: menus.add(types)}
        if schema.multi_type:
            for last in types:
                self._type_menus[last] = menus.add(range(last + 1, types[-1] + 1))

        # An action is legal if the decision's menu offers it, and it may follow the one before.
        count = len(self.actions.names)
        self.offered = MaskTable(menus.count, count, menus.actions)
        self.follows = MaskTable(count, count, self.actions.following)
        self.unseen = MaskTable(menus.count, count, menus.unseen)

    def given(self, window: Window) -> Extraction:
        """Return the gold annotations that this task hands to the agent."""
        entities = distinct_entities(window.entities) if self.gold_entities else []
        if self.goal != "arguments":
            return Extraction(entities, [], [])
        events = [Event(event.trigger, event.type) for event in merge_events(window.events)]
        triggers = sorted({event.trigger for event in events})
        return Extraction(entities, triggers, events)

    def play(self, length: int, found: Extraction) -> Passes:
        """Ask for every decision on a window of `length` tokens, and add to `found`."""
        if not length or (self.goal == "arguments" and not found.events):
            return
        starts = range(length)
        ends = range(1, length + 1)
        blank = [0] * length
        given = {entity.span for entity in found.entities}
        for layer, menu in enumerate(self._tag_menus):
            marks = blank
            if found.entities or found.triggers:
                marks = self.token_marks(length, found)
            tags = yield Pass(Kind.TAG, starts, ends, [menu] * length, marks, blank, layer)
            self._add_spans(found, tags, given)
        if self.goal != "arguments":
            for trigger in found.triggers:
                yield from self._ask_types(trigger, found)
        if self.strategy and found.events:
            yield from self.strategy.play(found, self.token_marks(length, found))

    def _add_spans(self, found: Extraction, tags: Sequence[int], given: Set[Span]) -> None:
        """Add what a pass tagged. An entity that is `given` keeps its type."""
        for span, label in self.actions.spans(tags):
            if label == TRIGGER:
                found.triggers.append(span)
            elif span not in given:
                found.entities.append(Entity(span, label))
        if len(self.tag_layers) > 1 or (given and self.schema.answer_types):
            found.triggers = sorted(set(found.triggers))
            found.entities = distinct_entities(found.entities)

    def _ask_types(self, trigger: Span, found: Extraction) -> Passes:
        """Ask for a trigger's types, a pass for each. Action 0 as the first withdraws it."""
        asked = self.type_pass(trigger)
        while asked:
            (last,) = yield asked
            if not last:
                break
            found.events.append(Event(trigger, self.actions.labels[last]))
            asked = self.type_pass(trigger, last)

    def type_pass(self, trigger: Span, last: int = 0) -> Pass | None:
        """Return the pass for a trigger's next type after the action `last`, if it can have one."""
        menu = self._type_menus.get(last)
        if not menu:
            return None
        marks = (self.marks[TRIGGER],)
        return Pass(Kind.TYPE, (trigger.start,), (trigger.end,), (menu,), marks, (last,))

    def event_type(self, asked: Pass) -> str:
        """Return the type of the event whose roles a pass asks for."""
        return self._event_types[asked.event_type - 1]

    def token_marks(self, length: int, found: Extraction) -> list[int]:
        """Return, for each token, the mark of the entity or trigger known to stand there."""
        marks = write_tags([0] * length, found.entities, self.marks)
        write_tags(marks, zip(found.triggers, repeat(TRIGGER)), self.marks)
        if self.schema.nesting:
            typed = [(event.trigger, event_mark(event.type)) for event in found.typed_triggers]
            write_tags(marks, typed, self.marks)
        return marks


def _tag_layers(schema: Schema, goal: Goal, gold_entities: bool) -> list[list[str]]:
    """Return the labels of each tagging pass: the schema's layers, less what is not asked for."""
    tagged: set[str] = set()
    if goal != "triggers" and not gold_entities:
        tagged.update(schema.entity_roles)
    if goal != "triggers":
        tagged.update(schema.answer_types)
    if goal != "arguments":
        tagged.add(TRIGGER)
    layers = [[label for label in layer if label in tagged] for layer in schema.tag_layers]
    return [layer for layer in layers if layer]


class Episode:
    """One window's way through the process, a pass at a time.

    `asked` is the pass that awaits its actions, or None once the episode is over. `found` holds
    the annotations so far. Any `answers` given are played at once.
    """

    def __init__(
        self, process: DecisionProcess, window: Window, answers: Sequence[Sequence[int]] = ()
    ) -> None:
        self.process = process
        self.window = window
        self.found = process.given(window)
        self.answers: list[Sequence[int]] = []
        self._passes = process.play(len(window.tokens), self.found)
        self.asked: Pass | None = next(self._passes, _NOTHING)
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
        """The number of decisions in the passes answered so far."""
        return sum(map(len, self.answers))

    def __reduce__(self) -> tuple[Any, ...]:
        # A generator cannot be copied or pickled, but replaying the answers brings it back.
        return Episode, (self.process, self.window, self.answers)

    def outcome(self) -> dict[str, Any]:
        """Return what the env's `info` gains at the episode's end."""
        return {
            "window_id": self.window.id,
            "events": tuple(self.found.events),
            "entities": tuple(self.found.entities),
        }
