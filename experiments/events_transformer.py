"""The transformer agent at its defaults, on PHEE's five splits and on Genia 2013.

loregym corpus get phee && loregym corpus get genia2013
python experiments/events_transformer.py [ROW ...]
"""

import sys
from collections import Counter
from typing import Any

from study import Study, print_row, row_of, spread

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import Job
from loregym.corpora import Argument, score
from loregym.corpora.scoring import METRICS

ROWS = {
    "phee": row_of("phee", "transformer-gail", 5),  # a seed for each split
    "phee 1": row_of("phee-1", "transformer-gail", 3),
    "phee 1 supervised": row_of("phee-1", "transformer-supervised", 3),
    "phee 1 gold triggers": row_of("phee-1-arguments", "transformer-gail", 1),
    "genia 1": row_of("genia-1", "transformer-gail", 1),
}
ONE_ROLE = "AC, one role a span"


def one_role(job: Job, entry: Entry) -> dict[str, Any]:
    """AC when a span keeps only the one of its roles that is commonest in training."""
    corpus = job.task.corpus(job.seed)
    counts = Counter(
        a.role for window in corpus.windows("train") for e in window.events for a in e.arguments
    )

    def limited(arguments: tuple[Argument, ...]) -> tuple[Argument, ...]:
        return tuple({a.span: a for a in sorted(arguments, key=lambda a: counts[a.role])}.values())

    found = {
        window: [event._replace(arguments=limited(event.arguments)) for event in events]
        for window, events in entry.evidence.predictions.items()
    }
    return {"test": entry.scores | {ONE_ROLE: score(corpus.windows("test"), found)["AC"]["f1"]}}


if __name__ == "__main__":
    study = Study("events_transformer")
    study.run({row: ROWS[row] for row in sys.argv[1:] or ROWS}, more=one_role)
    results = study.results()
    print_row("run", *METRICS, ONE_ROLE, "CPU minutes")
    for row in filter(results.__contains__, ROWS):
        runs = results[row].values()
        figures = (spread((run["test"][name] for run in runs), 1) for name in (*METRICS, ONE_ROLE))
        print_row(row, *figures, spread((run["cpu_seconds"] / 60 for run in runs), 1))
