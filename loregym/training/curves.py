"""Learning curves, and their pictures."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from loregym.runs.history import Checkpoint
from loregym.storage import atomic


def draw_curve(path: Path, title: str, history: Sequence[Checkpoint]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.16, wspace=0.22)
    dev, training = figure.subplots(1, 2, sharex=True)
    for name in history[-1].dev:
        scored = [point for point in history if name in point.dev]
        dev.plot(
            [point.steps for point in scored],
            [point.dev[name] for point in scored],
            ".-",
            label=name,
        )
    dev.legend(frameon=False)
    dev.set(xlabel="steps", ylabel="dev score")
    training.plot(
        [point.steps for point in history], [point.train_return for point in history], "k.-"
    )
    training.set(xlabel="steps", ylabel="the env's own return in training")
    figure.suptitle(title, parse_math=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=100)


def compared(agents: Mapping[str, Sequence[Sequence[Checkpoint]]], score: str) -> bytes:
    """An SVG of each agent's dev score, with a line for each seed. It is empty without curves."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes, lines = figure.subplots(), {}
    for number, (name, curves) in enumerate(agents.items()):
        style: dict[str, Any] = {
            "color": f"C{number % 10}",
            "linestyle": ("-", "--", ":")[number // 10 % 3],
            "alpha": 0.7,
        }
        for curve in curves:
            if points := [(point.steps, point.dev[score]) for point in curve if score in point.dev]:
                (lines[textwrap.fill(name, 32)],) = axes.plot(
                    *zip(*points, strict=True), marker=".", **style
                )
    if not lines:
        return b""
    axes.set(xlabel="steps (a line for each seed)", ylabel=f"{score} on dev")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=6)
    axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(
        lines.values(), [""] * len(lines), loc="outside right upper", frameon=False
    )
    for label, name in zip(legend.get_texts(), lines, strict=True):
        label.set(text=name, parse_math=False)
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings(
            "ignore", "Glyph"
        )  # The browser draws the text, with its own fonts.
        figure.savefig(
            picture := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None}
        )
    return picture.getvalue()
