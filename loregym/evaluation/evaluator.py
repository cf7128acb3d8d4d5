"""A policy on one split of an env, and what it does there. Every score starts from this."""

import os
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from loregym.corpora.annotations import Window
from loregym.envs.making import env_spec, is_extraction, make_envs
from loregym.errors import LoregymError
from loregym.evaluation import policies
from loregym.evaluation.episodes import film, play

EXTRACTION_ENVS = 64
BANDIT = "CorpseBandit-v0"
# Envs without a corpus have splits of seeds. Training's seeds lie below both.
FIRST_SEEDS = {"train": 2**31, "dev": 2**32, "test": 2**33}


class Played(NamedTuple):
    actions: list[Any]
    total: float  # the env's own return
    rates: Mapping[str, Any]


class Trial:
    """See `evaluate`. `seed` picks the episodes, and `policy_seed` the random agent's actions."""

    def __init__(
        self,
        policy: Any,
        env_id: str | None,
        split: str,
        episodes: int | None,
        seed: int,
        policy_seed: int,
        arguments: Mapping[str, Any],
    ) -> None:
        self._stored, arguments = None, dict(arguments)
        if isinstance(policy, str | os.PathLike) and not policies.is_named(policy):
            from loregym.runs.trained import StoredAgent  # needs torch

            self._stored = stored = StoredAgent(Path(policy))
            env_id, arguments = env_id or stored.config.env, stored.env_arguments(arguments)
            policy = stored.extractor()
        self.env_id = env_spec(env_id or "EventExtraction-v0").id
        self.corpus = arguments.get("corpus")
        self.facts: dict[
            str, Any
        ] = {}  # after `play`: the `oracle`, and any setting that `reveals` more
        self._policy, self._episodes, self._policy_seed = policy, episodes, policy_seed
        if is_extraction(self.env_id):
            if "max_episode_steps" in arguments:
                raise LoregymError(
                    "max_episode_steps would cut windows short, so they could not be scored"
                )
            arguments |= {"split": split, "shuffle": False}
            self._arguments = self._stored.held_out(arguments) if self._stored else arguments
            self.first_seed = 0
            return
        if split not in FIRST_SEEDS:
            raise LoregymError(
                f"unknown split {split!r} for {self.env_id}; choose from {', '.join(FIRST_SEEDS)}"
            )
        if (
            self.env_id == BANDIT
        ):  # Its held-out monsters are for test alone, so dev draws the training ones.
            arguments["split"] = "test" if split == "test" else "train"
        self._arguments, self.first_seed = arguments, FIRST_SEEDS[split] + seed

    def extract(self) -> tuple[tuple[Window, ...], list[Window]]:
        """The gold windows, and the same with what the policy found."""
        policy, batched = self._policy, self._stored or policies.takes_batches(self._policy)
        count = min(self._episodes or EXTRACTION_ENVS, EXTRACTION_ENVS) if batched else 1
        with closing(make_envs(self.env_id, count, **self._arguments)) as envs:
            task = envs.get_attr("task")[0]  # type: ignore[attr-defined]
            windows = task.windows[: self._episodes]
            if policies.is_extractor(policy):
                policy.check_task(task.batch.process)
                outcomes = [
                    (r.episode.found.entities, r.episode.found.events) for r in policy.play(windows)
                ]
            else:
                ends = {
                    info["window_id"]: info
                    for _, info in play(envs, self._bound(envs), len(windows), 0)
                }
                outcomes = [
                    (ends[window.id]["entities"], ends[window.id]["events"]) for window in windows
                ]
        pairs = zip(windows, outcomes, strict=True)
        return windows, [replace(w, entities=tuple(a), events=tuple(b)) for w, (a, b) in pairs]

    def play(self) -> Generator[Played, None, None]:
        """The episodes of an env that is no extraction task, one after another."""
        count = self._episodes or (2000 if self.env_id == BANDIT else 200)
        with closing(make_envs(self.env_id, 1, **self._arguments)) as envs:
            (env,), act, taken = envs.envs, self._bound(envs), []  # type: ignore[attr-defined]
            for key, name in (("oracle", "oracle_provenance"), ("reveals", "reveals")):
                if env.has_wrapper_attr(name) and (value := env.get_wrapper_attr(name)):
                    self.facts[key] = value

            def recorded(*step: Any) -> Any:
                taken.extend(actions := act(*step))
                return actions

            for total, info in play(envs, recorded, count, self.first_seed):
                yield Played(taken.copy(), total, info.get("rates", {}))
                taken.clear()

    def film(self, path: Path) -> None:
        arguments = self._arguments | {"render_mode": "rgb_array"}
        with closing(make_envs(self.env_id, 1, AutoresetMode.NEXT_STEP, **arguments)) as envs:
            film(envs, self._bound(envs), self.first_seed, path)

    def _bound(self, envs: Any) -> policies.Act:
        policy = (
            self._stored.policy(envs) if self._stored and self._policy is None else self._policy
        )
        return policies.bind(policy, envs, self._policy_seed)


def pooled(played: list[Played]) -> dict[str, Any]:
    """The mean return, and each of the env's rates over all episodes together."""
    result: dict[str, Any] = {"return": fmean(own.total for own in played), "episodes": len(played)}
    for name in played[0].rates:
        hits, total = np.sum([own.rates[name] for own in played], 0).tolist()
        result[name] = hits / total if total else None
    return result
