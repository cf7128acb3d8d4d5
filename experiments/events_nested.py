"""Whole events on CG 2013 with its entities given, under the BioNLP shared task's score.

loregym corpus get cg2013
python experiments/events_nested.py [SIZE ...]
"""

import sys
import time

from study import RUNS, Study, print_row

import loregym
from loregym.corpora import bionlp_score, load_corpus

NESTED = {"nested": True}
ARGUMENTS = {"corpus": "cg2013", "corpus_options": NESTED, "gold_entities": True}


def run(size: str) -> dict[str, float]:
    """Train with the defaults of this size, and score the .a2 files that the run writes on test."""
    folder = RUNS / "nested" / size
    start = time.process_time()
    loregym.train(
        "EventExtraction-v0",
        folder / "run",
        env_arguments=ARGUMENTS,
        settings={"size": size},
        resume=True,
    )
    cpu_seconds = time.process_time() - start
    loregym.evaluate(
        folder / "run",
        split="test",
        predictions=folder / "a2",
        predictions_format="bionlp",
        overwrite=True,
    )
    gold = load_corpus("cg2013", None, NESTED).windows("test")
    scores = bionlp_score.score_files(bionlp_score.prediction_files(gold, folder / "a2"))
    return scores["event"] | {"cpu_seconds": cpu_seconds}


if __name__ == "__main__":
    study = Study("events_nested")
    for size in sys.argv[1:] or ("small", "base"):
        if size not in study.results():
            study.keep(size, 0, run(size))
    print_row("size", "precision", "recall", "F1")
    for size, runs in study.results().items():
        print_row(size, *(f"{runs['0'][name]:.1f}" for name in ("precision", "recall", "f1")))
