"""The transformer agent at its defaults, on PHEE's five splits and on Genia 2013.

loregym corpus get phee && loregym corpus get genia2013
OMP_NUM_THREADS=1 python experiments/events_transformer.py [ROW ...]
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from study import Study, predictions_on_test, print_row, spread

from loregym.corpora import Argument, load_corpus, score
from loregym.corpora.scoring import METRICS

EVENTS = "EventExtraction-v0"
SPLITS = {f"phee{n}": (EVENTS, f"phee:{n}", "gail") for n in range(1, 6)}
ROWS = SPLITS | {
    "phee1 supervised": (EVENTS, "phee:1", "supervised"),
    "phee1 gold triggers": ("ArgumentExtraction-v0", "phee:1", "gail"),
    "genia1": (EVENTS, "genia2013:1", "gail"),
}
ONE_ROLE = "AC, one role a span"


def scores(name: str, folder: Path) -> dict[str, Any]:
    """The six scores, and AC when a span keeps only the one of its roles that is commonest in training."""
    corpus = load_corpus(name)
    gold = corpus.windows("test")
    found = predictions_on_test(folder, gold)
    counts = Counter(a.role for window in corpus.windows("train") for e in window.events for a in e.arguments)

    def limited(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
        return tuple({a.span: a for a in sorted(arguments, key=lambda a: counts[a.role])}.values())

    one_role = {
        w: [e._replace(arguments=limited(e.arguments)) for e in events] for w, events in found.items()
    }
    return score(gold, found) | {ONE_ROLE: score(gold, one_role)["AC"]}


if __name__ == "__main__":
    study = Study("events_transformer")
    for row in sys.argv[1:] or ROWS:
        env, corpus, reward = ROWS[row]
        choices = {"agent": "transformer", "reward": reward, "env_arguments": {"corpus": corpus}}
        study.run(row, 0, env, {"test": partial(scores, corpus)}, **choices)

    results = {row: seeds["0"] for row, seeds in study.results().items()}
    groups = {row: [results[row]] for row in ROWS if row in results}
    groups["phee, all splits"] = [results[row] for row in SPLITS if row in results]
    print_row("run", *METRICS, ONE_ROLE, "CPU minutes")
    for row, runs in groups.items():
        figures = (spread((run["test"][name]["f1"] for run in runs), 1) for name in (*METRICS, ONE_ROLE))
        print_row(row, *figures, spread((run["cpu_seconds"] and run["cpu_seconds"] / 60 for run in runs), 1))
