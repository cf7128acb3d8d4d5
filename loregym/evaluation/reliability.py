"""What confidences are worth: how often they come true, and what filtering by them does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from loregym.agents.confidence import Confidences
from loregym.agents.rollouts import Rollout
from loregym.corpora.annotations import Window
from loregym.corpora.nesting import pruned
from loregym.corpora.scoring import keys, score
from loregym.runs.calibration import Calibration

BINS = 10  # of equal width, for the calibration error
THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
METRIC_OF = {"events": "TC", "arguments": "AC"}


class Prediction(NamedTuple):
    """A window with its gold, the same with what an agent found, and its raw confidences."""

    gold: Window
    found: Window
    confidences: Confidences

    @classmethod
    def of(cls, rollout: Rollout) -> "Prediction":
        """Take what a finished episode found."""
        return cls(rollout.episode.window, found_window(rollout), Confidences.of(rollout))


class Verdict(NamedTuple):
    """The confidence in one thing that was found, and whether that thing is right."""

    subject: str  # "events", "arguments", "triggers" or "entities"
    is_right: bool
    confidence: float
    event_confidence: float = 1.0  # of an argument's event


def found_window(rollout: Rollout) -> Window:
    """Return an episode's window, with the annotations that were found in place of any gold."""
    found = rollout.episode.found
    window = rollout.episode.window
    return replace(window, entities=tuple(found.entities), events=tuple(found.events))


def confident(window: Window, confidences: Confidences, threshold: float) -> Window:
    """Return the window without the annotations whose confidence is below the threshold.

    An event goes with its arguments, and with any role that it fills. An entity stays as long as it
    fills a role.
    """
    if not threshold:
        return window
    events = pruned(
        window.events,
        lambda event: confidences.event(event) >= threshold,
        lambda event, argument: confidences.argument(event, argument) >= threshold,
    )
    filling_roles = {argument.span for event in events for argument in event.arguments}
    entities = [
        entity
        for entity in window.entities
        if entity.span in filling_roles or confidences.entity(entity) >= threshold
    ]
    return replace(window, entities=tuple(entities), events=events)


def verdicts(prediction: Prediction) -> Iterator[Verdict]:
    """Judge a trigger as TI does, an event as TC does, and an argument as AC does."""
    gold, found, confidences = prediction
    wanted = keys((*gold.events, *gold.unreachable))
    gold_entities = set(gold.entities)
    for entity in found.entities:
        yield Verdict("entities", entity in gold_entities, confidences.entity(entity))
    for trigger, event in {event.trigger: event for event in found.events}.items():
        yield Verdict("triggers", trigger in wanted["TI"], confidences.trigger(event))
    for event in found.events:
        of_event = confidences.event(event)
        yield Verdict("events", (event.trigger, event.type) in wanted["TC"], of_event)
        for argument in event.arguments:
            is_right = (event.type, argument.span, argument.role) in wanted["AC"]
            yield Verdict("arguments", is_right, confidences.argument(event, argument), of_event)


def reliability(predictions: Sequence[Prediction], calibration: Calibration) -> dict[str, Any]:
    """Describe the confidences of `events` and `arguments`, where any were found."""
    calibrated = [
        prediction._replace(confidences=calibration.apply(prediction.confidences))
        for prediction in predictions
    ]
    raw_verdicts = [verdict for prediction in predictions for verdict in verdicts(prediction)]
    new_verdicts = [verdict for prediction in calibrated for verdict in verdicts(prediction)]
    filtered_scores = {threshold: _filtered(calibrated, threshold) for threshold in THRESHOLDS}
    described = {}
    for subject, metric in METRIC_OF.items():
        raw_bins = _bins([verdict for verdict in raw_verdicts if verdict.subject == subject])
        bins = _bins([verdict for verdict in new_verdicts if verdict.subject == subject])
        if not bins:
            continue
        described[subject] = {
            "raw_error": _calibration_error(raw_bins),
            "error": _calibration_error(bins),
            "bins": bins,
            "thresholds": [
                {"min_confidence": threshold, **scores[metric]}
                for threshold, scores in filtered_scores.items()
            ],
        }
    return described


def _filtered(predictions: Sequence[Prediction], threshold: float) -> dict[str, Any]:
    """The scores of what `extract --min-confidence` would keep."""
    kept = {
        gold.id: confident(found, confidences, threshold).events
        for gold, found, confidences in predictions
    }
    return score([prediction.gold for prediction in predictions], kept)


def _bins(judged: Sequence[Verdict]) -> list[dict[str, float]]:
    """The size, the mean confidence and the share that is right, of each bin that is not empty."""
    confidences = np.array([verdict.confidence for verdict in judged])
    is_right = np.array([verdict.is_right for verdict in judged])
    numbers = np.minimum((confidences * BINS).astype(int), BINS - 1)
    bins = []
    for number in np.unique(numbers):
        inside = numbers == number
        bins.append(
            {
                "count": int(inside.sum()),
                "confidence": float(confidences[inside].mean()),
                "right": float(is_right[inside].mean()),
            }
        )
    return bins


def _calibration_error(bins: Sequence[dict[str, float]]) -> float:
    """The expected calibration error: the mean gap between confidence and the share right."""
    gaps = [abs(part["confidence"] - part["right"]) for part in bins]
    return float(np.average(gaps, weights=[part["count"] for part in bins]))
