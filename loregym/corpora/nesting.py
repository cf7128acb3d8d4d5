"""Working with events whose arguments may be other events."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from graphlib import CycleError, TopologicalSorter

from loregym.corpora.annotations import MAX_DEPTH, Argument, Event, EventArgument
from loregym.errors import LoregymError


def inner_first(inner: Mapping[str, Sequence[str]]) -> list[str]:
    """Order the ids of a file's events so that each comes after those that are its arguments.

    `inner` has the ids of those arguments for each event. A cycle is refused.
    """
    try:
        order = list(TopologicalSorter(inner).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        chain = " has ".join(cycle[: MAX_DEPTH + 1])
        raise LoregymError(f"the event {cycle[0]} is its own argument: {chain}") from error
    depths: dict[str, int] = {}
    for name in order:
        depths[name] = 1 + max((depths[argument] for argument in inner[name]), default=0)
        if depths[name] > MAX_DEPTH:
            raise LoregymError(f"the event {name} is nested more than {MAX_DEPTH} deep")
    return order


def pruned(
    events: Sequence[Event],
    keeps_event: Callable[[Event], bool],
    keeps_argument: Callable[[Event, Argument], bool],
) -> tuple[Event, ...]:
    """Return the events that pass one test, each with the arguments that pass the other.

    An event that fails is no longer an argument of any other. Events that become equal are
    returned once.
    """

    @cache
    def rebuilt(event: Event) -> Event:
        arguments = []
        for argument in event.arguments:
            if not keeps_argument(event, argument):
                continue
            if argument.event is None:
                arguments.append(argument)
            elif keeps_event(argument.event):
                arguments.append(EventArgument(rebuilt(argument.event), argument.role))
        return event._replace(arguments=tuple(dict.fromkeys(arguments)))

    return tuple(dict.fromkeys(rebuilt(event) for event in events if keeps_event(event)))


def in_order(events: Iterable[Event]) -> tuple[Event, ...]:
    """Return each distinct event once, in the text's order and with its arguments in that order."""

    @cache
    def rebuilt(event: Event) -> Event:
        arguments = {
            EventArgument(rebuilt(argument.event), argument.role) if argument.event else argument
            for argument in event.arguments
        }
        return event._replace(arguments=tuple(sorted(arguments)))

    return tuple(sorted(set(map(rebuilt, events))))
