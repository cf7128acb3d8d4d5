"""Figure 1 of the query paper: which representations of a monster carry over to held-out ones.

    loregym wiki fetch
    python experiments/query_figure1.py

Each seed has its own 80:20 split, since one split holds out only a few monsters for each goal.
The paper splits by monster. Split by page, no held-out monster shares a page with a training one.
"""

import statistics
from pathlib import Path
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
# Each value of the env's `split_by`, and what it adds to the name of a row.
SPLIT_BY = {"monster": "", "page": "_by_page"}


def task(representation: str, split_by: str) -> Task:
    """Return the corpse bandit's task, with monsters shown and split in these ways."""
    row = representation + SPLIT_BY[split_by]
    changes = {
        "name": f"corpses-{row.replace('_', '-')}",
        "env_arguments": {"representation": representation, "split_by": split_by},
        "by_seed": [{"split_seed": seed} for seed in range(SEEDS)],
    }
    return load_suite("corpses")[0].model_copy(update=changes)


def on_training_monsters(job: Job, _: Entry) -> dict[str, Any]:
    """Score a run on the monsters that it trained with."""
    scores = loregym.evaluate(job.run_folder(OUT), split="train", episodes=job.episodes)
    return {"train": scores}


def print_table(results: dict) -> None:
    """Print the returns on training and held-out monsters, for both ways to split."""
    print_row("representation", "split by", "seeds", "training monsters", "held-out monsters")
    for representation, label in LABELS.items():
        for split_by, suffix in SPLIT_BY.items():
            runs = results[representation + suffix].values()
            cells = [spread((run[split]["return"] for run in runs), 3) for split in SPLITS]
            print_row(label, split_by, len(runs), *cells)


def draw(results: dict, path: Path) -> None:
    """Save the learning curves of the paper's split, and the held-out returns of both."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    curves, *all_bars = figure.subplots(1, 3, sharey=True)
    for representation, label in LABELS.items():
        runs = list(results[representation].values())
        points = zip(*(run["curve"]["return"] for run in runs), strict=True)
        means = [statistics.fmean(point) for point in points]
        curves.plot(runs[0]["curve"]["steps"], means, ".-", label=label)
    curves.set(xlabel="steps", ylabel="reward", title="Training monsters", ylim=(0.35, 1.02))
    curves.legend(frameon=False)

    for bars, (split_by, suffix) in zip(all_bars, SPLIT_BY.items(), strict=True):
        for place, (representation, label) in enumerate(LABELS.items()):
            held_out = [run["test"]["return"] for run in results[representation + suffix].values()]
            two_lines = label.replace(" ", "\n")
            bars.bar(two_lines, statistics.fmean(held_out), color=f"C{place}", alpha=0.6)
            bars.plot([two_lines] * len(held_out), held_out, "k.", markersize=4)
        bars.set(title=f"Held out by {split_by} (a dot for each seed)")
        bars.axhline(0.5, color="grey", linestyle=":")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    study = Study("query_figure1")
    rows = {
        representation + suffix: row_of(task(representation, split_by), "ppo-env", SEEDS)
        for representation in LABELS
        for split_by, suffix in SPLIT_BY.items()
    }
    study.run(rows, OUT, on_training_monsters)
    print_table(study.results())
    draw(study.results(), study.picture)
