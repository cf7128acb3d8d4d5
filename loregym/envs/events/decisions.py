"""What the process asks of an agent, and what it has found so far."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from loregym.corpora.annotations import Entity, Event, Span

# This lies before the window, where the table of features keeps the window's mean.
NO_TRIGGER = Span(-2, -1)


class Kind(IntEnum):
    """The kinds of decision, in the order in which an episode meets them."""

    TAG = 0  # a token's BIO tag, which marks triggers and entities
    TYPE = 1  # a trigger's event type
    ROLE = 2  # the role that an entity or a token has in an event
    NOTHING = 3  # the one step of a window that calls for no decision


class Pass(NamedTuple):
    """A run of decisions that are all known before the first is made, such as a window's tags.

    Each sequence has an item for each decision. Decision `i` is about tokens `starts[i]:ends[i]`.
    """

    kind: Kind
    starts: Sequence[int]
    ends: Sequence[int]
    menus: Sequence[int]  # the actions on offer; see Menus
    marks: Sequence[int]  # the entity or trigger known to stand there; see Marks
    earlier: Sequence[int]  # the action that an earlier pass for this event took there
    layer: int = 0
    trigger: Span = NO_TRIGGER
    event_type: int = 0  # counted from 1 in the schema's order


@dataclass(slots=True)
class Extraction:
    """The annotations so far: what the task gave, plus what finished passes have added."""

    entities: list[Entity]
    triggers: list[Span]
    events: list[Event]
    merged: list[Event] | None = None  # in a finished nested episode, what `events` were made from

    @property
    def typed_triggers(self) -> list[Event]:
        """These are the events as the passes know them: one for each trigger and type."""
        return self.events if self.merged is None else self.merged


# For each decision of a pass: the expert's action, and whether the expert's own episode has that
# decision.
Advice = tuple[Sequence[int], Sequence[int]]
# A part of the process: it yields a pass, and is sent the actions taken in that pass.
Passes = Generator[Pass, Sequence[int], None]
