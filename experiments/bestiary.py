"""What to ask: trained and scripted agents on the Bestiary's held-out monsters, over five splits.

python experiments/bestiary.py [ROW ...]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from study import ENTRIES, Study, print_row, row_of, spread

import loregym
from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job
from loregym.envs.nethack.bestiary import QUESTION_NAMES

SPLITS = 5
QUERY = "bestiary-query"
ROWS = {
    "never-ask": row_of("bestiary", "never-ask", SPLITS),
    "try-and-see": row_of("bestiary", "try-and-see", SPLITS),
    "PPO, no questions": row_of("bestiary", "ppo-env", SPLITS),
    **{f"ask-{kind}": row_of(QUERY, f"ask-{kind}", SPLITS) for kind in (*QUESTION_NAMES, "all")},
    "best rule": row_of(QUERY, "expert", SPLITS),
    "PPO": row_of(QUERY, "ppo-env", SPLITS),
    "DQN": row_of(QUERY, "dqn-env", SPLITS),
    "PPO, GAIL": row_of(QUERY, "ppo-gail", SPLITS),
    "DQN, GAIL": row_of(QUERY, "dqn-gail", SPLITS),
    "PPO, true answers": row_of("bestiary-oracle", "ppo-env", SPLITS),
    "expert, true answers": row_of("bestiary-oracle", "expert", SPLITS),
}
VALUED = ("best rule", "PPO", "DQN")  # the rows whose questions are masked in turn
LEARNERS = ("PPO", "DQN", "PPO, GAIL", "DQN, GAIL")


def worth_of_questions(job: Job, entry: Entry) -> dict[str, Any]:
    """Return the kills that each question is worth to an agent, on its test episodes."""
    if not any(job in ROWS[row] for row in VALUED):
        return {}
    policy = job.run_folder(ENTRIES) if entry.trained else job.entrant.agent
    arguments = job.env_arguments
    scores = loregym.evaluate(
        policy, job.task.env, split="test", episodes=job.episodes, **arguments
    )
    return {"worth": {kind: scores[f"worth_{kind}"] for kind in QUESTION_NAMES}}


def with_interval(values: np.ndarray) -> str:
    """Return the mean over the splits, with its 95% interval by Student's t."""
    low, high = stats.t.interval(0.95, len(values) - 1, values.mean(), stats.sem(values))
    return f"{values.mean():.2f} ({low:.2f} to {high:.2f})"


def print_table(results: dict) -> None:
    """Print each row's kills, its questions an episode by kind, and what each kind is worth."""
    print_row("agent", "kills", "first attack", *QUESTION_NAMES, "CPU seconds")
    for row in filter(results.get, ROWS):
        runs = results[row].values()
        kills = spread(run["test"]["return"] for run in runs)
        first = spread(run["test"]["first_attack_choice"] for run in runs)
        asked = [
            spread((run["test"].get(f"asked_{kind}") for run in runs), 1) for kind in QUESTION_NAMES
        ]
        print_row(row, kills, first, *asked, spread((run.get("cpu_seconds") for run in runs), 0))
    print_row("kills lost without", *QUESTION_NAMES)
    for row in filter(results.get, VALUED):
        runs = results[row].values()
        print_row(row, *(spread(run["worth"][kind] for run in runs) for kind in QUESTION_NAMES))


def kills_by_split(results: dict) -> dict[str, np.ndarray]:
    """Return the kills of each row that has all the splits."""
    return {
        row: np.array([results[row][str(split)]["test"]["return"] for split in range(SPLITS)])
        for row in ROWS
        if len(results.get(row, ())) == SPLITS
    }


def print_comparisons(kills: dict[str, np.ndarray]) -> None:
    """Print each learner's lead over its rivals, paired by split."""
    single = max((f"ask-{kind}" for kind in QUESTION_NAMES), key=lambda row: kills[row].mean())
    blind = kills["PPO, no questions"]
    truth = kills["PPO, true answers"]
    rivals = (single, "ask-all", "best rule")
    print_row("agent", "times no questions", *rivals, "share of the gap", "room left")
    for row in filter(kills.__contains__, LEARNERS):
        ratio = with_interval(kills[row] / blind)
        leads = [with_interval(kills[row] - kills[rival]) for rival in rivals]
        share = with_interval((kills[row] - blind) / (truth - blind))
        print_row(row, ratio, *leads, share, with_interval(truth - kills[row]))


def draw_kills(kills: dict[str, np.ndarray], path: Path) -> None:
    """Save each row's mean kills as a bar, with a dot for each split."""
    rows = sorted(kills, key=lambda row: kills[row].mean())
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    colours = ["tab:blue" if row.startswith(("PPO", "DQN")) else "silver" for row in rows]
    axes.barh(rows, [kills[row].mean() for row in rows], color=colours)
    for row in rows:
        axes.plot(kills[row], [row] * SPLITS, "k.")
    axes.set(xlabel="kills of held-out monsters (blue: trained; dots: splits)", xlim=(0, 12))
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    study = Study("bestiary")
    chosen = {row: ROWS[row] for row in sys.argv[1:] or ROWS}
    study.run(chosen, extra_figures=worth_of_questions)
    print_table(study.results())
    if not sys.argv[1:]:
        print_comparisons(kills_by_split(study.results()))
        draw_kills(kills_by_split(study.results()), study.picture)
