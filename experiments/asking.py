"""What questions add to a trained extractor on PHEE's first split: the asker beside its rivals.

python experiments/asking.py [curves] [model]
python experiments/asking.py entries 'runs/phee-{seed}'

Every rule is fitted on dev, and then played on test through the env. The first form trains a small
extractor of triggers for each seed. The second enters finished runs on the leaderboard.
"""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from matplotlib.figure import Figure
from study import RUNS, Study, print_row, row_of, spread

import loregym
from loregym.agents.asking.agent import dev_tuner
from loregym.agents.asking.policy import Asker
from loregym.agents.asking.readings import CachedExtractor
from loregym.agents.asking.rules import FixedRule, Rule
from loregym.corpora.annotations import Corpus
from loregym.corpora.loading import load_corpus
from loregym.evaluation.evaluator import Evaluator
from loregym.runs.folder import RunFolder
from loregym.storage import write_json

ENV = "EventExtractionQuery-v0"
SEEDS = 3
EXTRACTOR = {"size": "small", "name_weight": 0, "rare_examples": 0}
RULES = ("learned", "threshold", "random")
NOISES = (0.0, 0.1)
BUDGETS = (0.25, 0.5, 0.6, 1.0)  # A rule aims below its budget, so 0.5 lies between two of these.
PRICES = (0.1, 0.2, 0.5, 1.0)
MODEL = "google/flan-t5-small"
MODEL_WINDOWS = 150  # of dev and of test, since the model is slow


@cache
def corpus(windows: int | None = None) -> Corpus:
    """Return PHEE, perhaps with only the first windows of dev and test."""
    splits = load_corpus("phee:1").splits
    held_out = {split: splits[split][:windows] for split in ("dev", "test")}
    return Corpus("phee:1", {"train": splits["train"], **held_out})


def extractor_of(seed: int) -> CachedExtractor:
    """Load the extractor with this seed, and train it first if need be."""
    folder = RunFolder(RUNS / "asking" / f"phee-{seed}")
    options: dict[str, Any] = {"env_arguments": {"corpus": "phee:1"}, "settings": EXTRACTOR}
    loregym.train("EventDetection-v0", folder.path, seed=seed, resume=True, **options)
    return CachedExtractor(folder.config(), folder.best())


def on_test(extractor: CachedExtractor, rule: Rule, **arguments: Any) -> dict[str, float]:
    """Return a rule's TC and questions. Arguments change neither, so the episodes have none."""
    test = Evaluator(Asker(extractor, rule), ENV, "test", arguments | {"goal": "triggers"})
    scores = test.score(list(test.play()))
    return {"TC": scores["TC"]["f1"], "questions": scores["questions_per_sentence"]}


def curves(extractor: CachedExtractor, seed: int) -> Iterator[tuple[str, Any]]:
    """Yield each rule's points, for each budget and each price."""
    yield "never", [on_test(extractor, FixedRule(), corpus=corpus())]
    for noise in NOISES:
        arguments = {"corpus": corpus(), "noise": noise}
        tuner = dev_tuner(extractor, gym.make(ENV, **arguments).questionnaire)
        for name in RULES:
            rules = [tuner.for_budget(name, budget, seed) for budget in BUDGETS]
            yield f"{name}, noise {noise:g}", [on_test(extractor, x, **arguments) for x in rules]
        rule = tuner.for_price("learned", 0)
        points = [on_test(extractor, rule, price=price, **arguments) for price in PRICES]
        yield f"by price, noise {noise:g}", points


def with_model(extractor: CachedExtractor, seed: int) -> Iterator[tuple[str, Any]]:
    """Yield how the model answers on dev, and each rule's point with it as the oracle."""
    arguments = {"corpus": corpus(MODEL_WINDOWS), "oracle": MODEL}
    tuner = dev_tuner(extractor, gym.make(ENV, **arguments).questionnaire)
    learned = tuner.for_price("learned", 0)
    says_yes = np.mean([model.reliability[:, 0] for model in learned.models], 0)
    yield "model, share of yes", dict(zip(("false", "true"), says_yes.tolist(), strict=True))
    rules = {
        "never": FixedRule(),
        "threshold, budget 0.5": tuner.for_budget("threshold", 0.5, seed),
        "learned, price 0.2": learned,
    }
    for name, rule in rules.items():
        yield f"model, {name}", on_test(extractor, rule, **arguments)


def measure(study: Study, part: Any, last_row: str, seeds: int) -> None:
    """Store a part's rows for each seed that lacks its last one."""
    results = study.results()
    for seed in range(seeds):
        if str(seed) not in results.get(last_row, {}):
            for row, figures in part(extractor_of(seed), seed):
                results.setdefault(row, {})[str(seed)] = figures
            write_json(study.path, results)


def at_rate(results: dict, row: str, rate: float) -> np.ndarray:
    """Return each seed's TC at exactly this rate of questions, between its two nearest points."""
    scores = []
    for points in results[row].values():
        questions, f1 = zip(*sorted((x["questions"], x["TC"]) for x in points), strict=True)
        assert questions[0] <= rate <= questions[-1]
        scores.append(np.interp(rate, questions, f1))
    return np.array(scores)


def print_curves(results: dict) -> None:
    """Print each rule at 0.5 questions a sentence, and the learned one at each price."""
    never = np.array([points[0]["TC"] for points in results["never"].values()])
    print_row("never", spread(never, 1))
    print_row("rule", "TC", "gain", "lead of learned", "TC within 0.5", "its questions")
    for noise in NOISES:
        learned = at_rate(results, f"learned, noise {noise:g}", 0.5)
        for row in (f"{name}, noise {noise:g}" for name in RULES):
            f1 = at_rate(results, row, 0.5)
            within = [points[BUDGETS.index(0.5)] for points in results[row].values()]
            cells = [spread(values, 1) for values in (f1, f1 - never, learned - f1)]
            print_row(row, *cells, *_cells(within))
    print_row("learned", "price", "TC", "questions")
    for row in (f"by price, noise {noise:g}" for noise in NOISES):
        for index, price in enumerate(PRICES):
            print_row(row, price, *_cells([points[index] for points in results[row].values()]))


def _cells(points: list[dict[str, float]]) -> tuple[str, str]:
    return spread((x["TC"] for x in points), 1), spread(x["questions"] for x in points)


def draw_curves(results: dict, path: Path) -> None:
    """Save TC against questions, with a line for each rule and seed."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, noise in zip(figure.subplots(1, 2, sharey=True), NOISES, strict=True):
        for number, name in enumerate(RULES):
            for seed, points in results[f"{name}, noise {noise:g}"].items():
                line = [(x["questions"], x["TC"]) for x in (*results["never"][seed], *points)]
                label = name if seed == "0" else None
                axes.plot(*zip(*line, strict=True), ".-", color=f"C{number}", lw=1, label=label)
        axes.set(title=f"noise={noise:g}", xlabel="questions per sentence", ylabel="TC on test")
        axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def enter(runs: str) -> None:
    """Make the leaderboard's entries, which also find the arguments."""
    start = {"from": str(Path(runs).resolve())}
    rows = {
        rule: row_of("phee-1-query", "asker", SEEDS, rule, rule=rule, budget=0.5, **start)
        for rule in (*RULES, "never")
    }
    study = Study("asking_entries")
    study.run(rows)
    names = ("TC", "AC", "AC+", "questions_per_sentence")
    print_row("rule", *names, "CPU seconds")
    for row, seeds in study.results().items():
        cells = [spread(run["test"][name] for run in seeds.values()) for name in names]
        print_row(row, *cells, spread((run["cpu_seconds"] for run in seeds.values()), 0))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["curves", "model"]
    study = Study("asking")
    if "curves" in parts:
        measure(study, curves, f"by price, noise {NOISES[-1]:g}", SEEDS)
        print_curves(study.results())
        draw_curves(study.results(), study.picture)
    if "entries" in parts:
        enter(parts[-1])
    if "model" in parts:
        measure(study, with_model, "model, learned, price 0.2", seeds=1)
        for row, seeds in study.results().items():
            if row.startswith("model"):
                print_row(row, seeds["0"])
