"""Table 1 of the query paper: how well each method reads facts from the wiki.

    loregym wiki fetch
    OMP_NUM_THREADS=1 python experiments/query_table1.py

The models' replies are cached, so a second run takes seconds. The cue words of `rules` and
`focused` are tuned on every page of 2022, so their scores on the test half are not held out.
"""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from numpy.typing import NDArray

from loregym.evaluation.intervals import difference_intervals, ratio_intervals
from loregym.storage import data_dir, write_json
from loregym.wiki_cache import QUESTIONS, LiveOracle, Oracle
from loregym.wiki_cache.methods import TUNED_ON_EVERY_PAGE
from loregym.wiki_cache.model import QAModel
from loregym.wiki_cache.pages import PageStore, paper_store
from loregym.wiki_cache.reader import READER_MODEL
from loregym.wiki_cache.scoring import found_and_true_pairs, monsters_of, score
from loregym.wiki_cache.user_pages import read_pages

RESULTS = Path(__file__).with_name("results") / "query_table1.json"
PICTURE = Path(__file__).parents[1] / "docs" / "pictures" / "query_table1.png"
SMALLER_MODEL = "google/flan-t5-base"
# Each method's model and its precision. Those of `focused` are the packaged answers'.
MODELS = {
    "keyword": None,
    "paper": (SMALLER_MODEL, "bfloat16"),
    "reader": (READER_MODEL, "bfloat16"),
    "rules-stated": None,
    "rules": None,
    "focused": (SMALLER_MODEL, "float32"),
}
RIVAL = "rules-stated"  # the reader's like: it, too, reports only what a page states


def f1_parts(oracle: Oracle, pages: list[list[str]], question: str) -> NDArray[np.float64]:
    """Return what each page's monsters add to F1's numerator and denominator: (pages, 1, 2)."""
    parts = []
    for monsters in pages:
        found, true = found_and_true_pairs(oracle, monsters, question)
        parts.append([[2 * len(found & true), len(found) + len(true)]])
    return np.array(parts, dtype=np.float64)


def table(models: dict[str, QAModel | None], store: PageStore, monsters: list[str]) -> dict:
    """Return the scores by method and question, with 95% intervals from drawing pages again."""
    by_text: dict[str, list[str]] = {}
    for monster in monsters:
        by_text.setdefault(store.pages[monster].text, []).append(monster)
    pages = list(by_text.values())
    rows: dict[str, dict] = {}
    parts = {}
    for method, model in models.items():
        oracle = LiveOracle(method, model, store)
        rows[method] = {}
        for question in QUESTIONS:
            scores = asdict(score(oracle, monsters, question))
            parts[method, question] = f1_parts(oracle, pages, question)
            [interval] = ratio_intervals(parts[method, question][None])
            rows[method][question] = scores | {"f1_interval": interval}
    gains = {
        question: difference_intervals(parts[RIVAL, question], parts["reader", question])[0]
        for question in QUESTIONS
    }
    return {"pages": len(pages), "methods": rows, f"reader minus {RIVAL}": gains}


def plot(rows: dict[str, dict], path: Path) -> None:
    """Save a bar chart of each method's F1 and its interval."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    width = 1 / (len(rows) + 1)
    for index, (method, row) in enumerate(rows.items()):
        heights = np.array([row[question]["f1"] for question in QUESTIONS])
        intervals = np.array([row[question]["f1_interval"] for question in QUESTIONS])
        positions = np.arange(len(QUESTIONS)) + (index - (len(rows) - 1) / 2) * width
        bars = axes.bar(
            positions,
            heights,
            width=0.95 * width,
            yerr=abs(intervals.T - heights),
            label=method,
            hatch="//" if method in TUNED_ON_EVERY_PAGE else None,
            edgecolor="white",
        )
        axes.bar_label(bars, fmt="%.2f", fontsize=8)
    axes.set_xticks(range(len(QUESTIONS)), ["own resistances", "conferred resistances", "attacks"])
    axes.set(ylabel="micro F1", ylim=(0, 1.05), title="Test half (hatched: tuned on every page)")
    axes.legend(ncols=len(rows), frameon=False, loc="upper center", fontsize=9)
    figure.savefig(path, dpi=100)


def main(out: Path = RESULTS, picture: Path = PICTURE) -> None:
    """Score the methods, and write the results and their chart."""
    models = {method: QAModel(*model) if model else None for method, model in MODELS.items()}
    results = {
        "format": 2,
        "models": {method: model.identity for method, model in models.items() if model},
        "tuned on every page": TUNED_ON_EVERY_PAGE,
        "test": table(models, paper_store(), monsters_of("test")),
    }
    sample_path = data_dir() / "wiki" / "pages-2026-sample.json"
    if sample_path.exists():
        sample = read_pages(sample_path)
        results["2026 sample"] = table(models, sample, list(sample.pages))
    write_json(out, results)
    plot(results["test"]["methods"], picture)
    print(f"wrote {out} and {picture}")


if __name__ == "__main__":
    typer.run(main)
