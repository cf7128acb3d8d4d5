"""The one way to score a policy: the scorer on extraction, and the env's own return elsewhere."""

import os
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

from loregym.corpora.breakdown import breakdown, mistakes
from loregym.corpora.conversion import corpus_paths
from loregym.corpora.loading import EMBEDDED, is_named
from loregym.corpora.scoring import score
from loregym.corpora.textee import write_textee
from loregym.envs.making import env_spec, is_extraction
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Trial, pooled
from loregym.outputs import check_distinct, check_file
from loregym.storage import FilePath


def evaluate(
    policy: Any,
    env_id: str | None = None,
    *,
    split: str = "dev",
    episodes: int | None = None,
    seed: int = 0,
    by_label: bool = False,
    errors: int = 0,
    predictions: FilePath | None = None,
    gif: FilePath | None = None,
    overwrite: bool = False,
    **env_arguments: Any,
) -> dict[str, Any]:
    """Score a policy on one split.

    `policy` is a run's folder; anything with SB3's `predict`; a function of `(observation)` or of
    `(observation, info)`; "random", "expert" or a scripted baseline's name; or "module:factory", where
    `factory(env)` gives a policy.

    On extraction it plays each window once, or the first `episodes` of them, and returns the six scores.
    `by_label` adds `types` and `roles`, the scores of each; `errors` adds that many mistakes in context;
    `predictions` names a file for what was extracted. On other envs it returns the mean `return` and the
    env's rates. `gif` names a file for a film of the first episode. No file is replaced without `overwrite`.
    """
    if (episodes is not None and episodes < 1) or seed < 0:
        raise LoregymError(
            f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}"
        )
    if errors < 0:
        raise LoregymError(f"errors is how many to list, so it cannot be {errors}")
    trial = Trial(policy, env_id, split, episodes, seed, seed, env_arguments)
    outputs = [Path(path) for path in (predictions, gif) if path]
    check_distinct(*outputs)
    for path in outputs:
        _check_output(path, trial.corpus, overwrite)

    if is_extraction(trial.env_id):
        windows, found = trial.extract()
        if predictions:
            write_textee(Path(predictions), found)
        events = {window.id: window.events for window in found}
        result: dict[str, Any] = dict(score(windows, events))
        if by_label:
            result |= breakdown(windows, events)
        if errors:
            result["errors"] = [
                mistake._asdict() for mistake in islice(mistakes(windows, events), errors)
            ]
    elif predictions or by_label or errors:
        raise LoregymError(
            f"{trial.env_id} is not an extraction task, so it has no predictions, labels or errors"
        )
    else:
        result = pooled(list(trial.play())) | trial.facts
    if gif:
        trial.film(Path(gif))
    return result


def _check_output(path: Path, corpus: Any, overwrite: bool) -> None:
    source = os.fspath(corpus) if isinstance(corpus, str | os.PathLike) else EMBEDDED
    check_file(path, overwrite=overwrite, inputs=corpus_paths(source))
    if not is_named(source) and path.resolve().is_relative_to(Path(source).expanduser().resolve()):
        raise LoregymError(
            f"{path} would be read as part of the corpus {source}; write it somewhere else"
        )


def headline(env_id: str, result: dict[str, Any]) -> tuple[dict[str, float], float]:
    """A result's figures for a learning curve, and the one number that picks a checkpoint."""
    if not is_extraction(env_id):
        return {name: value for name, value in result.items() if isinstance(value, float)}, result[
            "return"
        ]
    metrics = {"events": ("TC", "AC"), "triggers": ("TC",), "arguments": ("AC",)}[
        env_spec(env_id).kwargs["goal"]
    ]
    figures = {metric: result[metric]["f1"] for metric in metrics}
    return figures, fmean(figures.values())
