"""Figure 1 of the query paper: which representations of a monster carry over to held-out monsters.

    loregym wiki fetch
    python experiments/query_figure1.py

Each seed has its own 80:20 split, since one split holds out only a few monsters for each goal.
"""

import statistics

from matplotlib.figure import Figure
from study import RUNS, Study, print_row, row_of, spread

import loregym
from loregym.benchmark.suites import Task, load_suite

SEEDS, OUT = 10, RUNS / "query_figure1"
ROWS = ("one_hot", "tokens", "language_model", "qa", "truth")
LABELS = ("one-hot", "LSTM", "language model", "QA", "ground truth")
SPLITS = ("train", "test")


def task(representation: str) -> Task:
    changes = {
        "name": f"corpses-{representation.replace('_', '-')}",
        "env_arguments": {"representation": representation},
        "by_seed": [{"split_seed": seed} for seed in range(SEEDS)],
    }
    return load_suite("corpses")[0].model_copy(update=changes)


def report(study: Study) -> None:
    results = study.results()
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    curves, bars = figure.subplots(1, 2, sharey=True)
    print_row("representation", "training monsters", "held-out monsters")
    for place, (row, label) in enumerate(zip(ROWS, LABELS, strict=True)):
        runs = list(results[row].values())
        print_row(label, *(spread((run[split]["return"] for run in runs), 3) for split in SPLITS))
        points = zip(*(run["curve"]["return"] for run in runs), strict=True)
        curves.plot(runs[0]["curve"]["steps"], [*map(statistics.fmean, points)], ".-", label=label)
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
    study.run(
        {row: row_of(task(row), "ppo-env", SEEDS) for row in ROWS},
        OUT,
        lambda job, _: {
            "train": loregym.evaluate(job.run_folder(OUT), split="train", episodes=job.episodes)
        },
    )
    report(study)
