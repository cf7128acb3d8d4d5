"""Tables 3, 4 and 5 and Figures 6 and 7 of Zhang and Ji (2018), and the departures of `--agent paper`.

loregym corpus get cg2013
OMP_NUM_THREADS=1 python experiments/events_paper.py [--corpus PATH_OF_ACE_2005] [ROW ...]
"""

import argparse
import statistics
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from reward_margins import keep_epoch, reward_margins
from study import ENTRIES, RUNS, Study, print_row, row_of, spread

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job
from loregym.benchmark.suites import Task, load_suite
from loregym.benchmark.worker import train_built_in
from loregym.corpora import score

METRICS = ("TI", "TC", "AI", "AC")
TABLE_3 = ("gail", "env", "supervised")
DEPARTURES = {
    "equation 18": ("env", {"choice_rule": "paper"}),
    "bounded": ("env", {"choice_rule": "bounded"}),
    "printed objective": ("gail", {"gail.objective": "paper"}),
    "no head start": ("gail", {"gail.head_start": 0}),
}
SHORT = 2  # epochs. The learning rate is constant, so a short run compares with a long one's start.


def tasks_on(corpus: Path | None) -> list[Task]:
    """With the entities given, and without."""
    tasks = [*load_suite("cg"), *load_suite("cg-text")]
    if corpus is None:
        return tasks
    arguments: dict[str, Any] = {"corpus": str(corpus.resolve())}
    if any(corpus.rglob("*.apf.xml")):  # The paper leaves out ACE's informal documents.
        arguments["corpus_options"] = {"informal": False}
    return [
        task.model_copy(update={"steps": 2**30, "env_arguments": task.env_arguments | arguments})
        for task in tasks
    ]


def tables(given: Task, from_text: Task) -> dict[str, list[Job]]:
    return {reward: row_of(given, f"paper-{reward}", 3) for reward in TABLE_3} | {
        "no gold entities": row_of(from_text, "paper-gail", 1),
        "no entity labels": row_of(given, "paper-gail", 1, "no-entity-labels", entity_labels=False),
    }


def departures(task: Task) -> dict[str, list[Job]]:
    """Each undoes one."""
    return {
        row: row_of(task, f"paper-{reward}", 1, row.replace(" ", "-"), epochs=SHORT, **settings)
        for row, (reward, settings) in DEPARTURES.items()
    }


def on_rare_types(job: Job, entry: Entry) -> dict[str, Any]:
    """The test scores on the quarter of the event types that are rarest in training."""
    corpus = job.task.corpus(job.seed)
    gold, found = corpus.windows("test"), entry.evidence.predictions
    counts = Counter(event.type for window in corpus.windows("train") for event in window.events)
    rare = sorted(counts, key=lambda name: (counts[name], name))[: -(-len(counts) // 4)]

    def kept(events: Any) -> tuple:
        return tuple(event for event in events if event.type in rare)

    rare_gold = [replace(w, events=kept(w.events), unreachable=kept(w.unreachable)) for w in gold]
    on_rare = score(rare_gold, {window: kept(events) for window, events in found.items()})
    figures = {f"rare {metric}": on_rare[metric]["f1"] for metric in ("TC", "AC")}
    return {"test": entry.scores | figures, "rare_events": on_rare["TC"]["gold"]}


def print_tables(results: dict[str, Any]) -> None:
    names = (*METRICS, "rare TC", "rare AC")
    print_row("row", "seeds", *names, "CPU minutes")
    for row in (row for row in results if row not in DEPARTURES):
        runs = results[row].values()
        figures = (spread((run["test"][name] for run in runs), 1) for name in names)
        print_row(row, len(runs), *figures, spread((run["cpu_seconds"] / 60 for run in runs), 1))
    print_row(f"on dev after {SHORT} epochs", "reward", "TC", "AC")
    for row in filter(results.__contains__, (*TABLE_3, *DEPARTURES)):
        curves = [run["curve"] for run in results[row].values()]
        figures = (spread((curve[name][SHORT - 1] for curve in curves), 1) for name in ("TC", "AC"))
        print_row(row, DEPARTURES.get(row, [row])[0], *figures)


def draw_figures(results: dict[str, Any], path: Path) -> None:
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    *curves, rewards = figure.subplots(1, 3)
    for axes, name in zip(curves, ("TC", "AC"), strict=True):
        for row in filter(results.__contains__, TABLE_3):
            points = list(zip(*(run["curve"][name] for run in results[row].values()), strict=True))
            epochs = range(1, len(points) + 1)
            axes.plot(epochs, [*map(statistics.fmean, points)], label=row)
            axes.fill_between(epochs, [*map(min, points)], [*map(max, points)], alpha=0.15)
        axes.set(xlabel="epoch", ylabel=f"{name} F1 on dev (mean and range)", title="Figure 6")
        axes.legend(frameon=False)
    margins = results.get("gail", {}).get("0", {}).get("margins", {})
    for (group, own), colour in zip(margins.items(), ("C3", "C7"), strict=False):
        for action, style in (("right", "-"), ("wrong", "--")):
            label = f"{group} ({own['count']}), {action} type"
            rewards.plot(
                range(1, len(own[action]) + 1), own[action], style, color=colour, label=label
            )
        rewards.legend(frameon=False, fontsize=8)
    rewards.set(
        xlabel="epoch", ylabel="GAIL reward on training triggers", title="Figure 7", ylim=(-1.05, 1)
    )
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--corpus", type=Path, help="a corpus with typed entities, in place of CG 2013"
    )
    parser.add_argument("rows", nargs="*", metavar="ROW")
    given = parser.parse_args()
    name = "events_paper" + (f"_{given.corpus.resolve().name}" if given.corpus else "")
    study, tasks, out = (
        Study(name),
        tasks_on(given.corpus),
        RUNS / name if given.corpus else ENTRIES,
    )
    rows, short = (
        {row: jobs for row, jobs in own.items() if row in (given.rows or own)}
        for own in (tables(*tasks), departures(tasks[0]))
    )
    watched = rows["gail"][0] if "gail" in rows else None
    if watched and "0" not in study.results().get(
        "gail", {}
    ):  # Figure 7 needs each epoch's weights.
        train_built_in(watched, out, partial(keep_epoch, watched.run_folder(out)))

    def more(job: Job, entry: Entry) -> dict[str, Any]:
        margins = {"margins": reward_margins(job.run_folder(out))} if job == watched else {}
        return on_rare_types(job, entry) | margins

    study.run(rows, out, more)
    study.run(short, RUNS / name)
    print_tables(study.results())
    draw_figures(study.results(), study.picture)
