"""Scores on the event types that are rare in training, and paired differences between two rows."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import stats

from loregym.benchmark.entries import Entry
from loregym.corpora import Event, Window, score
from loregym.corpora.scoring import Scores

# The share of the event types in each group, from the rarest up.
SHARES = {"all": 1.0, "rare": 0.5, "rarest": 0.25}


def rarest_types(training: Sequence[Window], share: float) -> list[str]:
    """Return this share of the event types: those with the fewest training events."""
    counts = Counter(event.type for window in training for event in window.events)
    rarest_first = sorted(counts, key=lambda name: (counts[name], name))
    return rarest_first[: math.ceil(share * len(counts))]


def score_on_types(gold: Sequence[Window], entry: Entry, types: Collection[str]) -> Scores:
    """Score an entry on these windows, as if there were no other event types."""

    def kept(events: Sequence[Event]) -> tuple[Event, ...]:
        return tuple(event for event in events if event.type in types)

    found = {window.id: kept(entry.evidence.predictions[window.id]) for window in gold}
    wanted = [
        replace(window, events=kept(window.events), unreachable=kept(window.unreachable))
        for window in gold
    ]
    return score(wanted, found)


def paired_difference(
    gold: Sequence[Window],
    entries: Sequence[Entry],
    controls: Sequence[Entry],
    types: Collection[str],
    metric: str,
) -> tuple[float, float, float]:
    """Return the entries' lead in mean F1 over the controls, and the ends of its 95% interval.

    The bootstrap draws the seeds and the test documents again, the same ones for both sides.
    """
    documents = defaultdict(list)
    for window in gold:
        documents[window.doc_id].append(window)

    def f1_parts(entry: Entry, windows: Sequence[Window]) -> tuple[float, float]:
        counts = score_on_types(windows, entry, types)[metric]
        return 200 * counts["matched"], counts["predicted"] + counts["gold"]

    parts = np.array(  # (sides, seeds, documents, 2)
        [
            [[f1_parts(entry, windows) for windows in documents.values()] for entry in side]
            for side in (entries, controls)
        ]
    )

    def lead(seeds: np.ndarray, drawn: np.ndarray) -> float:
        totals = parts[:, seeds][:, :, drawn].sum(2)
        f1 = totals[..., 0] / np.maximum(totals[..., 1], 1)  # (sides, seeds)
        return float((f1[0] - f1[1]).mean())

    samples = (np.arange(len(entries)), np.arange(len(documents)))
    found = stats.bootstrap(samples, lead, n_resamples=2000, method="percentile", rng=0)
    return lead(*samples), *found.confidence_interval
