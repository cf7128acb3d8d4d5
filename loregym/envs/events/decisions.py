"""What the process asks of an agent, and what it has found so far."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeVar

from loregym.corpora.annotations import Entity, Event, Span

NO_TRIGGER = Span(-2, -1)  # lies before the window, where the features keep the window's mean


class Kind(IntEnum):
    TAG = 0
    TYPE = 1
    ROLE = 2
    NOTHING = 3  # the one step of a window that calls for no decision


class Pass(NamedTuple):
    """Decisions that are all known before the first is made, each about `starts[i]:ends[i]`."""

    kind: Kind
    starts: Sequence[int]
    ends: Sequence[int]
    menus: Sequence[int]  # the actions on offer; see Menus
    marks: Sequence[int]  # the entity or trigger that is known to stand there; see Process.marks
    earlier: Sequence[int]  # the action that an earlier pass for this event took there
    layer: int = 0
    trigger: Span = NO_TRIGGER
    event_type: int = 0  # counted from 1 in the schema's order


@dataclass(slots=True)
class Extraction:
    """What the task gave, plus what finished passes have added."""

    entities: list[Entity]
    triggers: list[Span]
    events: list[Event]


# For each decision of a pass: the expert's action, and whether the expert's own episode has that
# decision.
Advice = tuple[Sequence[int], Sequence[int]]
Result = TypeVar("Result")
Passes = Generator[
    Pass, Sequence[int], Result
]  # yields a pass, and is sent the actions taken in it
