"""What a corpus holds, what reading it dropped, and the expert's score, which caps any agent's."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from loregym.corpora.adjustments import CHANGES, count_adjustments
from loregym.corpora.annotations import Argument, Corpus, Event, Window, merge_events
from loregym.corpora.schema import Schema, distance
from loregym.corpora.scoring import score
from loregym.corpora.splits import copies_in_train
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess


def corpus_stats(corpus: Corpus, split: str = "all") -> dict[str, Any]:
    """Describe one split of a corpus, with the keys that `loregym corpus stats --json` prints.

    As in the envs, the schema is the training split's, or for `all` the whole corpus's.
    """
    windows = corpus.windows(split)
    events = _events(windows)
    adjustments = count_adjustments(windows).most_common()
    scored_events = [event for window in windows for event in (*window.events, *window.unreachable)]
    stats = {
        "corpus": corpus.name,
        "split": split,
        "documents": len({window.doc_id for window in windows}),
        "windows": len(windows),
        "sentences": sum(len(window.sentence_starts) for window in windows),
        "tokens": sum(len(window.tokens) for window in windows),
        "entities": sum(len(window.entities) for window in windows),
        "events": len(events),
        "arguments": sum(len(event.arguments) for event in scored_events),
        "splits": _splits(corpus),
        "repeats": len(corpus.copies or copies_in_train(corpus)),
        "event_types": dict(Counter(event.type for event in events).most_common()),
        "dropped": {kind: count for kind, count in adjustments if kind not in CHANGES},
        "changed": {kind: count for kind, count in adjustments if kind in CHANGES},
        "notes": list(corpus.notes),
        "schema": None,
        "expert": None,
        "expert_with_gold_entities": None,
        "expert_misses": {},
    }
    training = windows if split == "all" else corpus.splits.get("train", ())
    if not any(window.events for window in training):
        stats["notes"] = [*corpus.notes, "There are no events to train on, so there is no schema."]
        return stats
    schema = Schema.from_windows(training)
    found = _expert_events(DecisionProcess(schema), windows)
    stats["schema"] = asdict(schema)
    stats["expert"] = score(windows, found)
    stats["expert_misses"] = dict(_misses(schema, windows, found).most_common())
    if schema.entity_roles:
        given = DecisionProcess(schema, gold_entities=True)
        stats["expert_with_gold_entities"] = score(windows, _expert_events(given, windows))
    return stats


def _events(windows: Sequence[Window]) -> list[Event]:
    """List each event once.

    An unreachable event whose trigger is in the window only adds arguments to one of its events.
    """
    events: list[Event] = []
    for window in windows:
        events += window.events
        events += [event for event in window.unreachable if not window.holds(event.trigger)]
    return events


def _splits(corpus: Corpus) -> dict[str, dict[str, int]]:
    train_types = {event.type for event in _events(corpus.splits.get("train", ()))}
    counts = {}
    for split, windows in corpus.splits.items():
        events = _events(windows)
        counts[split] = {
            "documents": len({window.doc_id for window in windows}),
            "events": len(events),
            "of_types_not_in_train": sum(event.type not in train_types for event in events),
        }
    return counts


def _expert_events(process: DecisionProcess, windows: Sequence[Window]) -> dict[str, list[Event]]:
    return {window.id: Expert(process, window).episode.found.events for window in windows}


def _misses(
    schema: Schema, windows: Sequence[Window], found: Mapping[str, list[Event]]
) -> Counter[str]:
    """Count the reasons for which the expert misses gold that lies within its window."""
    misses: Counter[str] = Counter()
    for window in windows:
        reached = {(event.trigger, event.type): set(event.arguments) for event in found[window.id]}
        for event in merge_events(window.events):
            if event.type not in schema.roles:
                misses["event of a type that training lacks"] += 1
            elif (event.trigger, event.type) not in reached:
                misses["event whose trigger overlaps another, or has a second type"] += 1
            else:
                missed = sorted(set(event.arguments) - reached[event.trigger, event.type])
                misses.update(_why_missed(schema, event, argument) for argument in missed)
    return misses


def _why_missed(schema: Schema, event: Event, argument: Argument) -> str:
    if argument.role not in schema.roles[event.type]:
        return "argument in a role that its event type lacks in training"
    if distance(event.trigger, argument.span) > schema.reach:
        return f"argument more than {schema.reach} tokens from its trigger"
    if schema.strategy == "entities":
        return "argument that is no tagged entity of a fitting type, or has a second role"
    return "argument that overlaps another in every layer of its role"
