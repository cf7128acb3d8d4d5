"""Simulated annotation: does `loregym suggest` reach a score with less reading than random choice?

The gold labels of a corpus's training split stand in for the annotator, and the cost is the share
of that split's tokens that were read. Each seed starts from a random 5% of its documents. In each
round, texts are added up to the next share, and a new trigger detector of `--size small` is trained
on all that is labelled. It keeps its last epoch, since labels for dev would be a further cost, and
is scored on test.

    python experiments/annotation.py [CORPUS] [UNIT]
"""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from study import RESULTS, Study, plot_mean_and_range, print_row, spread

from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.network import texts_of
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.extractors.transformer import TransformerNetwork
from loregym.corpora import Schema, Window, load_corpus
from loregym.corpora.annotations import documents
from loregym.corpora.near_duplicates import KnownText
from loregym.corpora.splits import without_copies
from loregym.envs.events.process import DecisionProcess
from loregym.evaluation.intervals import bootstrap
from loregym.evaluation.parts import f1_parts, window_scores
from loregym.inference.selection import candidate, choose
from loregym.storage import write_json
from loregym.training.configuration import Request, new_config

CORPORA = ("cg2013", "casie")
UNITS = ("sentence", "document")
METHODS = ("suggest", "random")
SEEDS = 3
SHARES = (5, 10, 25, 50)  # in percent; the first is the start that all methods share
# Each is a share for `suggest`, and the share of random choice that it is set against.
COMPARISONS = ((10, 10), (25, 25), (25, 50), (50, 50))
# The stored cells were trained without the aids for rare labels, and all cells must compare.
SETTINGS = {"size": "small", "name_weight": 0, "rare_examples": 0}
STUDY = Study("annotation")


class Project:
    """A corpus to annotate. Its frozen encoder layers run once for all models."""

    def __init__(self, name: str, scored_on: str = "test") -> None:
        self.name = name
        corpus = without_copies(load_corpus(name))
        self.pool = [window for window in corpus.windows("train") if window.tokens]
        self.numbers = {window.id: number for number, window in enumerate(self.pool)}
        self.held_out = corpus.windows(scored_on)
        self._encoder: Any = None

    def untrained(self, windows: Sequence[Window], settings: Any, seed: int) -> Extractor:
        """Build an extractor whose labels and vocabulary are those of these windows alone."""
        torch.manual_seed(seed)
        process = DecisionProcess(Schema.from_windows(windows), "triggers")
        extractor = Extractor.untrained(TransformerNetwork, process, settings, windows)
        network = extractor.network
        if self._encoder is None:
            network.precompute(texts_of(process, self.pool), to_train_on=True)
            network.precompute(texts_of(process, self.held_out), to_train_on=False)
            self._encoder = network.encoder
        self._encoder.load_state_dict(network.encoder.state_dict())
        network.encoder = self._encoder
        return extractor

    def config(self, reward: str | None = None) -> Any:
        """Return what `loregym train` would use on this corpus, given `SETTINGS`."""
        arguments = {"corpus": self.name}
        request = Request("EventDetection-v0", None, reward, 0, arguments, SETTINGS)
        return new_config(request)

    def trained(self, windows: Sequence[Window], seed: int, reward: str | None = None) -> Extractor:
        """Train a new extractor. It takes over the encoder, so the last one must be done with."""
        config = self.config(reward)
        extractor = self.untrained(windows, config.settings, seed)
        return finish(Trainer(extractor, config.settings, windows, config.reward), seed)

    def figures(self, extractor: Extractor) -> dict[str, Any]:
        """Return TC on the held-out split, and its parts by document for a paired interval."""
        rollouts = extractor.play(self.held_out)
        found = {each.episode.window.id: each.episode.found.events for each in rollouts}
        parts = f1_parts(self.held_out, window_scores(self.held_out, found)).by_score["TC"]
        above, below = parts.sum(0)
        return {"TC": round(above / below, 2), "parts": json.dumps(parts.astype(int).tolist())}

    def start(self, seed: int) -> list[Window]:
        """Return the documents that are labelled before any method chooses."""
        return self.grown([], self.at_random([], "document", seed), SHARES[0])

    def at_random(self, labelled: Sequence[Window], unit: str, seed: int) -> list[Sequence[Window]]:
        """Return the unlabelled texts in a random order."""
        texts = self._unlabelled(labelled, unit)
        order = np.random.default_rng([seed, len(labelled)]).permutation(len(texts))
        return [texts[index] for index in order]

    def as_suggested(
        self, labelled: Sequence[Window], unit: str, extractor: Extractor
    ) -> list[Sequence[Window]]:
        """Return the unlabelled texts in the order in which `suggest` would choose them."""
        texts = self._unlabelled(labelled, unit)
        rollouts = iter(extractor.play([window for text in texts for window in text]))
        candidates = [candidate(text, [next(rollouts) for _ in text]) for text in texts]
        known = KnownText()
        known.add_windows(labelled)
        return [each.item for each in choose(candidates, len(texts), known)]

    def grown(
        self, labelled: Sequence[Window], texts: Iterable[Sequence[Window]], share: int
    ) -> list[Window]:
        """Add texts in their order, until the next would pass this share of the tokens."""
        windows = list(labelled)
        tokens_left = tokens_in(self.pool) * share / 100 - tokens_in(labelled)
        for text in texts:
            tokens_left -= tokens_in(text)
            if tokens_left < 0:
                break
            windows += text
        return windows

    def _unlabelled(self, labelled: Sequence[Window], unit: str) -> list[Sequence[Window]]:
        taken = {window.id for window in labelled}
        windows = [window for window in self.pool if window.id not in taken]
        if unit == "sentence":
            return [[window] for window in windows]
        return [document.windows for document in documents(windows)]


def tokens_in(windows: Iterable[Window]) -> int:
    """Count the tokens of some windows."""
    return sum(len(window.tokens) for window in windows)


def finish(trainer: Trainer, seed: int) -> Extractor:
    """Train through the whole schedule."""
    for epoch in range(trainer.settings.epochs):
        trainer.train_to_checkpoint(1000 * seed + epoch, lambda: None)
    return trainer.policy


def store(study: Study, row: str, seed: int, figures: dict[str, Any]) -> None:
    """Add one cell to a study's results."""
    results = study.results()
    results.setdefault(row, {})[str(seed)] = figures
    write_json(study.path, results)
    print(f"{row}, seed {seed}: {figures['TC']}", flush=True)


def row_name(corpus: str, unit: str, method: str, share: int) -> str:
    """Name a row of the results."""
    return f"{corpus} start" if share == SHARES[0] else f"{corpus} {unit} {method} {share}"


def run_cell(project: Project, unit: str, method: str, share: int, seed: int) -> None:
    """Train and score one model, and keep what `suggest` would choose next with it."""
    labelled = _labelled(project, unit, method, share, seed)
    extractor = project.trained(labelled, seed)
    if method == "suggest" and share != SHARES[-1]:
        following = SHARES[SHARES.index(share) + 1]
        for next_unit in UNITS if share == SHARES[0] else [unit]:
            texts = project.as_suggested(labelled, next_unit, extractor)
            chosen = project.grown(labelled, texts, following)
            numbers = " ".join(str(project.numbers[window.id]) for window in chosen)
            write_json(_choice_file(project, next_unit, following, seed), numbers)
    figures = project.figures(extractor)
    figures["tokens"] = tokens_in(labelled)
    store(STUDY, row_name(project.name, unit, method, share), seed, figures)


def _labelled(project: Project, unit: str, method: str, share: int, seed: int) -> list[Window]:
    start = project.start(seed)
    if share == SHARES[0]:
        return start
    if method == "random":
        return project.grown(start, project.at_random(start, unit, seed), share)
    path = _choice_file(project, unit, share, seed)
    if not path.exists():
        run_cell(project, unit, method, SHARES[SHARES.index(share) - 1], seed)
    return [project.pool[int(number)] for number in json.loads(path.read_bytes()).split()]


def _choice_file(project: Project, unit: str, share: int, seed: int) -> Path:
    return RESULTS / "annotation_choices" / f"{project.name}-{unit}-{share}-{seed}.json"


def missing_cells(corpus: str, units: Sequence[str]) -> Iterator[tuple[str, str, int, int]]:
    """Yield each unit, method, share and seed that has no result, the early rounds first."""
    for share in SHARES:
        for unit in units:
            for method in METHODS:
                for seed in range(SEEDS):
                    done = STUDY.results().get(row_name(corpus, unit, method, share), {})
                    if str(seed) not in done:
                        yield unit, method, share, seed


def gain(first: dict[str, Any], second: dict[str, Any]) -> str:
    """Return the mean gain from one row to another, with a 95% interval.

    Each draw takes the same seeds and the same held-out documents from both rows.
    """
    seeds = sorted(first.keys() & second.keys())
    if len(seeds) < SEEDS:
        return ""
    # (rows, seeds, documents, 2)
    parts = np.array(
        [[json.loads(row[seed]["parts"]) for seed in seeds] for row in (first, second)]
    )

    def statistic(drawn_seeds: Any, drawn_documents: Any, axis: int = -1) -> Any:
        sums = parts[:, drawn_seeds[..., None], drawn_documents[..., None, :]].sum(-2)
        before, after = (sums[..., 0] / sums[..., 1]).mean(-1)
        return after - before

    samples = [np.arange(count) for count in parts.shape[1:3]]
    ((low, high),) = bootstrap(samples, statistic)
    return f"{statistic(*samples):+.1f} [{low:+.1f}, {high:+.1f}]"


def print_table(results: dict[str, Any]) -> None:
    """Print each comparison that has all its seeds."""
    print_row("corpus", "unit", "read", "`suggest`", "read", "random", "gain")
    for corpus in CORPORA:
        for unit in UNITS:
            for share, rival_share in COMPARISONS:
                ours = results.get(row_name(corpus, unit, "suggest", share), {})
                rival = results.get(row_name(corpus, unit, "random", rival_share), {})
                difference = gain(rival, ours)
                if difference:
                    cells = (f"{share}%", mean_tc(ours), f"{rival_share}%", mean_tc(rival))
                    print_row(corpus, unit, *cells, difference)


def mean_tc(row: dict[str, Any]) -> str:
    """Return a row's TC over its seeds, as a table's cell."""
    return spread((cell["TC"] for cell in row.values()), 1)


def draw_curves(results: dict[str, Any]) -> None:
    """Save TC against the share read, with a panel for each corpus and unit that has results."""
    panels: dict[tuple[str, str], dict[str, dict[int, list[float]]]] = {}
    for corpus in CORPORA:
        for unit in UNITS:
            for method in METHODS:
                rows = {n: results.get(row_name(corpus, unit, method, n), {}) for n in SHARES}
                curve = {
                    share: [cell["TC"] for cell in row.values()]
                    for share, row in rows.items()
                    if len(row) == SEEDS
                }
                if len(curve) > 1:
                    panels.setdefault((corpus, unit), {})[method] = curve
    if not panels:
        return
    figure = Figure(figsize=(3.6 * len(panels), 3.2), layout="constrained")
    for number, ((corpus, unit), curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number)
        for method, curve in curves.items():
            plot_mean_and_range(axes, list(curve), np.transpose(list(curve.values())), method)
        axes.set(title=f"{corpus}, by {unit}", xlabel="% of the tokens read", ylabel="test TC")
        axes.legend()
    figure.savefig(STUDY.picture, dpi=110)


if __name__ == "__main__":
    unknown = set(sys.argv[1:]) - {*CORPORA, *UNITS}
    if unknown:
        sys.exit(f"unknown {min(unknown)!r}; choose from {', '.join(CORPORA + UNITS)}")
    chosen_units = [unit for unit in UNITS if unit in sys.argv] or UNITS
    for name in [corpus for corpus in CORPORA if corpus in sys.argv] or CORPORA:
        simulated = Project(name)
        for cell in missing_cells(name, chosen_units):
            run_cell(simulated, *cell)
    print_table(STUDY.results())
    draw_curves(STUDY.results())
