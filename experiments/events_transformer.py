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
from loregym.corpora import Event, score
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
    """Add AC when a span keeps only the one of its roles that is commonest in training."""
    corpus = job.task.corpus(job.seed)
    training_events = [event for window in corpus.windows("train") for event in window.events]
    counts = Counter(argument.role for event in training_events for argument in event.arguments)

    def with_one_role(event: Event) -> Event:
        commonest_last = sorted(event.arguments, key=lambda argument: counts[argument.role])
        by_span = {argument.span: argument for argument in commonest_last}
        return event._replace(arguments=tuple(by_span.values()))

    found = {
        window: [with_one_role(event) for event in events]
        for window, events in entry.evidence.predictions.items()
    }
    f1 = score(corpus.windows("test"), found)["AC"]["f1"]
    return {"test": entry.scores | {ONE_ROLE: f1}}


if __name__ == "__main__":
    study = Study("events_transformer")
    study.run({row: ROWS[row] for row in sys.argv[1:] or ROWS}, extra_figures=one_role)
    results = study.results()
    print_row("run", *METRICS, ONE_ROLE, "CPU minutes")
    for row in ROWS:
        if row not in results:
            continue
        runs = results[row].values()
        figures = (spread((run["test"][name] for run in runs), 1) for name in (*METRICS, ONE_ROLE))
        print_row(row, *figures, spread((run["cpu_seconds"] / 60 for run in runs), 1))
