"""Table 2 of the query paper: agents on the weapon level, with and without the query action.

python experiments/query_table2.py [ROW ...]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from study import Study, plot_mean_and_range, print_row, row_of, spread

import loregym

SEEDS = 5
QUERY_ENV = "MiniHack-WeaponQuery-v0"
ROWS = {
    "baseline": row_of("weapon", "ppo-env", SEEDS),
    "query": row_of("weapon-query", "ppo-env", SEEDS, "unforced", forced_query=0),
    "query + explore": row_of("weapon-query", "ppo-env", SEEDS),
    "oracle": row_of("weapon-oracle", "ppo-env", SEEDS),
    "hint": row_of("weapon-query-hint", "ppo-env", SEEDS),
    "DQN": row_of("weapon-query", "dqn-env", SEEDS),
    "GAIL": row_of("weapon-query", "ppo-gail", SEEDS),
    "wild baseline": row_of("weapon-wild", "ppo-env", SEEDS),
    "wild query + explore": row_of("weapon-query-wild", "ppo-env", SEEDS),
}
PAPER_ROWS = ("baseline", "query", "query + explore", "oracle")
FIGURES = ("return", "weapon_choice", "first_attack_choice", "query_relevance")


def steps_to(curve: dict[str, list], figure: str, level: float = 0.9) -> int | None:
    """Return the steps at the first checkpoint at which a dev figure reaches the level."""
    pairs = zip(curve["steps"], curve[figure], strict=True)
    return next((steps for steps, value in pairs if (value or 0) >= level), None)


def print_table(results: dict) -> None:
    """Print each row that has results, and then the scripted expert's."""
    print_row("agent", *FIGURES, "thousand steps to a weapon choice of 0.9", "CPU seconds")
    for row in ROWS:
        if row not in results:
            continue
        runs = results[row].values()
        cells = []
        for name in FIGURES:
            digits = 2 if name == "return" else 3
            cells.append(spread((run["test"].get(name) for run in runs), digits))
        needed = [steps_to(run["curve"], "weapon_choice") for run in runs]
        thousands = [steps / 1000 for steps in needed if steps]
        reached = f"{spread(thousands, 0)} ({len(thousands)} of {len(runs)})"
        seconds = spread((run["cpu_seconds"] for run in runs), 0)
        print_row(row, *cells, reached, seconds)
    for pool in ("default", "wild"):
        expert = loregym.evaluate("expert", QUERY_ENV, pool=pool, split="test", episodes=300)
        cells = [f"{expert[name]:.3f}" for name in FIGURES]
        print_row(f"scripted querying expert, {pool} pool", *cells)


def draw_curves(results: dict, path: Path) -> None:
    """Save the learning curves of the paper's four agents."""
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    labels = {"return": "kills", "weapon_choice": "weapon choice"}
    for axes, (name, label) in zip(figure.subplots(1, 2), labels.items(), strict=True):
        for row in PAPER_ROWS:
            if row in results:
                curves = [run["curve"] for run in results[row].values()]
                values = [[value or 0 for value in curve[name]] for curve in curves]
                plot_mean_and_range(axes, curves[0]["steps"], values, row)
        axes.set(xlabel="steps", ylabel=f"{label} on dev (mean and range)")
        axes.locator_params(axis="x", nbins=5)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    study = Study("query_table2")
    study.run({row: ROWS[row] for row in sys.argv[1:] or ROWS})
    print_table(study.results())
    draw_curves(study.results(), study.picture)
