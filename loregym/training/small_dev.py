"""Telling when dev is too small to choose a checkpoint by."""

import math

from loregym.envs.family import TrainingData

# With fewer, chance moves the score far more than the last epochs do.
MIN_DEV_EVENTS = 150


def is_too_small(data: TrainingData) -> bool:
    """Whether the run should follow its schedule to the end, and keep the last checkpoint."""
    return 0 < _dev_events(data) < MIN_DEV_EVENTS


def small_dev_warning(data: TrainingData) -> str:
    """Say how little the dev score tells."""
    events = _dev_events(data)
    # Half the 95% interval of a share near one half. Events of one document tend to go together,
    # which widens it.
    points = min(100, round(100 / math.sqrt(events)))
    return (
        f"Dev has only {events} event{'s' * (events != 1)}, so its F1 can be off by {points} "
        "points or more, and cannot show whether a change helped. The run keeps its last "
        f"checkpoint. With {MIN_DEV_EVENTS} events it would keep the best."
    )


def _dev_events(data: TrainingData) -> int:
    return sum(len(window.events) for window in data.dev)
