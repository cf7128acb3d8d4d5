"""A run's learning curve, and its picture."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from loregym.storage import atomic


class Checkpoint(BaseModel, frozen=True):
    """One point of the learning curve."""

    steps: int
    seconds: float
    cpu_seconds: float | None = None  # of all threads, with set-up; runs of 0.1.0 lack it
    train_return: float | None  # the env's own, over the latest episodes
    dev: dict[str, float]
    score: float  # what picks the best checkpoint


def draw_curve(path: Path, title: str, history: Sequence[Checkpoint]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.16, wspace=0.22)
    dev, training = figure.subplots(1, 2, sharex=True)
    for name in history[-1].dev:
        scored = [point for point in history if name in point.dev]
        dev.plot([point.steps for point in scored], [point.dev[name] for point in scored], ".-", label=name)
    dev.legend(frameon=False)
    dev.set(xlabel="steps", ylabel="dev score")
    training.plot([point.steps for point in history], [point.train_return for point in history], "k.-")
    training.set(xlabel="steps", ylabel="the env's own return in training")
    figure.suptitle(title, parse_math=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=100)
