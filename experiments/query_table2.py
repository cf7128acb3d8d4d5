"""Table 2 of the query paper: agents on the weapon level, with and without the query action.

python experiments/query_table2.py [ROW ...]
"""

import statistics
import sys

import gymnasium as gym
from matplotlib.figure import Figure
from study import RUNS, Study, print_row, row_of, spread

import loregym
from loregym.wrappers import Demonstrations

SEEDS, QUERY = 5, "MiniHack-WeaponQuery-v0"
RECORDED = RUNS / "query_table2" / "expert.safetensors"
ROWS = {
    "baseline": row_of("weapon", "ppo-env", SEEDS),
    "query": row_of("weapon-query", "ppo-env", SEEDS, "unforced", forced_query=0),
    "query + explore": row_of("weapon-query", "ppo-env", SEEDS),
    "oracle": row_of("weapon-oracle", "ppo-env", SEEDS),
    "hint": row_of("weapon-query-hint", "ppo-env", SEEDS),
    "DQN": row_of("weapon-query", "dqn-env", SEEDS),
    "GAIL": row_of("weapon-query", "ppo-gail", SEEDS),
    "GAIL recorded": row_of(
        "weapon-query", "ppo-gail", SEEDS, "recorded", demonstrations=str(RECORDED)
    ),
    "wild baseline": row_of("weapon-wild", "ppo-env", SEEDS),
    "wild query + explore": row_of("weapon-query-wild", "ppo-env", SEEDS),
}
FIGURES = ("return", "weapon_choice", "first_attack_choice", "query_relevance")


def steps_to(curve: dict[str, list], figure: str, level: float = 0.9) -> int | None:
    """The first checkpoint at which a dev figure reaches the level."""
    pairs = zip(curve["steps"], curve[figure], strict=True)
    return next((steps for steps, value in pairs if (value or 0) >= level), None)


def report(study: Study) -> None:
    results = study.results()
    print_row("agent", *FIGURES, "thousand steps to a weapon choice of 0.9", "CPU seconds")
    for row in filter(results.__contains__, ROWS):
        runs = results[row].values()
        reached = [
            steps / 1000 for run in runs if (steps := steps_to(run["curve"], "weapon_choice"))
        ]
        print_row(
            row,
            *(
                spread((run["test"].get(name) for run in runs), 2 if name == "return" else 3)
                for name in FIGURES
            ),
            f"{spread(reached, 0)} ({len(reached)} of {len(runs)})",
            spread((run["cpu_seconds"] for run in runs), 0),
        )
    for pool in ("default", "wild"):
        expert = loregym.evaluate("expert", QUERY, pool=pool, split="test", episodes=300)
        print_row(
            f"scripted querying expert, {pool} pool", *(f"{expert[name]:.3f}" for name in FIGURES)
        )

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, name, label in zip(
        figure.subplots(1, 2), FIGURES, ("kills", "weapon choice"), strict=False
    ):
        for row in filter(results.__contains__, list(ROWS)[:4]):
            curves = [run["curve"] for run in results[row].values()]
            points = [
                [value or 0 for value in point]
                for point in zip(*(c[name] for c in curves), strict=True)
            ]
            axes.plot(curves[0]["steps"], [statistics.fmean(point) for point in points], label=row)
            axes.fill_between(
                curves[0]["steps"], [*map(min, points)], [*map(max, points)], alpha=0.15
            )
        axes.set(xlabel="steps", ylabel=f"{label} on dev (mean and range)")
        axes.locator_params(axis="x", nbins=5)
    axes.legend(frameon=False)
    figure.savefig(study.picture, dpi=100)


if __name__ == "__main__":
    study = Study("query_table2")
    if not RECORDED.exists():
        Demonstrations.record(gym.make(QUERY), episodes=100).save(RECORDED)
    study.run({row: ROWS[row] for row in sys.argv[1:] or ROWS})
    report(study)
