"""What a corpus holds, what reading it dropped, and the expert's score: the ceiling for any agent."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from loregym.corpora.adjustments import CHANGES, count_adjustments
from loregym.corpora.annotations import Corpus, Event, Window, merge_events
from loregym.corpora.schema import Schema, distance
from loregym.corpora.scoring import score
from loregym.corpora.splits import copies_in_train
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import Process


def corpus_stats(corpus: Corpus, split: str = "all") -> dict[str, Any]:
    """As in the envs, the schema is the training split's, or for `all` the whole corpus's."""
    windows = corpus.windows(split)
    events = _events(windows)
    remarks = count_adjustments(windows).most_common()
    stats = {
        "corpus": corpus.name,
        "split": split,
        "documents": len({window.doc_id for window in windows}),
        "windows": len(windows),
        "sentences": sum(len(window.sentence_starts) for window in windows),
        "tokens": sum(len(window.tokens) for window in windows),
        "entities": sum(len(window.entities) for window in windows),
        "events": len(events),
        "arguments": sum(len(e.arguments) for w in windows for e in (*w.events, *w.unreachable)),
        "splits": _splits(corpus),
        "repeats": len(corpus.copies or copies_in_train(corpus)),
        "event_types": dict(Counter(event.type for event in events).most_common()),
        "dropped": {remark: count for remark, count in remarks if remark not in CHANGES},
        "changed": {remark: count for remark, count in remarks if remark in CHANGES},
        "notes": list(corpus.notes),
        **dict.fromkeys(("schema", "expert", "expert_with_gold_entities")),
        "expert_misses": {},
    }
    training = windows if split == "all" else corpus.splits.get("train", ())
    if not any(window.events for window in training):
        return stats | {
            "notes": [*corpus.notes, "There are no events to train on, so there is no schema."]
        }
    schema = Schema.from_windows(training)
    found = expert_events(Process(schema), windows)
    stats.update(schema=asdict(schema), expert=score(windows, found))
    stats["expert_misses"] = dict(_misses(schema, windows, found).most_common())
    if schema.entity_roles:
        given = Process(schema, gold_entities=True)
        stats["expert_with_gold_entities"] = score(windows, expert_events(given, windows))
    return stats


def _events(windows: Sequence[Window]) -> list[Event]:
    # An unreachable event whose trigger the window holds only carries more arguments for one of its events.
    return [
        e
        for w in windows
        for e in (*w.events, *(e for e in w.unreachable if not w.holds(e.trigger)))
    ]


def _splits(corpus: Corpus) -> dict[str, dict[str, int]]:
    types = {part: [event.type for event in _events(own)] for part, own in corpus.splits.items()}
    taught = set(types.get("train", ()))
    return {
        part: {
            "documents": len({window.doc_id for window in windows}),
            "events": len(types[part]),
            "of_types_not_in_train": sum(name not in taught for name in types[part]),
        }
        for part, windows in corpus.splits.items()
    }


def expert_events(process: Process, windows: Sequence[Window]) -> dict[str, list[Event]]:
    return {window.id: Expert(process, window).episode.found.events for window in windows}


def _misses(
    schema: Schema, windows: Sequence[Window], found: Mapping[str, list[Event]]
) -> Counter[str]:
    """Why the expert misses gold that lies within its window."""
    misses: Counter[str] = Counter()
    for window in windows:
        reached = {(event.trigger, event.type): set(event.arguments) for event in found[window.id]}
        for trigger, event_type, arguments in merge_events(window.events):
            if event_type not in schema.roles:
                misses["event of a type that training lacks"] += 1
            elif (trigger, event_type) not in reached:
                misses["event whose trigger overlaps another, or has a second type"] += 1
            else:
                for span, role in sorted(set(arguments) - reached[trigger, event_type]):
                    if role not in schema.roles[event_type]:
                        misses["argument in a role that its event type lacks in training"] += 1
                    elif distance(trigger, span) > schema.reach:
                        misses[f"argument more than {schema.reach} tokens from its trigger"] += 1
                    elif schema.strategy == "entities":
                        misses[
                            "argument that is no tagged entity of a fitting type, or has a second role"
                        ] += 1
                    else:
                        misses["argument that overlaps another in every layer of its role"] += 1
    return misses
