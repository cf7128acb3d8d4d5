"""`train --from` beside a fresh run, after CG's training documents have grown by a quarter.

loregym corpus get cg2013
python experiments/starting.py [SIZE ...] [--seeds N]
"""

import argparse
import random
import time
from pathlib import Path
from typing import Any

from study import RUNS, Study, print_row, spread

import loregym
from loregym.corpora import load_corpus, write_textee

WAYS = ("before", "from", "fresh")


def write_corpus(folder: Path, share: float, seed: int) -> str:
    """Write CG with this share of its training documents."""
    splits = dict(load_corpus("cg2013").splits)
    documents = sorted({window.doc_id for window in splits["train"]})
    kept = set(random.Random(seed).sample(documents, round(share * len(documents))))
    splits["train"] = tuple(window for window in splits["train"] if window.doc_id in kept)
    if not folder.exists():
        folder.mkdir(parents=True)
        for split, windows in splits.items():
            write_textee(folder / f"{split}.jsonl", windows)
    return str(folder)


def run(way: str, size: str, seed: int) -> dict[str, Any]:
    """Train one run. Its time is all of `train`'s, with encoding and calibration."""
    folder = RUNS / "starting" / f"{size}-{seed}"
    share = 0.8 if way == "before" else 1.0
    corpus = write_corpus(folder / f"corpus-{share}", share, seed)
    start = time.process_time()
    loregym.train(
        "EventExtraction-v0",
        folder / way,
        seed=seed,
        env_arguments={"corpus": corpus, "gold_entities": True},
        settings={"size": size},
        start_from=folder / "before" if way == "from" else None,
    )
    cpu_seconds = time.process_time() - start
    scores = loregym.evaluate(folder / way, split="test")
    return {"TC": scores["TC"]["f1"], "AC": scores["AC"]["f1"], "cpu_seconds": cpu_seconds}


def main() -> None:
    """Run what the stored results lack, and print them."""
    parser = argparse.ArgumentParser()
    parser.add_argument("sizes", nargs="*", default=["small", "base"])
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    study = Study("starting")
    for size in options.sizes:
        for seed in range(options.seeds):
            for way in WAYS:
                if str(seed) not in study.results().get(f"{size} {way}", {}):
                    study.keep(f"{size} {way}", seed, run(way, size, seed))

    print_row("run", "seeds", "TC", "AC", "CPU seconds")
    for row, runs in study.results().items():
        names = ("TC", "AC", "cpu_seconds")
        print_row(row, len(runs), *(spread((x[name] for x in runs.values()), 1) for name in names))


if __name__ == "__main__":
    main()
