"""The one way to score a policy: the scorer on extraction, and the env's own return elsewhere."""

import os
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from loregym.benchmark import policies
from loregym.benchmark.playing import film, play
from loregym.corpora.breakdown import breakdown, mistakes
from loregym.corpora.conversion import check_target
from loregym.corpora.loading import EMBEDDED, is_named
from loregym.corpora.scoring import score
from loregym.corpora.textee import write_textee
from loregym.envs.making import env_spec, is_extraction, make_envs
from loregym.errors import LoregymError

FilePath = str | os.PathLike[str]
EXTRACTION_ENVS = 64
BANDIT = "CorpseBandit-v0"
# Envs without a corpus have splits of seeds. Training's seeds lie below both.
FIRST_SEEDS = {"train": 2**31, "dev": 2**32, "test": 2**33}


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
        raise LoregymError(f"episodes must be at least 1 and seed at least 0, not {episodes} and {seed}")
    if errors < 0:
        raise LoregymError(f"errors is how many to list, so it cannot be {errors}")
    stored = None
    if isinstance(policy, str | os.PathLike) and not policies.is_named(policy):
        from loregym.benchmark.stored import StoredAgent  # needs torch

        stored = StoredAgent(Path(policy))
        env_id, env_arguments = env_id or stored.config.env, stored.env_arguments(env_arguments)
        policy = stored.extractor()
    env_id = env_spec(env_id or "EventExtraction-v0").id
    for path in filter(None, (predictions, gif)):
        _check_output(Path(path), env_arguments.get("corpus"), overwrite)

    def bound(envs: Any) -> policies.Act:
        return policies.bind(stored.policy(envs) if stored and policy is None else policy, envs, seed)

    if is_extraction(env_id):
        if "max_episode_steps" in env_arguments:
            raise LoregymError("max_episode_steps would cut windows short, so they could not be scored")
        env_arguments |= {"split": split, "shuffle": False}
        if stored:
            env_arguments = stored.held_out(env_arguments)
        batched = stored or policies.takes_batches(policy)
        count, first_seed = min(episodes or EXTRACTION_ENVS, EXTRACTION_ENVS) if batched else 1, 0
        with closing(make_envs(env_id, count, **env_arguments)) as envs:
            task = envs.get_attr("task")[0]  # type: ignore[attr-defined]
            windows = task.windows[:episodes]
            if policies.is_extractor(policy):
                policy.check_task(task.batch.process)
                outcomes = [(r.episode.found.entities, r.episode.found.events) for r in policy.play(windows)]
            else:
                ends = {info["window_id"]: info for _, info in play(envs, bound(envs), len(windows), 0)}
                outcomes = [(ends[window.id]["entities"], ends[window.id]["events"]) for window in windows]
        found = [
            replace(w, entities=tuple(a), events=tuple(b))
            for w, (a, b) in zip(windows, outcomes, strict=True)
        ]
        if predictions:
            write_textee(Path(predictions), found)
        events = {window.id: window.events for window in found}
        result: dict[str, Any] = dict(score(windows, events))
        if by_label:
            result |= breakdown(windows, events)
        if errors:
            result["errors"] = [mistake._asdict() for mistake in islice(mistakes(windows, events), errors)]
    else:
        if predictions or by_label or errors:
            raise LoregymError(
                f"{env_id} is not an extraction task, so it has no predictions, labels or errors"
            )
        if split not in FIRST_SEEDS:
            raise LoregymError(f"unknown split {split!r} for {env_id}; choose from {', '.join(FIRST_SEEDS)}")
        if env_id == BANDIT:  # Its held-out monsters are for test alone, so dev draws the training ones.
            env_arguments["split"] = "test" if split == "test" else "train"
        count, first_seed = episodes or (2000 if env_id == BANDIT else 200), FIRST_SEEDS[split] + seed
        with closing(make_envs(env_id, 1, **env_arguments)) as envs:
            result = _pool(envs, list(play(envs, bound(envs), count, first_seed)))
    if gif:
        env_arguments["render_mode"] = "rgb_array"
        with closing(make_envs(env_id, 1, AutoresetMode.NEXT_STEP, **env_arguments)) as envs:
            film(envs, bound(envs), first_seed, Path(gif))
    return result


def _check_output(path: Path, corpus: Any, overwrite: bool) -> None:
    source = os.fspath(corpus) if isinstance(corpus, str | os.PathLike) else EMBEDDED
    check_target(path, source, overwrite)
    if not is_named(source) and path.resolve().is_relative_to(Path(source).expanduser().resolve()):
        raise LoregymError(f"{path} would be read as part of the corpus {source}; write it somewhere else")


def headline(env_id: str, result: dict[str, Any]) -> tuple[dict[str, float], float]:
    """A result's figures for a learning curve, and the one number that picks a checkpoint."""
    if not is_extraction(env_id):
        return {name: value for name, value in result.items() if isinstance(value, float)}, result["return"]
    metrics = {"events": ("TC", "AC"), "triggers": ("TC",), "arguments": ("AC",)}[
        env_spec(env_id).kwargs["goal"]
    ]
    figures = {metric: result[metric]["f1"] for metric in metrics}
    return figures, fmean(figures.values())


def _pool(envs: Any, played: list[tuple[float, dict[str, Any]]]) -> dict[str, Any]:
    result: dict[str, Any] = {"return": fmean(total for total, _ in played), "episodes": len(played)}
    for name in played[0][1].get("rates", ()):
        hits, total = np.sum([info["rates"][name] for _, info in played], 0).tolist()
        result[name] = hits / total if total else None
    for key, name in (("oracle", "oracle_provenance"), ("reveals", "reveals")):
        if envs.envs[0].has_wrapper_attr(name) and (value := envs.envs[0].get_wrapper_attr(name)):
            result[key] = value
    return result
