"""The picture of a task on which agents ask: F1 against questions."""

import textwrap

from loregym.benchmark.leaderboard.standings import Table
from loregym.envs.events.family import QUESTION_RATE
from loregym.training.curves import LEGEND_WIDTH, svg_with_legend

_COLOURS = 10  # in matplotlib's cycle. Further agents differ by their marker.
_MARKERS = "os^D"


def questions_svg(table: Table) -> bytes:
    """Draw each agent's score, with its interval, and the budgets. Without any, return no bytes."""
    from matplotlib.figure import Figure

    task = table.task
    every_row = [row for rows in table.groups.values() for row in rows if row.kind == "entry"]
    # An agent is in a group for each budget that it keeps to, and its whole test comes first.
    rows = {row.name: row for row in reversed(every_row) if QUESTION_RATE in row.scores}
    if not rows:
        return b""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes = figure.subplots()
    for budget in task.budgets:
        axes.axvline(budget, color="silver", linestyle="--", linewidth=1)
    points = {}
    for number, (name, row) in enumerate(sorted(rows.items())):
        colour = f"C{number % _COLOURS}"
        marker = _MARKERS[number // _COLOURS % len(_MARKERS)]
        questions = row.scores[QUESTION_RATE]
        if row.interval:
            axes.plot([questions, questions], row.interval, color=colour)
        [point] = axes.plot(questions, row.scores[task.score], marker, color=colour)
        points[textwrap.fill(name, LEGEND_WIDTH)] = point
    axes.set(xlabel="questions per sentence (dashed: the budgets)", ylabel=f"{task.score} on test")
    axes.spines[["top", "right"]].set_visible(False)
    return svg_with_legend(figure, points)
