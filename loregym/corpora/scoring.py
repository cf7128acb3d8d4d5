"""The six scores of event extraction, as TextEE defines them: micro averages over sets of exact keys."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from loregym.corpora.annotations import Event, Window
from loregym.errors import LoregymError

METRICS = ("TI", "TC", "AI", "AC", "AI+", "AC+")
Scores = dict[str, dict[str, float]]


def keys(events: Sequence[Event]) -> dict[str, set[Any]]:
    """What must match, for each metric."""
    pairs = [(event, argument) for event in events for argument in event.arguments]
    return {
        "TI": {event.trigger for event in events},
        "TC": {(event.trigger, event.type) for event in events},
        "AI": {(event.type, argument.span) for event, argument in pairs},
        "AC": {(event.type, argument.span, argument.role) for event, argument in pairs},
        "AI+": {(event.trigger, event.type, argument.span) for event, argument in pairs},
        "AC+": {
            (event.trigger, event.type, argument.span, argument.role) for event, argument in pairs
        },
    }


def score(gold: Iterable[Window], predictions: Mapping[str, Sequence[Event]]) -> Scores:
    """Precision, recall and F1 in percent, with their counts.

    A window left out has no predictions. Gold that lies outside its window counts against recall.
    """
    counts = {metric: {"predicted": 0, "gold": 0, "matched": 0} for metric in METRICS}
    unknown = set(predictions)
    for window in gold:
        unknown.discard(window.id)
        wanted, found = (
            keys((*window.events, *window.unreachable)),
            keys(predictions.get(window.id, ())),
        )
        for metric, count in counts.items():
            count["predicted"] += len(found[metric])
            count["gold"] += len(wanted[metric])
            count["matched"] += len(found[metric] & wanted[metric])
    if unknown:
        raise LoregymError(f"window {min(unknown)!r} has predictions but is not in the gold data")
    return {metric: rates(**count) for metric, count in counts.items()}


def rates(predicted: int, gold: int, matched: int) -> dict[str, float]:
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
