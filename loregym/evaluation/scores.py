"""The one way to score a policy: the scorer on extraction, and the env's own return elsewhere."""

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from loregym.corpora.annotations import Window
from loregym.corpora.predictions import check_predictions, write_predictions
from loregym.envs.family import EpisodeResult
from loregym.errors import LoregymError
from loregym.evaluation import parts
from loregym.evaluation.ablations import worth_of_aids
from loregym.evaluation.breakdown import breakdown, mistake_totals, mistakes
from loregym.evaluation.ceiling import low_ceiling
from loregym.evaluation.checks import check_episodes_and_seed, check_outside_corpus, input_files
from loregym.evaluation.evaluator import Evaluator
from loregym.evaluation.mistakes_page import write_mistakes_page
from loregym.evaluation.policies import with_settings
from loregym.evaluation.reliability import Prediction, reliability
from loregym.outputs import check_distinct, check_file
from loregym.runs.calibration import Calibration
from loregym.storage import FilePath


def evaluate(
    policy: Any,
    env_id: str | None = None,
    *,
    split: str = "dev",
    episodes: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    intervals: bool = False,
    per_episode: bool = False,
    worth: bool | None = None,
    by_label: bool = False,
    errors: int = 0,
    calibration: bool = False,
    predictions: FilePath | None = None,
    predictions_format: str = "textee",
    html: FilePath | None = None,
    gif: FilePath | None = None,
    overwrite: bool = False,
    **env_arguments: Any,
) -> dict[str, Any]:
    """Score a policy on one split of an env.

    Args:
        policy: A run's folder; anything with SB3's `predict`; a function of `(observation)` or of
            `(observation, info)`; "random", "expert", "lm" or a scripted agent's name; or
            "module:factory", where `factory(env)` gives a policy.
        env_id: A registered id, or "module:Id" for one that your module registers. By default it
            is the run's, or "EventExtraction-v0".
        split: "train", "dev" or "test", or on extraction "all".
        episodes: How many episodes to play. On extraction, only the first so many windows.
        seed: Picks the episodes of an env that has no corpus, and a random agent's actions.
        settings: For "lm", such as `{"model": NAME}`, or for a "module:factory".
        intervals: Add `intervals`, with a 95% bootstrap interval for each F1, the return and each
            rate, and `resampled`, with what was drawn again for them.
        per_episode: Add `per_episode`, a list with each episode's own result.
        worth: On `MiniHack-BestiaryQuery-v0`, play again with each question masked, and add the
            return that is lost as `worth_KIND`. By default, yes but for a text policy.
        by_label: On extraction, add `types` and `roles`, with the scores of each.
        errors: On extraction, add this many mistakes in their context, with the
            `error_totals` by kind and the commonest `confusions`.
        calibration: For a run on extraction, add `calibration`: the error of its confidences, and
            the precision and recall at each minimum.
        predictions: On extraction, a file for what was extracted.
        predictions_format: "textee" for JSON Lines, or "bionlp" for a folder of .a2 files.
        html: On extraction, a file for a page that shows the gold beside what was extracted.
        gif: A file for a film of the first episode.
        overwrite: Whether those files may be replaced.
        **env_arguments: For the env, such as `corpus`.

    Returns:
        On extraction the six scores, and elsewhere the mean `return` and the env's rates.
        Where even the expert's F1 on extraction is low, `ceiling` has it, and why.
    """
    check_episodes_and_seed(episodes, seed)
    if errors < 0:
        raise LoregymError(f"errors is how many to list, so it cannot be {errors}")
    policy = with_settings(policy, settings)

    def evaluator_with(changes: Mapping[str, Any]) -> Evaluator:
        arguments = env_arguments | dict(changes)
        return Evaluator(
            policy, env_id, split, arguments, episodes=episodes, seed=seed, policy_seed=seed
        )

    evaluator = evaluator_with({})
    annotates = evaluator.family.evidence == "predictions"
    if not annotates and (predictions or by_label or errors or html):
        raise LoregymError(
            f"{evaluator.env_id} is not an extraction task, so it has no predictions, labels or "
            "errors"
        )
    if calibration:
        _check_has_confidences(evaluator)
    inputs = input_files(policy, evaluator.corpus)
    outputs = [Path(path) for path in (predictions, html, gif) if path]
    check_distinct(*outputs)
    if predictions:
        check_predictions(Path(predictions), predictions_format, overwrite=overwrite, inputs=inputs)
    elif predictions_format != "textee":
        raise LoregymError(f"the format {predictions_format!r} needs a place for --predictions")
    for path in filter(None, (html, gif)):
        check_file(Path(path), overwrite=overwrite, inputs=inputs)
    for path in outputs:
        check_outside_corpus(path, evaluator.corpus)

    played = list(evaluator.play())
    scores = evaluator.score(played)
    if worth is None:  # Each call of a language model may cost money.
        worth = "text_play" not in evaluator.facts
    worths = worth_of_aids(evaluator, played, evaluator_with) if worth else {}
    scores |= {name: float(losses[:, 0].mean()) for name, losses in worths.items()}
    if intervals or per_episode:
        results, score_parts = _take_apart(evaluator, played, scores)
        if intervals:
            score_parts.by_score.update(worths)
            scores |= parts.describe_intervals(score_parts)
        if per_episode:
            scores["per_episode"] = results
    scores |= evaluator.facts
    if annotates:
        annotations = evaluator.annotations(played)
        gold, predicted = annotations
        scores |= low_ceiling(evaluator.family, evaluator.env, gold)
        events = {window.id: window.events for window in predicted}
        if predictions:
            write_predictions(Path(predictions), predictions_format, predicted)
        if by_label:
            scores |= breakdown(gold, events)
        if errors:
            first_mistakes = islice(mistakes(gold, events), errors)
            scores["errors"] = [mistake._asdict() for mistake in first_mistakes]
            scores |= mistake_totals(gold, events)
        if calibration:
            scores["calibration"] = _reliability(evaluator, gold)
        if html:
            write_mistakes_page(Path(html), annotations, scores)
    if gif:
        evaluator.film(Path(gif))
    return scores


def dev_score(
    policy: Any, env_id: str, env_arguments: Mapping[str, Any], episodes: int | None = None
) -> tuple[dict[str, float], float]:
    """The figures for a point of a learning curve, and the one number that picks a checkpoint."""
    arguments = dict(env_arguments)
    split = arguments.pop("split", "dev")
    evaluator = Evaluator(policy, env_id, split, arguments, episodes=episodes, scores_only=True)
    scores = evaluator.score(list(evaluator.play()))
    return evaluator.family.headline(evaluator.env, scores)


def _take_apart(
    evaluator: Evaluator, played: Sequence[EpisodeResult], scores: Mapping[str, Any]
) -> tuple[list[dict[str, Any]], parts.Parts]:
    """Each episode's result, and the parts of which the scores are made."""
    if evaluator.family.evidence != "predictions":
        score_parts = parts.episode_parts(evaluator.family, played, scores)
        return parts.describe_episodes(played), score_parts
    gold, predicted = evaluator.annotations(played)
    each = parts.window_scores(gold, {window.id: window.events for window in predicted})
    return parts.describe_windows(gold, each, played), parts.f1_parts(gold, each)


def _reliability(evaluator: Evaluator, gold: Sequence[Window]) -> dict[str, Any]:
    """An env's episodes carry no confidences, so the run plays the windows as `extract` does."""
    assert evaluator.trained is not None
    rollouts = evaluator.trained.text_player().play(gold)
    calibration = evaluator.trained.folder.calibration() or Calibration()
    return reliability([Prediction.of(rollout) for rollout in rollouts], calibration)


def _check_has_confidences(evaluator: Evaluator) -> None:
    if evaluator.trained is None or evaluator.trained.config.goal == "arguments":
        raise LoregymError(
            "only a run of EventExtraction-v0 or EventDetection-v0 has confidences whose "
            "calibration can be measured; name the folder of one"
        )
