"""Figure 1 of the query paper: which representations of a monster carry over to held-out ones.

    loregym wiki fetch
    python experiments/query_figure1.py

Each seed has its own 80:20 split, since one split holds out only a few monsters for each goal.
"""

import statistics
from typing import Any

from matplotlib.figure import Figure
from study import RUNS, Study, print_row, row_of, spread

import loregym
from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job
from loregym.benchmark.suites import Task, load_suite

SEEDS = 10
OUT = RUNS / "query_figure1"
# Each representation, and what the paper calls it.
LABELS = {
    "one_hot": "one-hot",
    "tokens": "LSTM",
    "language_model": "language model",
    "qa": "QA",
    "truth": "ground truth",
}
SPLITS = ("train", "test")


def task(representation: str) -> Task:
    """Return the corpse bandit's task, with monsters shown in this representation."""
    changes = {
        "name": f"corpses-{representation.replace('_', '-')}",
        "env_arguments": {"representation": representation},
        "by_seed": [{"split_seed": seed} for seed in range(SEEDS)],
    }
    return load_suite("corpses")[0].model_copy(update=changes)


def on_training_monsters(job: Job, _: Entry) -> dict[str, Any]:
    """Score a run on the monsters that it trained with."""
    scores = loregym.evaluate(job.run_folder(OUT), split="train", episodes=job.episodes)
    return {"train": scores}


def report(study: Study) -> None:
    """Print the returns, and save the figure."""
    results = study.results()
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    curves, bars = figure.subplots(1, 2, sharey=True)
    print_row("representation", "training monsters", "held-out monsters")
    for place, (row, label) in enumerate(LABELS.items()):
        runs = list(results[row].values())
        cells = [spread((run[split]["return"] for run in runs), 3) for split in SPLITS]
        print_row(label, *cells)
        points = zip(*(run["curve"]["return"] for run in runs), strict=True)
        means = [statistics.fmean(point) for point in points]
        curves.plot(runs[0]["curve"]["steps"], means, ".-", label=label)
        held_out = [run["test"]["return"] for run in runs]
        bars.bar(label, statistics.fmean(held_out), color=f"C{place}", alpha=0.6)
        bars.plot([label] * len(runs), held_out, "k.", markersize=4)
    curves.set(xlabel="steps", ylabel="reward", title="Training monsters", ylim=(0.35, 1.02))
    curves.legend(frameon=False)
    bars.set(title="Held-out monsters (a dot for each seed)")
    bars.axhline(0.5, color="grey", linestyle=":")
    figure.savefig(study.picture, dpi=100)


if __name__ == "__main__":
    study = Study("query_figure1")
    rows = {row: row_of(task(row), "ppo-env", SEEDS) for row in LABELS}
    study.run(rows, OUT, on_training_monsters)
    report(study)
