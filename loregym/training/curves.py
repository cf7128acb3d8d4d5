"""Pictures of learning curves."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from loregym.runs.history import CurvePoint
from loregym.storage import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Curve = Sequence[CurvePoint]

_COLOURS = 10  # in matplotlib's cycle. Further agents differ by their line style.
_LINE_STYLES = ("-", "--", ":")
LEGEND_WIDTH = 32  # characters


def draw_curve(path: Path, title: str, history: Curve) -> None:
    """Save a picture of one run's dev scores, beside its return in training."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4))
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.16, wspace=0.22)
    dev, training = figure.subplots(1, 2, sharex=True)
    for score in history[-1].dev:
        steps, values = _dev_points(history, score)
        dev.plot(steps, values, ".-", label=score)
    dev.legend(frameon=False)
    dev.set(xlabel="steps", ylabel="dev score")
    steps = [checkpoint.steps for checkpoint in history]
    returns = [checkpoint.train_return for checkpoint in history]
    training.plot(steps, returns, "k.-")
    training.set(xlabel="steps", ylabel="the env's own return in training")
    figure.suptitle(title, parse_math=False)
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=100)


def comparison_svg(agents: Mapping[str, Sequence[Curve]], score: str) -> bytes:
    """Draw each agent's dev score, with a line for each seed. Without curves, return no bytes."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.2), layout="constrained")
    axes = figure.subplots()
    lines = {}  # one of each agent's, by its label
    for number, (name, curves) in enumerate(agents.items()):
        colour = f"C{number % _COLOURS}"
        style = _LINE_STYLES[number // _COLOURS % len(_LINE_STYLES)]
        for curve in curves:
            steps, values = _dev_points(curve, score)
            if steps:
                [line] = axes.plot(steps, values, ".", color=colour, linestyle=style, alpha=0.7)
                lines[textwrap.fill(name, LEGEND_WIDTH)] = line
    if not lines:
        return b""
    axes.set(xlabel="steps (a line for each seed)", ylabel=f"{score} on dev")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=6)
    axes.spines[["top", "right"]].set_visible(False)
    return svg_with_legend(figure, lines)


def svg_with_legend(figure: "Figure", lines: Mapping[str, Any]) -> bytes:
    """Name each line beside the figure, and return the figure as an SVG."""
    # The names are set afterwards, so that matplotlib takes no "_" or "$" in one for markup.
    blanks = [""] * len(lines)
    legend = figure.legend(lines.values(), blanks, loc="outside right upper", frameon=False)
    for label, name in zip(legend.get_texts(), lines, strict=True):
        label.set(text=name, parse_math=False)
    return _to_svg(figure)


def _dev_points(curve: Curve, score: str) -> tuple[list[int], list[float]]:
    """Return the steps at which a score was measured, and its values."""
    scored = [checkpoint for checkpoint in curve if score in checkpoint.dev]
    steps = [checkpoint.steps for checkpoint in scored]
    values = [checkpoint.dev[score] for checkpoint in scored]
    return steps, values


def _to_svg(figure: "Figure") -> bytes:
    """Return an SVG whose text stays text, and whose bytes are the same every time."""
    import matplotlib

    picture = io.BytesIO()
    settings = matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""})
    with settings, warnings.catch_warnings():
        # The browser draws the text, so a glyph that matplotlib's font lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return picture.getvalue()
