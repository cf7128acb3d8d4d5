"""The score of a task's test episodes, for a job and for the leaderboard's check of its entry."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.benchmark.entries import Scores
from loregym.benchmark.suites import TaskSpec
from loregym.corpora.annotations import Corpus, Event, Window, digest
from loregym.corpora.scoring import METRICS, rates
from loregym.envs.events.family import QUESTION_RATE
from loregym.envs.family import EpisodeResult
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Evaluator
from loregym.evaluation.parts import f1_parts, window_scores


class Outcome(NamedTuple):
    """The scores, and what each episode or document adds to the one that is ranked."""

    scores: Scores
    parts: NDArray[np.float64]  # (units, 2); the task's score is the ratio of the columns' sums


def of_predictions(
    task: TaskSpec, gold: Sequence[Window], found: Mapping[str, Sequence[Event]]
) -> Outcome:
    """Score the events that were found in each test window."""
    missing = [window.id for window in gold if window.id not in found]
    if missing:
        raise LoregymError(
            f"it lacks {len(missing):,} of the {len(gold):,} test windows, "
            f"the first being {missing[0]!r}"
        )
    each = window_scores(gold, found)
    scores: Scores = {}
    for metric in METRICS:
        names = ("predicted", "gold", "matched")
        counts = [sum(int(window[metric][name]) for window in each) for name in names]
        scores[metric] = rates(*counts)["f1"]
    return Outcome(scores, f1_parts(gold, each).by_score[task.score])


def in_order(played: Sequence[EpisodeResult], gold: Sequence[Window]) -> list[EpisodeResult]:
    """Return each window's episode. Envs that play side by side end them in another order."""
    by_window = {episode.info["window_id"]: episode for episode in played}
    return [by_window[window.id] for window in gold]


def question_rate(evaluator: Evaluator, played: Sequence[EpisodeResult]) -> float:
    """Return the questions for each sentence in the episodes of the first windows."""
    return evaluator.score(played)[QUESTION_RATE]


def with_questions(outcome: Outcome, rate: float) -> Outcome:
    """Add the questions for each sentence to an outcome's scores."""
    return outcome._replace(scores=outcome.scores | {QUESTION_RATE: rate})


def of_episodes(task: TaskSpec, evaluator: Evaluator, played: list[EpisodeResult]) -> Outcome:
    """Score the episodes that were played."""
    parts = [evaluator.family.score_parts(task.score, episode) for episode in played]
    scores = {name: value for name, value in evaluator.score(played).items() if name != "episodes"}
    return Outcome(scores, np.array(parts, float))


def data_hashes(corpus: Corpus) -> dict[str, str]:
    """Return a hash of each split of a corpus."""
    return {split: digest(windows) for split, windows in corpus.splits.items()}
