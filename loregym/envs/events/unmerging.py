"""From the roles that were chosen for each typed trigger to whole events.

A trigger has a *slot* for each role, and further slots for a role that one event can have several
times. What fills the same slot are alternatives, and the trigger has an event for each way to take
one from every slot. In "A and B induce C and D", two Causes and two Themes make four events.
"""

from collections.abc import Collection, Mapping, Sequence
from graphlib import TopologicalSorter
from itertools import islice, product
from typing import NamedTuple

from loregym.corpora.annotations import MAX_DEPTH, Argument, Event, EventArgument, Span

MAX_EVENTS = 64  # of one typed trigger; without a bound, a random agent would make billions


class Choice(NamedTuple):
    """This is one argument that was chosen for a typed trigger."""

    slot: int
    span: Span
    role: str
    trigger_index: int | None  # of the typed trigger that was chosen, or None for an entity


def unmerge(
    typed_triggers: Sequence[Event],
    choices: Sequence[Sequence[Choice]],
    required_roles: Mapping[str, Collection[str]],
) -> list[Event]:
    """Return the events of all typed triggers, whose `choices` of each other form no cycle.

    A chosen trigger stands for each of its events. One that lacks a required role has no event.
    """
    inner = {
        index: [choice.trigger_index for choice in chosen if choice.trigger_index is not None]
        for index, chosen in enumerate(choices)
    }
    events: dict[int, list[Event]] = {}
    for index in TopologicalSorter(inner).static_order():
        trigger, event_type, _ = typed_triggers[index]
        slots = _slots(choices[index], events)
        roles = {alternatives[0].role for alternatives in slots}
        events[index] = []
        if roles.issuperset(required_roles.get(event_type, ())):
            for arguments in islice(product(*slots), MAX_EVENTS):
                events[index].append(Event(trigger, event_type, tuple(sorted(arguments))))
    return [event for index in sorted(events) for event in events[index]]


def _slots(chosen: Sequence[Choice], events: Mapping[int, Sequence[Event]]) -> list[list[Argument]]:
    """List the alternatives in each slot that has any."""
    slots: dict[int, list[Argument]] = {}
    for slot, span, role, trigger_index in chosen:
        if trigger_index is None:
            slots.setdefault(slot, []).append(Argument(span, role))
            continue
        for event in events[trigger_index]:
            if event.depth < MAX_DEPTH:
                slots.setdefault(slot, []).append(EventArgument(event, role))
    return list(slots.values())
