"""The picture of a run's learning curve."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from loregym.benchmark.runs import Checkpoint
from loregym.storage import atomic


def draw_curve(path: Path, title: str, history: Sequence[Checkpoint]) -> None:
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
