"""Table 1 of the query paper: how well and how fast each method reads facts from the wiki.

    loregym wiki fetch
    OMP_NUM_THREADS=1 python experiments/query_table1.py

Replies are cached, so a second run computes only the timings again. The rules were revised after
the test half was first scored; the held-out figures of that scoring are in
results/query_table1_first.json.
"""

import random
import tempfile
import time
import timeit
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import torch
import typer
from matplotlib.figure import Figure

from loregym.storage import data_dir, write_json
from loregym.wiki_cache import QUESTIONS, LiveOracle, Oracle, load_oracle
from loregym.wiki_cache.methods import WITH_MODEL
from loregym.wiki_cache.model import QAModel, ReplyCache
from loregym.wiki_cache.pages import PageStore, paper_store
from loregym.wiki_cache.scoring import monsters_of, score
from loregym.wiki_cache.user_pages import read_pages

METHODS = ("keyword", "paper-cut", "rules", "focused")
PAGES_PER_TURN = 4
RESULTS = Path(__file__).with_name("results")


def oracle_for(method: str, model: QAModel, store: PageStore) -> LiveOracle:
    """Return a fresh oracle, which gets the model only if its method uses one."""
    return LiveOracle(method, model if method in WITH_MODEL else None, store)


def scores(oracle: Oracle, monsters: list[str], questions: Iterable[str] = QUESTIONS) -> dict:
    """Return the oracle's scores against the game's table, by question."""
    return {question: asdict(score(oracle, monsters, question)) for question in questions}


def pages_per_second(model_name: str, store: PageStore, count: int) -> dict[str, float]:
    """Time all three questions on a seeded sample of test pages, in CPU seconds.

    The methods take turns, so that a change in the machine's load meets both.
    """
    model = QAModel(model_name, "float32")
    monsters = monsters_of("test")
    texts = store.texts
    test_pages = sorted({texts[monster] for monster in monsters})
    sample = random.Random(0).sample(test_pages, count)
    seconds = {"paper-cut": 0.0, "focused": 0.0}
    with tempfile.TemporaryDirectory() as empty:
        model.cache = ReplyCache(Path(empty))
        # This loads the weights, which is not timed.
        oracle_for("paper-cut", model, store).answer(monsters_of("dev")[:1], "confers")
        for start in range(0, count, PAGES_PER_TURN):
            pages = sample[start : start + PAGES_PER_TURN]
            turn = [monster for monster in monsters if texts[monster] in pages]
            for method in seconds:
                oracle = oracle_for(method, model, store)
                before = time.process_time()
                for question in QUESTIONS:
                    oracle.answer(turn, question)
                seconds[method] += time.process_time() - before
    return {method: count / spent for method, spent in seconds.items()}


def cached_query_microseconds(oracle: Oracle, rounds: int = 200) -> float:
    """Return the mean time of a query over the test monsters, asked one at a time."""
    monsters = monsters_of("test")
    oracle.answer(monsters, "resists")

    def ask_each() -> list:
        return [oracle.answer([monster], "resists") for monster in monsters]

    seconds = timeit.timeit(ask_each, timer=time.process_time, number=rounds)
    return seconds / (rounds * len(monsters)) * 1e6


def plot(results: dict, path: Path) -> None:
    """Save a bar chart of each method's F1 on the test half."""
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for index, method in enumerate(METHODS):
        heights = [results["test"][method][question]["f1"] for question in QUESTIONS]
        positions = [group + (index - 1.5) / 5 for group in range(3)]
        bars = axes.bar(positions, heights, width=0.19, label=method)
        axes.bar_label(bars, fmt="%.2f", fontsize=8)
    axes.set_xticks(range(3), ["own resistances", "conferred resistances", "attacks"])
    axes.set(
        ylabel="micro F1",
        ylim=(0, 1),
        title=f"Test half (rules revised on it), {results['model'].partition('@')[0]}",
    )
    axes.legend(ncols=len(METHODS), frameon=False, loc="upper center")
    figure.savefig(path, dpi=100)


def main(model: str = "google/flan-t5-base", timed_pages: int = 8, out: Path = RESULTS) -> None:
    """Score and time the methods, and write the results and their chart."""
    store = paper_store()
    speed = pages_per_second(model, store, timed_pages)
    reader = QAModel(model, "float32")
    oracles = {method: oracle_for(method, reader, store) for method in METHODS}
    test = monsters_of("test")
    dev = monsters_of("dev")
    results = {
        "format": 1,
        "model": reader.identity,
        "test": {method: scores(oracles[method], test) for method in METHODS},
        "dev": {method: scores(oracles[method], dev) for method in ("rules", "focused")},
        "speed": {
            "threads": torch.get_num_threads(),
            "pages": timed_pages,
            "pages_per_cpu_second": speed,
            "ratio": speed["focused"] / speed["paper-cut"],
            "cached_query_microseconds": {
                "packaged": cached_query_microseconds(load_oracle()),
                "live": cached_query_microseconds(oracles["focused"]),
            },
        },
    }
    sample_path = data_dir() / "wiki" / "pages-2026-sample.json"
    if sample_path.exists():
        sample = read_pages(sample_path)
        results["2026 sample"] = {
            method: scores(oracle_for(method, reader, sample), list(sample.pages), ["resists"])
            for method in METHODS
        }
    write_json(out / "query_table1.json", results)
    plot(results, out / "query_table1.png")
    print(f"wrote query_table1.json and query_table1.png to {out}")


if __name__ == "__main__":
    typer.run(main)
