"""The transformer agent's one recipe, on PHEE, Genia 2013, CASIE and CG.

    loregym corpus get phee   # and genia2013, casie and cg2013
    python experiments/events_recipe.py ["ROW" ...] [--seeds N]

Except on CG, each seed takes another of TextEE's splits.
"""

import argparse
import math
import resource
import statistics
from collections import Counter
from typing import Any

from study import ENTRIES, Study, print_row, row_of, spread

import loregym
from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job
from loregym.corpora import Event, Window, score
from loregym.evaluation.breakdown import breakdown

SEEDS = {"phee": 5, "genia": 3, "casie": 3, "cg": 3}
ROWS = {}
for task, seeds in SEEDS.items():
    ROWS[f"{task} small"] = row_of(task, "transformer-supervised", seeds, "small", size="small")
    ROWS[f"{task} small gail"] = row_of(task, "transformer-gail", 1, "small", size="small")
    ROWS[f"{task} base"] = row_of(task, "transformer-supervised", seeds)
ROWS["genia base, no adapters"] = row_of(
    "genia", "transformer-supervised", 1, "no-adapters", adapter_rank=0
)
ROWS["genia large"] = row_of("genia", "transformer-supervised", 1, "large", size="large")

ONE_ROLE = "AC, one role a span"
COLUMNS = ("TC", "AC", "AC+", ONE_ROLE)
MIN_EXAMPLES = 10  # A label with this many in training should not score 0.


def one_role_f1(train: list[Window], test: list[Window], entry: Entry) -> float:
    """Return AC when a span keeps only the one of its roles that is commonest in training."""
    counts = label_counts(train)["roles"]

    def with_one_role(event: Event) -> Event:
        commonest_last = sorted(event.arguments, key=lambda argument: counts[argument.role])
        by_span = {argument.span: argument for argument in commonest_last}
        return event._replace(arguments=tuple(by_span.values()))

    found = {
        window: [with_one_role(event) for event in events]
        for window, events in entry.evidence.predictions.items()
    }
    return score(test, found)["AC"]["f1"]


def label_counts(windows: list[Window]) -> dict[str, Counter[str]]:
    """Count each event type and each role."""
    events = [event for window in windows for event in window.events]
    return {
        "types": Counter(event.type for event in events),
        "roles": Counter(argument.role for event in events for argument in event.arguments),
    }


def rare_labels(train: list[Window], test: list[Window], entry: Entry) -> dict[str, Any]:
    """For types and for roles, score the rarest quarter, and list those that stay at 0."""
    by_label = breakdown(test, entry.evidence.predictions)
    figures = {}
    for kind, counts in label_counts(train).items():
        tested = {name: each for name, each in by_label[kind].items() if each["gold"]}
        rarest_first = sorted(counts, key=lambda name: (counts[name], name))
        rarest = rarest_first[: math.ceil(len(counts) / 4)]
        f1 = {name: tested[name]["f1"] for name in rarest if name in tested}
        figures[kind] = {
            "rarest": f1,
            "macro F1": statistics.fmean(f1.values()) if f1 else None,
            "at 0": {
                name: {"train": counts[name], "test": each["gold"]}
                for name, each in tested.items()
                if counts[name] >= MIN_EXAMPLES and not each["matched"]
            },
        }
    return figures


def extra_figures(job: Job, entry: Entry) -> dict[str, Any]:
    """Add what an entry lacks."""
    corpus = job.task.corpus(job.seed)
    train, test = (list(corpus.windows(split)) for split in ("train", "test"))
    # Linux counts in kB. This is the most that any job of this process has taken.
    peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    figures = {
        "test": entry.scores | {ONE_ROLE: one_role_f1(train, test, entry)},
        "rare": rare_labels(train, test, entry),
        "peak GB": peak_kb / 1e6 or None,
    }
    if job.seed == 0 and job.task.name in ("phee", "cg"):
        scores = loregym.evaluate(job.run_folder(ENTRIES), split="test", calibration=True)
        figures["calibration"] = {
            subject: {name: each[name] for name in ("raw_error", "error")}
            for subject, each in scores["calibration"].items()
        }
    return figures


def main() -> None:
    """Run the rows that are asked for, and print all that are stored."""
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="*", default=list(ROWS))
    parser.add_argument("--seeds", type=int, help="run only the first N seeds")
    options = parser.parse_args()
    study = Study("events_recipe")
    for row in options.rows:
        for job in ROWS[row][: options.seeds]:
            study.run({row: [job]}, extra_figures=extra_figures)

    print_row("run", "runs", *COLUMNS, "CPU minutes")
    results = study.results()
    for row in filter(results.get, ROWS):
        runs = results[row].values()
        figures = (spread((run["test"][name] for run in runs), 1) for name in COLUMNS)
        print_row(row, len(runs), *figures, spread((run["cpu_seconds"] / 60 for run in runs), 1))


if __name__ == "__main__":
    main()
