"""The one way to score a policy: the scorer on extraction, and the env's own return elsewhere."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from loregym.benchmark import policies
from loregym.corpora.scoring import score
from loregym.corpora.textee import write_textee
from loregym.envs.making import env_spec, is_extraction, make_envs, split_info
from loregym.errors import LoregymError
from loregym.storage import atomic

FilePath = str | os.PathLike[str]
EXTRACTION_ENVS = 64
EPISODES = {"CorpseBandit-v0": 2000}  # elsewhere 200
# Envs without a corpus have splits of seeds. Training's seeds lie below both.
FIRST_SEEDS = {"train": 2**31, "dev": 2**32, "test": 2**33}


def evaluate(
    policy: Any,
    env_id: str | None = None,
    *,
    split: str = "dev",
    episodes: int | None = None,
    seed: int = 0,
    predictions: FilePath | None = None,
    gif: FilePath | None = None,
    **env_arguments: Any,
) -> dict[str, Any]:
    """Score a policy on one split.

    `policy` is a run's folder; anything with SB3's `predict`; a function of `(observation)` or of
    `(observation, info)`; "random", "expert" or a scripted baseline's name; or "module:factory", where
    `factory(env)` gives a policy.

    On extraction it plays each window once, or the first `episodes` of them, and returns the six scores;
    `predictions` names a file for what was extracted. On other envs it returns the mean `return` and the
    env's rates. `gif` names a file for a film of the first episode.
    """
    if episodes is not None and episodes < 1:
        raise LoregymError(f"episodes must be at least 1, not {episodes}")
    stored = None
    if isinstance(policy, str | os.PathLike) and not policies.is_named(policy):
        from loregym.benchmark.stored import StoredAgent  # needs torch

        stored = StoredAgent(Path(policy))
        env_id, env_arguments = env_id or stored.config.env, stored.env_arguments(env_arguments)
    env_id = env_id or "EventExtraction-v0"
    extraction = is_extraction(env_id)
    if predictions and not extraction:
        raise LoregymError(f"{env_id} is not an extraction task, so it has no predictions to write")
    count = 1
    if extraction:
        env_arguments |= {"split": split, "shuffle": False}
        if stored or policies.takes_batches(policy):
            count = min(episodes or EXTRACTION_ENVS, EXTRACTION_ENVS)
    elif split not in FIRST_SEEDS:
        raise LoregymError(f"unknown split {split!r} for {env_id}; choose from {', '.join(FIRST_SEEDS)}")
    elif env_spec(env_id).id == "CorpseBandit-v0":
        # Its held-out monsters are for test alone, so dev is fresh draws of the training ones.
        env_arguments["split"] = "test" if split == "test" else "train"
    if gif:
        env_arguments["render_mode"] = "rgb_array"

    with closing(make_envs(env_id, 1 if gif else count, **env_arguments)) as envs:
        act = policies.bind(stored.policy(envs) if stored else policy, envs, seed)
        frames: list[np.ndarray] | None = [] if gif else None
        if extraction:
            result = _extract(envs, act, episodes, predictions, frames)
        else:
            count = episodes or EPISODES.get(env_spec(env_id).id, 200)
            result = _pool(envs, list(_play(envs, act, count, FIRST_SEEDS[split] + seed, frames)))
        if gif and frames:
            _save_gif(Path(gif), frames, envs.metadata.get("render_fps", 4))
    return result


def headline(env_id: str, result: dict[str, Any]) -> tuple[dict[str, float], float]:
    """A result's figures for a learning curve, and the one number that picks a checkpoint."""
    if not is_extraction(env_id):
        return {name: value for name, value in result.items() if isinstance(value, float)}, result["return"]
    metrics = {"events": ("TC", "AC"), "triggers": ("TC",), "arguments": ("AC",)}[
        env_spec(env_id).kwargs["goal"]
    ]
    figures = {metric: result[metric]["f1"] for metric in metrics}
    return figures, fmean(figures.values())


def _play(
    envs: Any, act: policies.Act, episodes: int, seed: int, frames: list[np.ndarray] | None
) -> Iterator[tuple[float, dict[str, Any]]]:
    """The return and last info of each episode. Env `i` plays episodes `i`, `i + num_envs` and so on."""
    observations, info = envs.reset(seed=seed)
    playing, returns = np.arange(envs.num_envs), np.zeros(envs.num_envs)
    over = np.ones(envs.num_envs, bool)
    while playing.min() < episodes:
        if frames is not None and playing[0] == 0:
            frames.append(envs.render()[0])
        observations, rewards, terminated, truncated, info = envs.step(act(observations, info, over))
        returns += rewards
        if (over := terminated | truncated).any():
            finals = split_info(info.pop("final_info"), envs.num_envs)
            del info["final_obs"]
            yield from (
                (float(returns[env]), finals[env]) for env in np.flatnonzero(over & (playing < episodes))
            )
            playing[over] += envs.num_envs
            returns[over] = 0


def _extract(
    envs: Any, act: policies.Act, episodes: int | None, path: FilePath | None, frames: list[np.ndarray] | None
) -> dict[str, Any]:
    windows = envs.get_attr("task")[0].windows[:episodes]
    found = {info["window_id"]: info for _, info in _play(envs, act, len(windows), 0, frames)}
    if path:
        write_textee(
            Path(path),
            (replace(w, events=found[w.id]["events"], entities=found[w.id]["entities"]) for w in windows),
        )
    return score(windows, {name: info["events"] for name, info in found.items()})


def _pool(envs: Any, played: list[tuple[float, dict[str, Any]]]) -> dict[str, Any]:
    result: dict[str, Any] = {"return": fmean(total for total, _ in played), "episodes": len(played)}
    for name in played[0][1].get("rates", ()):
        hits, total = np.sum([info["rates"][name] for _, info in played], 0).tolist()
        result[name] = hits / total if total else None
    if envs.envs[0].has_wrapper_attr("oracle_provenance"):
        result["oracle"] = envs.envs[0].get_wrapper_attr("oracle_provenance")
    return result


def _save_gif(path: Path, frames: list[np.ndarray], fps: float) -> None:
    from PIL import Image

    first, *rest = map(Image.fromarray, frames)
    with atomic(path) as scratch:
        first.save(scratch, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
