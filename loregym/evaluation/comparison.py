"""Two policies on the same documents: how far their scores differ, and whether that is chance."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from loregym.corpora.annotations import Window
from loregym.corpora.scoring import METRICS, keys
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Evaluator
from loregym.evaluation.intervals import difference_intervals, paired_p_value
from loregym.evaluation.parts import Parts, f1_parts, window_scores


class _Result(NamedTuple):
    """What one policy did on a split."""

    gold: Sequence[Window]
    scores: Mapping[str, Any]
    parts: Parts


def compare(
    first: Any, second: Any, env_id: str | None = None, *, split: str = "dev", **env_arguments: Any
) -> dict[str, Any]:
    """Score two policies on one split of a corpus, and test each difference over its documents.

    Args:
        first: A run's folder, or anything else that `evaluate` takes.
        second: Another.
        env_id: An extraction env. By default each run plays its own.
        split: "train", "dev", "test" or "all".
        **env_arguments: For both envs, such as `corpus`.

    Returns:
        For each of the six scores, the F1 of the `first` and the `second`, the `difference`
        (second less first) with its 95% `interval`, and the `p_value` of a paired test.
    """
    evaluators = [Evaluator(policy, env_id, split, env_arguments) for policy in (first, second)]
    for evaluator in evaluators:
        if evaluator.family.evidence != "predictions":
            raise LoregymError(
                f"{evaluator.env_id} is not an extraction task, so it has no documents to pair"
            )
    before, after = map(_play, evaluators)
    if _answer_key(before.gold) != _answer_key(after.gold):
        names = [evaluator.corpus or "the env's own corpus" for evaluator in evaluators]
        raise LoregymError(
            f"the first was scored on {names[0]} and the second on {names[1]}, and their {split} "
            "windows or gold differ; give both the same --corpus and corpus_options"
        )
    count = len(before.parts.by_score["TC"])
    if count < 2:
        raise LoregymError(f"the {split} split has one window, and a paired test needs more")

    intervals = difference_intervals(_stacked(before.parts), _stacked(after.parts))
    compared: dict[str, Any] = {}
    for metric, interval in zip(METRICS, intervals, strict=True):
        compared[metric] = {
            "first": before.scores[metric]["f1"],
            "second": after.scores[metric]["f1"],
            "difference": after.scores[metric]["f1"] - before.scores[metric]["f1"],
            "interval": list(interval),
            "p_value": paired_p_value(before.parts.by_score[metric], after.parts.by_score[metric]),
        }
    compared["resampled"] = {"unit": before.parts.unit, "count": count}
    for evaluator in evaluators:
        compared |= evaluator.facts
    return compared


def _play(evaluator: Evaluator) -> _Result:
    played = list(evaluator.play())
    gold, predicted = evaluator.annotations(played)
    each = window_scores(gold, {window.id: window.events for window in predicted})
    return _Result(gold, evaluator.score(played), f1_parts(gold, each))


def _answer_key(gold: Sequence[Window]) -> list[Any]:
    """All that the scores take from the gold. Two results pair up only if they agree on it."""
    return [
        (window.doc_id, window.tokens, keys((*window.events, *window.unreachable)))
        for window in gold
    ]


def _stacked(parts: Parts) -> np.ndarray:
    return np.stack([parts.by_score[metric] for metric in METRICS], axis=1)  # (units, scores, 2)
