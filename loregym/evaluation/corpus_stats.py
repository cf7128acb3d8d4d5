"""What a corpus holds, what reading it dropped, and the expert's score, which caps any agent's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from loregym.corpora.adjustments import CHANGES, count_adjustments
from loregym.corpora.annotations import Corpus, Event, Window
from loregym.corpora.loading import unseen_pairs_of
from loregym.corpora.schema import Schema
from loregym.corpora.scoring import score
from loregym.corpora.splits import copies_in_train
from loregym.envs.events.process import DecisionProcess
from loregym.evaluation.ceiling import expert_events, expert_misses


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
        "expert_with_unseen_pairs": None,
        "expert_misses": {},
    }
    training = windows if split == "all" else corpus.splits.get("train", ())
    if not any(window.events for window in training):
        stats["notes"] = [*corpus.notes, "There are no events to train on, so there is no schema."]
        return stats
    schema = Schema.from_windows(training)
    found = expert_events(DecisionProcess(schema), windows)
    stats["schema"] = asdict(schema)
    stats["expert"] = score(windows, found)
    stats["expert_misses"] = dict(expert_misses(schema, windows, found).most_common())
    if schema.entity_roles:
        given = DecisionProcess(schema, gold_entities=True)
        stats["expert_with_gold_entities"] = score(windows, expert_events(given, windows))
    if split in ("dev", "test"):
        widened = DecisionProcess(replace(schema, unseen_pairs=unseen_pairs_of(corpus)))
        stats["expert_with_unseen_pairs"] = score(windows, expert_events(widened, windows))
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
