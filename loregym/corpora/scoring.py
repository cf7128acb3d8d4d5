"""The six scores of event extraction, as TextEE defines them.

Each is a micro average over sets of keys that must match exactly. TI and TC are trigger
identification and classification, and AI and AC are the same for arguments. AI+ and AC+ also
require that an argument belongs to the right trigger.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from loregym.corpora.annotations import Event, Window
from loregym.errors import LoregymError

METRICS = ("TI", "TC", "AI", "AC", "AI+", "AC+")
Scores = dict[str, dict[str, float]]


def keys(events: Sequence[Event]) -> dict[str, set[Any]]:
    """Return, for each metric, the keys of these events that a prediction must match."""
    arguments = [(event, span, role) for event in events for span, role in event.arguments]
    return {
        "TI": {event.trigger for event in events},
        "TC": {(event.trigger, event.type) for event in events},
        "AI": {(event.type, span) for event, span, _ in arguments},
        "AC": {(event.type, span, role) for event, span, role in arguments},
        "AI+": {(event.trigger, event.type, span) for event, span, _ in arguments},
        "AC+": {(event.trigger, event.type, span, role) for event, span, role in arguments},
    }


def score(gold: Iterable[Window], predictions: Mapping[str, Sequence[Event]]) -> Scores:
    """Score predicted events against the gold ones.

    Args:
        gold: The annotated windows. Gold that lies outside its window counts against recall.
        predictions: The predicted events by window id. A window that is left out has none.

    Returns:
        For each of `METRICS`, the `precision`, `recall` and `f1` in percent, and the counts
        `predicted`, `gold` and `matched`.
    """
    counts = {metric: {"predicted": 0, "gold": 0, "matched": 0} for metric in METRICS}
    unknown = set(predictions)
    for window in gold:
        unknown.discard(window.id)
        wanted = keys((*window.events, *window.unreachable))
        found = keys(predictions.get(window.id, ()))
        for metric, count in counts.items():
            count["predicted"] += len(found[metric])
            count["gold"] += len(wanted[metric])
            count["matched"] += len(found[metric] & wanted[metric])
    if unknown:
        raise LoregymError(f"window {min(unknown)!r} has predictions but is not in the gold data")
    return {metric: rates(**count) for metric, count in counts.items()}


def rates(predicted: int, gold: int, matched: int) -> dict[str, float]:
    """Return precision, recall and F1 in percent, with the counts that they come from."""
    return {
        "precision": _percent(matched, predicted),
        "recall": _percent(matched, gold),
        "f1": _percent(2 * matched, predicted + gold),
        "predicted": predicted,
        "gold": gold,
        "matched": matched,
    }


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0
