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
from study import Study, predictions_on_test, print_row, spread

from loregym.corpora import Corpus, load_corpus, score

METRICS = ("TI", "TC", "AI", "AC")
TABLE_3 = ("gail", "env", "supervised")
# The reward, whether entities are given, and the settings.
ROWS: dict[str, tuple[str, bool, dict[str, Any]]] = {reward: (reward, True, {}) for reward in TABLE_3} | {
    "no gold entities": ("gail", False, {}),
    "no entity labels": ("gail", True, {"entity_labels": False}),
}
# Each undoes a departure. The learning rate is constant, so a short run compares with a long one's start.
SHORT = 2
DEPARTURES: dict[str, tuple[str, bool, dict[str, Any]]] = {
    "equation 18": ("env", True, {"epochs": SHORT, "choice_rule": "paper"}),
    "bounded equation 18": ("env", True, {"epochs": SHORT, "choice_rule": "bounded"}),
    "printed objective": ("gail", True, {"epochs": SHORT, "gail.objective": "paper"}),
    "no head start": ("gail", True, {"epochs": SHORT, "gail.head_start": 0}),
}


def scores(corpus: Corpus, folder: Path) -> dict[str, Any]:
    """The test scores, and those on the quarter of the event types that are rarest in training."""
    gold = corpus.windows("test")
    found = predictions_on_test(folder, gold)
    counts = Counter(event.type for window in corpus.windows("train") for event in window.events)
    rare = sorted(counts, key=lambda name: (counts[name], name))[: -(-len(counts) // 4)]

    def kept(events: Any) -> tuple:
        return tuple(event for event in events if event.type in rare)

    rare_gold = [replace(w, events=kept(w.events), unreachable=kept(w.unreachable)) for w in gold]
    on_rare = score(rare_gold, {window: kept(events) for window, events in found.items()})
    return score(gold, found) | {f"rare {metric}": on_rare[metric] for metric in ("TC", "AC")}


def print_tables(results: dict[str, Any]) -> None:
    names = (*METRICS, "rare TC", "rare AC")
    print_row("row", "seeds", *names, "minutes")
    for row in filter(results.__contains__, ROWS):
        runs = results[row].values()
        figures = (spread((run["test"][name]["f1"] for run in runs), 1) for name in names)
        print_row(row, len(runs), *figures, spread((run["seconds"] / 60 for run in runs), 1))
    print_row(f"on dev after {SHORT} epochs", "reward", "TC", "AC")
    for row in filter(results.__contains__, (*TABLE_3, *DEPARTURES)):
        curves = [run["curve"] for run in results[row].values()]
        figures = (spread((curve[name][SHORT - 1] for curve in curves), 1) for name in ("TC", "AC"))
        print_row(row, (ROWS | DEPARTURES)[row][0], *figures)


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
            rewards.plot(range(1, len(own[action]) + 1), own[action], style, color=colour, label=label)
        rewards.legend(frameon=False, fontsize=8)
    rewards.set(xlabel="epoch", ylabel="GAIL reward on training triggers", title="Figure 7", ylim=(-1.05, 1))
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--corpus", default="cg2013", help="a corpus with typed entities")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row's name, or NAME:SEED for one run")
    given = parser.parse_args()
    # The paper leaves out ACE's informal documents.
    options = {"informal": False} if any(Path(given.corpus).rglob("*.apf.xml")) else None
    corpus = load_corpus(given.corpus, None, options)
    study = Study(
        "events_paper" + ("" if given.corpus == "cg2013" else f"_{Path(given.corpus).resolve().name}")
    )
    for name in given.rows or ROWS | DEPARTURES:
        row, _, only = name.partition(":")
        reward, gold_entities, settings = (ROWS | DEPARTURES)[row]
        arguments = {"corpus": given.corpus, "gold_entities": gold_entities}
        arguments |= {"corpus_options": options} if options else {}
        for seed in [int(only)] if only else range(3 if row in TABLE_3 else 1):
            choices = {"agent": "paper", "reward": reward, "env_arguments": arguments, "settings": settings}
            evaluations: dict[str, Any] = {"test": partial(scores, corpus)} if row in ROWS else {}
            if (row, seed) == ("gail", 0):
                choices["progress"] = partial(keep_epoch, study.folder(row, seed))
                evaluations["margins"] = reward_margins
            study.run(row, seed, "EventExtraction-v0", evaluations, **choices)
    print_tables(study.results())
    draw_figures(study.results(), study.path.with_suffix(".png"))
