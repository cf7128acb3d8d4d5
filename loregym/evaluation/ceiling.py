"""The expert's score, which caps any agent's, and why it falls short of the gold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from loregym.corpora.annotations import Argument, Event, Window, merge_events
from loregym.corpora.schema import ANY_EVENT, Schema, distance
from loregym.corpora.scoring import score
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess
from loregym.envs.events.task import tasks_of
from loregym.envs.family import Family

LOW_F1 = 95.0


def low_ceiling(family: Family, env: Any, gold: Sequence[Window]) -> dict[str, Any]:
    """Return the key `ceiling` if the expert's F1 on a score that the env decides is low."""
    tasks = tasks_of(env)
    if not tasks:  # A plugin's family may have no decision process.
        return {}
    process = tasks[0].batch.process
    found = expert_events(process, gold)
    scores = score(gold, found)
    headline, _ = family.headline(env, scores)
    figures = {metric: f1 for metric, f1 in headline.items() if scores[metric]["gold"]}
    if all(f1 >= LOW_F1 for f1 in figures.values()):
        return {}
    if process.goal == "triggers":
        gold = [_without_arguments(window) for window in gold]
    misses = expert_misses(process.schema, gold, found)
    misses["event or argument outside its window"] = sum(map(_count_outside, gold))
    return {"ceiling": {"f1": figures, "misses": dict((+misses).most_common())}}


def _without_arguments(window: Window) -> Window:
    events = tuple(event._replace(arguments=()) for event in window.events)
    unreachable = tuple(event._replace(arguments=()) for event in window.unreachable)
    return replace(window, events=events, unreachable=unreachable)


def _count_outside(window: Window) -> int:
    """An unreachable event whose trigger is in the window stands for its arguments."""
    return sum(
        len(event.arguments) if window.holds(event.trigger) else 1 for event in window.unreachable
    )


def expert_events(process: DecisionProcess, windows: Sequence[Window]) -> dict[str, list[Event]]:
    """Return the events that the expert finds, by window id."""
    return {window.id: Expert(process, window).episode.found.events for window in windows}


def expert_misses(
    schema: Schema, windows: Sequence[Window], found: Mapping[str, list[Event]]
) -> Counter[str]:
    """Count the reasons for which the expert misses gold that lies within its window."""
    misses: Counter[str] = Counter()
    for window in windows:
        # An argument that is an event is compared by its trigger, as the six scores compare it.
        reached = {
            event[:2]: set(map(tuple, event.arguments)) for event in merge_events(found[window.id])
        }
        for event in merge_events(window.events):
            if event.type not in schema.roles:
                misses["event of a type that training lacks"] += 1
            elif event[:2] not in reached:
                misses[_why_event_missed(schema, event)] += 1
            else:
                missed = {
                    tuple(argument): argument
                    for argument in event.arguments
                    if tuple(argument) not in reached[event[:2]]
                }
                misses.update(_why_missed(schema, event, argument) for argument in missed.values())
    return misses


def _why_event_missed(schema: Schema, event: Event) -> str:
    reason = "event whose trigger overlaps another, or has a second type"
    if schema.nesting and event.type in schema.nesting.required_roles:
        return f"{reason}, or that lacks a required argument"
    return reason


def _why_missed(schema: Schema, event: Event, argument: Argument) -> str:
    filler = ANY_EVENT if argument.event else None
    if argument.role not in (*schema.roles[event.type], *schema.unseen_roles(event.type, filler)):
        return "argument in a role that its event type lacks in training"
    if distance(event.trigger, argument.span) > schema.reach:
        return f"argument more than {schema.reach} tokens from its trigger"
    if argument.event:
        return "argument that is a missed event, closes a cycle, or has a role that takes no event"
    if schema.strategy == "entities":
        return "argument that is no tagged entity of a fitting type, or has a second role"
    return "argument that overlaps another in every layer of its role"
