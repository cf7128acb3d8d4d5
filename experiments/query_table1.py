"""Table 1 of the query paper: what each method reads from the wiki, against the game's table, and how fast.

    loregym wiki fetch
    OMP_NUM_THREADS=1 python experiments/query_table1.py

Replies are stored, so a second run computes only the timings again. The rules were revised after the
test half was first scored; the held-out figures of that scoring are in results/query_table1_first.json.
"""

import random
import tempfile
import time
import timeit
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
    return LiveOracle(method, model if method in WITH_MODEL else None, store)


def scores(
    oracle: Oracle, monsters: list[str], questions: list[str]
) -> dict[str, dict[str, float]]:
    return {question: asdict(score(oracle, monsters, question)) for question in questions}


def pages_per_second(name: str, store: PageStore, count: int) -> dict[str, float]:
    """By process CPU time, for all three questions on a seeded sample of test pages. Methods take turns."""
    model = QAModel(name, "float32")
    monsters = monsters_of("test")
    sample = random.Random(0).sample(sorted({store.texts[monster] for monster in monsters}), count)
    seconds = {"paper-cut": 0.0, "focused": 0.0}
    with tempfile.TemporaryDirectory() as empty:
        model.cache = ReplyCache(Path(empty))
        oracle_for("paper-cut", model, store).answer(
            monsters_of("dev")[:1], "confers"
        )  # Loads the weights.
        for start in range(0, count, PAGES_PER_TURN):
            turn = [
                name
                for name in monsters
                if store.texts[name] in sample[start : start + PAGES_PER_TURN]
            ]
            for method in seconds:
                oracle = oracle_for(method, model, store)
                before = time.process_time()
                for question in QUESTIONS:
                    oracle.answer(turn, question)
                seconds[method] += time.process_time() - before
    return {method: count / spent for method, spent in seconds.items()}


def cached_query_microseconds(oracle: Oracle) -> float:
    """The mean over every monster, asked one at a time."""
    monsters = monsters_of("test")
    oracle.answer(monsters, "resists")
    timer = timeit.Timer(
        lambda: [oracle.answer([name], "resists") for name in monsters], timer=time.process_time
    )
    return timer.timeit(200) / (200 * len(monsters)) * 1e6


def plot(results: dict, path: Path) -> None:
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    for index, method in enumerate(METHODS):
        heights = [results["test"][method][question]["f1"] for question in QUESTIONS]
        bars = axes.bar(
            [group + (index - 1.5) / 5 for group in range(3)], heights, width=0.19, label=method
        )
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
    store = paper_store()
    speed = pages_per_second(model, store, timed_pages)
    reader = QAModel(model, "float32")
    oracles = {method: oracle_for(method, reader, store) for method in METHODS}
    questions = list(QUESTIONS)
    results = {
        "format": 1,
        "model": reader.identity,
        "test": {
            method: scores(oracles[method], monsters_of("test"), questions) for method in METHODS
        },
        "dev": {
            method: scores(oracles[method], monsters_of("dev"), questions)
            for method in ("rules", "focused")
        },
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
    if (path := data_dir() / "wiki" / "pages-2026-sample.json").exists():
        sample = read_pages(path)
        results["2026 sample"] = {
            method: scores(oracle_for(method, reader, sample), list(sample.pages), ["resists"])
            for method in METHODS
        }
    write_json(out / "query_table1.json", results)
    plot(results, out / "query_table1.png")
    print(f"wrote query_table1.json and query_table1.png to {out}")


if __name__ == "__main__":
    typer.run(main)
