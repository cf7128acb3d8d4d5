"""Does unlabelled text help a trigger detector that has labels for 10% of a corpus?

The labelled sentences are those of random choice in `annotation.py`, and the rest of the training
split has its labels removed. Each method trains a new model of `--size small` for about as many
updates, and is scored on dev.

- labels only: the default, without the unlabelled text.
- self-training: that model labels the rest, and a new one learns from both.
- GAIL: the agent plays both kinds of text, and is paid by a discriminator that learns only where
  there are labels.

    python experiments/unlabelled_text.py [CORPUS]
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from annotation import SEEDS, Project, finish, gain, mean_tc, store, tokens_in
from study import Study, print_row

from loregym.agents.extractors.batches import LabelledBatch
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.rollouts import Rollout
from loregym.corpora import Window
from loregym.evaluation.reliability import found_window

SHARE = 10
METHODS = ("self-training", "GAIL")
REPEATS = 4  # of the labelled text, which then is about a third of an epoch
STUDY = Study("unlabelled_text")


class PartlyLabelledTrainer(Trainer):
    """Under GAIL, its discriminator learns only from the first `labelled_count` windows."""

    labelled_count = 0

    def label(self, indices: Sequence[int], rollouts: Sequence[Rollout]) -> list[LabelledBatch]:
        """Mark the decisions on all later windows as teaching nothing."""
        has_labels = np.array(indices) < self.labelled_count
        return [
            (batch, labels._replace(teaching=labels.teaching & has_labels[batch.decisions.row]))
            for batch, labels in super().label(indices, rollouts)
        ]


def with_more_text(
    project: Project, labelled: list[Window], more: list[Window], reward: str, seed: int
) -> Extractor:
    """Train on both, in fewer and longer epochs than on the labelled text alone."""
    settings: Any = project.config(reward).settings
    windows = labelled * REPEATS + more
    ratio = max(settings.epoch_tokens, tokens_in(labelled)) / tokens_in(windows)
    head_start = max(1, round(settings.gail.head_start * ratio))
    changes = {
        "epochs": max(1, round(settings.epochs * ratio)),
        "max_epoch_tokens": None,
        "gail": settings.gail.model_copy(update={"head_start": head_start}),
    }
    settings = settings.model_copy(update=changes)
    extractor = project.untrained(labelled + more, settings, seed)
    trainer = PartlyLabelledTrainer(extractor, settings, windows, reward)
    trainer.labelled_count = len(labelled) * REPEATS if reward == "gail" else len(windows)
    return finish(trainer, seed)


def run_seed(project: Project, seed: int, methods: Sequence[str] = METHODS) -> None:
    """Train and store whichever of this seed's models has no result."""
    start = project.start(seed)
    labelled = project.grown(start, project.at_random(start, "sentence", seed), SHARE)
    taken = {window.id for window in labelled}
    rest = [
        Window(window.id, window.doc_id, window.tokens, sentence_starts=window.sentence_starts)
        for window in project.pool
        if window.id not in taken
    ]

    def is_missing(method: str) -> bool:
        done = STUDY.results().get(f"{project.name} {method}", {})
        return method in methods and str(seed) not in done

    def keep(method: str, extractor: Extractor) -> None:
        store(STUDY, f"{project.name} {method}", seed, project.figures(extractor))

    if is_missing("self-training"):
        teacher = project.trained(labelled, seed)
        keep("labels only", teacher)
        guessed = [found_window(rollout) for rollout in teacher.play(rest)]
        keep("self-training", with_more_text(project, labelled, guessed, "supervised", seed))
    if is_missing("GAIL"):
        keep("GAIL", with_more_text(project, labelled, rest, "gail", seed))


if __name__ == "__main__":
    corpus = sys.argv[1] if sys.argv[1:] else "cg2013"
    dev_project = Project(corpus, scored_on="dev")
    for each_seed in range(SEEDS):
        run_seed(dev_project, each_seed)
    results = STUDY.results()
    print_row("method", "dev TC", "gain")
    rival = results[f"{corpus} labels only"]
    print_row("labels only", mean_tc(rival), "")
    for name in METHODS:
        row = results[f"{corpus} {name}"]
        print_row(name, mean_tc(row), gain(rival, row))
