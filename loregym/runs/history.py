"""A run's learning curve, as it is stored."""

from pydantic import BaseModel


class CurvePoint(BaseModel, frozen=True):
    """One point of the learning curve: how far training had come at a checkpoint."""

    steps: int
    seconds: float
    cpu_seconds: float | None = None  # of all threads, with set-up, where it was measured
    train_return: float | None  # the env's own, over the latest episodes
    dev: dict[str, float]
    score: float  # what picks the best checkpoint
