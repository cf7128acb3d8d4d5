"""Tables 3 to 5 and Figures 6 and 7 of Zhang and Ji (2018), and where `--agent paper` departs.

loregym corpus get cg2013
OMP_NUM_THREADS=1 python experiments/events_paper.py [--corpus PATH_OF_ACE_2005] [ROW ...]
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from rare_types import SHARES, paired_difference, rarest_types, score_on_types
from reward_margins import keep_epoch, reward_margins
from study import ENTRIES, RUNS, Study, plot_mean_and_range, print_row, row_of, spread

from loregym.benchmark.entries import Entry, read_entry
from loregym.benchmark.jobs import Job
from loregym.benchmark.suites import Task, load_suite
from loregym.benchmark.worker import train_built_in

METRICS = ("TI", "TC", "AI", "AC")
RARE_METRICS = ("rare TC", "rare AC", "rarest TC", "rarest AC")
TABLE_3 = ("gail", "env", "supervised")
# The reward and the settings of each row.
DEPARTURES: dict[str, tuple[str, dict[str, Any]]] = {
    "equation 18": ("env", {"choice_rule": "paper"}),
    "bounded": ("env", {"choice_rule": "bounded"}),
    "printed objective": ("gail", {"gail.objective": "paper"}),
    "no head start": ("gail", {"gail.head_start": 0}),
}
# The learning rate is constant, so a short run compares with a long one's start.
SHORT_EPOCHS = 2


def tasks_on(corpus: Path | None) -> list[Task]:
    """Return the task with the entities given, and the one without."""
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


def table_rows(with_entities: Task, from_text: Task) -> dict[str, list[Job]]:
    """Return the jobs of Tables 3 to 5, by row."""
    rows = {reward: row_of(with_entities, f"paper-{reward}", 3) for reward in TABLE_3}
    rows["no shortcut"] = row_of(
        with_entities, "paper-gail", 3, "no-shortcut", **{"gail.shortcut": False}
    )
    rows["no gold entities"] = row_of(from_text, "paper-gail", 1)
    rows["no entity labels"] = row_of(
        with_entities, "paper-gail", 1, "no-entity-labels", entity_labels=False
    )
    return rows


def departure_rows(task: Task) -> dict[str, list[Job]]:
    """Return short runs, each of which undoes one departure from the paper."""
    rows = {}
    for row, (reward, settings) in DEPARTURES.items():
        variant = row.replace(" ", "-")
        rows[row] = row_of(task, f"paper-{reward}", 1, variant, epochs=SHORT_EPOCHS, **settings)
    return rows


def on_rare_types(job: Job, entry: Entry) -> dict[str, Any]:
    """Add the test scores on the event types that are rare in training, and their event counts."""
    corpus = job.task.corpus(job.seed)
    test = dict(entry.scores)
    events = {}
    for group in ("rare", "rarest"):
        types = rarest_types(corpus.windows("train"), SHARES[group])
        scores = score_on_types(corpus.windows("test"), entry, types)
        test |= {f"{group} {metric}": scores[metric]["f1"] for metric in ("TC", "AC")}
        events[f"{group}_events"] = scores["TC"]["gold"]
    return {"test": test, **events}


def print_differences(rows: dict[str, list[Job]], out: Path) -> None:
    """Print GAIL's lead over supervision on test, if both rows have all their entries."""
    paths = [[job.entry_path(out) for job in rows[row]] for row in ("gail", "supervised")]
    if not all(path.exists() for row in paths for path in row):
        return
    gail, supervised = ([read_entry(path) for path in row] for row in paths)
    corpus = rows["gail"][0].task.corpus(0)
    print_row("GAIL less supervised, with a 95% interval", "TC", "AC")
    for group, share in SHARES.items():
        types = rarest_types(corpus.windows("train"), share)
        cells = []
        for metric in ("TC", "AC"):
            lead, low, high = paired_difference(
                corpus.windows("test"), gail, supervised, types, metric
            )
            cells.append(f"{lead:+.1f} ({low:+.1f} to {high:+.1f})")
        print_row(f"{group} types", *cells)


def print_tables(results: dict[str, Any]) -> None:
    """Print the test scores, and then the departures' early dev scores."""
    names = (*METRICS, *RARE_METRICS)
    print_row("row", "seeds", *names, "CPU minutes")
    for row in results:
        if row not in DEPARTURES:
            runs = results[row].values()
            cells = [spread((run["test"][name] for run in runs), 1) for name in names]
            minutes = spread((run["cpu_seconds"] / 60 for run in runs), 1)
            print_row(row, len(runs), *cells, minutes)

    print_row(f"on dev after {SHORT_EPOCHS} epochs", "reward", "TC", "AC")
    for row in (*TABLE_3, *DEPARTURES):
        if row in results:
            reward = DEPARTURES[row][0] if row in DEPARTURES else row
            runs = results[row].values()
            cells = [
                spread((run["curve"][name][SHORT_EPOCHS - 1] for run in runs), 1)
                for name in ("TC", "AC")
            ]
            print_row(row, reward, *cells)


def draw_figures(results: dict[str, Any], path: Path) -> None:
    """Save Figure 6, for TC and for AC, beside Figure 7."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    *curve_axes, reward_axes = figure.subplots(1, 3)
    for axes, name in zip(curve_axes, ("TC", "AC"), strict=True):
        for row in TABLE_3:
            if row in results:
                curves = [run["curve"][name] for run in results[row].values()]
                plot_mean_and_range(axes, range(1, len(curves[0]) + 1), curves, row)
        axes.set(xlabel="epoch", ylabel=f"{name} F1 on dev (mean and range)", title="Figure 6")
        axes.legend(frameon=False)

    margins = results.get("gail", {}).get("0", {}).get("margins", {})
    for (group, rewards), colour in zip(margins.items(), ("C3", "C7"), strict=False):
        for action, style in (("right", "-"), ("wrong", "--")):
            label = f"{group} ({rewards['count']}), {action} type"
            epochs = range(1, len(rewards[action]) + 1)
            reward_axes.plot(epochs, rewards[action], style, color=colour, label=label)
        reward_axes.legend(frameon=False, fontsize=8)
    reward_axes.set(title="Figure 7", xlabel="epoch")
    reward_axes.set(ylabel="GAIL reward on training triggers", ylim=(-1.05, 1))
    figure.savefig(path, dpi=100)


def main(corpus: Path | None, wanted_rows: list[str]) -> None:
    """Run the rows that are wanted, or all, and report every row that has results."""
    name = f"events_paper_{corpus.resolve().name}" if corpus else "events_paper"
    out = RUNS / name if corpus else ENTRIES
    study = Study(name)
    with_entities, from_text = tasks_on(corpus)

    def wanted(rows: dict[str, list[Job]]) -> dict[str, list[Job]]:
        return {row: jobs for row, jobs in rows.items() if not wanted_rows or row in wanted_rows}

    all_rows = table_rows(with_entities, from_text)
    rows = wanted(all_rows)
    # Figure 7 needs the weights that one run had after each epoch.
    watched = rows["gail"][0] if "gail" in rows else None
    if watched and "0" not in study.results().get("gail", {}):
        train_built_in(watched, out, partial(keep_epoch, watched.run_folder(out)))

    def extra_figures(job: Job, entry: Entry) -> dict[str, Any]:
        figures = on_rare_types(job, entry)
        if job == watched:
            figures["margins"] = reward_margins(job.run_folder(out))
        return figures

    study.run(rows, out, extra_figures)
    study.run(wanted(departure_rows(with_entities)), RUNS / name)
    print_tables(study.results())
    print_differences(all_rows, out)
    draw_figures(study.results(), study.picture)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "--corpus", type=Path, help="a corpus with typed entities, in place of CG 2013"
    )
    parser.add_argument("rows", nargs="*", metavar="ROW")
    arguments = parser.parse_args()
    main(arguments.corpus, arguments.rows)
