"""What training, evaluation and the benchmark need to know about a kind of env."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from loregym.errors import LoregymError

if TYPE_CHECKING:  # An env that has no corpus starts sooner without them.
    from loregym.corpora.annotations import Window
    from loregym.corpora.answers import Answer
    from loregym.corpora.schema import Schema

# The seeds of each split's episodes start here. Training's seeds lie below all three.
FIRST_SEEDS = {"train": 2**31, "dev": 2**32, "test": 2**33}


class EpisodeResult(NamedTuple):
    """One finished episode."""

    actions: list[Any]
    total: float  # the env's own return
    info: Mapping[str, Any]  # of the last step


class Annotations(NamedTuple):
    """The same windows twice: with their gold annotations, and with what a policy found."""

    gold: tuple[Window, ...]
    predicted: tuple[Window, ...]


class TrainingData(NamedTuple):
    """The text that an env trains on, and the text that its corpus holds out."""

    train: tuple[Window, ...]
    dev: tuple[Window, ...]
    test: tuple[Window, ...]
    schema: Schema
    goal: str
    answers: tuple[Answer, ...] = ()  # partial labels, which the env itself never sees


@dataclass(frozen=True)
class Family:
    """A kind of env. An env class names its family in the class attribute `family`.

    Subclasses and wrappers of the env keep that family. This base class serves any env: its splits
    are ranges of seeds, and its score is the mean return. In the methods, `env` is a single or
    batched env of the family, perhaps wrapped.
    """

    name: str = "other"
    default_agent: str = "ppo"
    default_reward: str = "env"
    test_episodes: int | None = 200  # None for as many as the split has
    metrics: tuple[str, ...] = ()  # the scores, if they are known before an episode is played
    batched: bool = False  # whether its vector entry points behave as `ExtractionVectorEnv`
    # The env arguments, beside `split`, that decide what is held out, with their defaults. The env
    # keeps each as an attribute.
    split_by: Mapping[str, Any] = field(default_factory=dict)
    evidence: Literal["actions", "predictions"] = "actions"  # what an entry keeps to be checked by
    columns: tuple[str, ...] = ()  # the scores that a leaderboard shows; by default all
    digits: int = 2  # with which it shows them
    multiprocess: bool = False  # whether its vector entry points behave as `WeaponVectorEnv`
    dialogue: str = "loregym.envs.text.choices:NamedActions"  # how `TextGame` plays it
    counts_questions: bool = False  # whether F1 is ranked within budgets of questions
    gold_rewards: bool = False  # whether a step's reward tells a policy about the gold labels

    # Choosing a split

    def split_arguments(self, split: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the env arguments with which to evaluate on `split`."""
        return dict(arguments)

    def split_of(self, env: Any) -> str | None:
        """Return the `split` argument that the env really took, if it has one."""
        return None

    def split_settings(self, env: Any) -> dict[str, Any]:
        """Return the arguments of `split_by` as the env really took them."""
        return {name: getattr(env.unwrapped, name) for name in self.split_by}

    def check_same_split(self, env: Any, trained_with: Mapping[str, Any]) -> None:
        """Refuse an env that holds out other data than one with the arguments `trained_with`."""
        for name, value in self.split_settings(env).items():
            then = trained_with.get(name, self.split_by[name])
            if value != then:
                raise LoregymError(
                    f"this agent was trained with {name}={then!r}, so the test split of "
                    f"{name}={value!r} is not held out from it"
                )

    def first_seed(self, split: str, seed: int) -> int:
        """Return the seed of the reset from which a split's episodes follow."""
        if split not in FIRST_SEEDS:
            raise LoregymError(f"unknown split {split!r}; choose from {', '.join(FIRST_SEEDS)}")
        return FIRST_SEEDS[split] + seed

    def episode_count(self, env: Any, asked: int | None) -> int:
        """Return how many episodes an evaluation plays, given how many were asked for."""
        count = asked or self.test_episodes
        assert count is not None, "a family without test_episodes must count them itself"
        return count

    # Scoring

    def score(self, env: Any, episodes: Sequence[EpisodeResult]) -> dict[str, Any]:
        """Return the mean return, and each rate that the env reports, over all episodes."""
        scores: dict[str, Any] = {
            "return": fmean(episode.total for episode in episodes),
            "episodes": len(episodes),
        }
        for name in episodes[0].info.get("rates", {}):
            counts = [episode.info["rates"][name] for episode in episodes]  # (episodes, 2)
            hits, total = np.sum(counts, axis=0).tolist()
            scores[name] = hits / total if total else None
        return scores

    def score_parts(self, name: str, episode: EpisodeResult) -> tuple[float, float]:
        """What an episode adds to the numerator and to the denominator of the score `name`.

        Intervals resample these. The leaderboard needs them for a task's score.
        """
        parts = {"return": (episode.total, 1), **episode.info.get("rates", {})}
        if name not in parts:
            raise LoregymError(f"the env has no score {name!r}; it has {', '.join(parts)}")
        return parts[name]

    def headline(self, env: Any, scores: Mapping[str, Any]) -> tuple[dict[str, float], float]:
        """Return a learning curve's figures, and the number that picks the best checkpoint."""
        figures = {name: value for name, value in scores.items() if isinstance(value, float)}
        return figures, scores["return"]

    def ablations(self, env: Any) -> dict[str, dict[str, Any]]:
        """Return, for each aid that the env gives, the env arguments that take it away.

        `evaluate` plays the episodes again without each, and reports the return that it is worth.
        """
        return {}

    def annotations(self, env: Any, episodes: Sequence[EpisodeResult]) -> Annotations:
        """Return what the episodes annotated. Only evidence by predictions needs this."""
        raise NotImplementedError

    # Training

    def training_arguments(self, spec: EnvSpec, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the env arguments that a run stores, given those that its user named."""
        if not self.split_by:
            return dict(arguments)
        # An id or a subclass may choose the split itself, and the run must know it under any id.
        with closing(gym.make(spec)) as env:
            chosen = self.split_settings(env)
        changed = {name: value for name, value in chosen.items() if value != self.split_by[name]}
        return changed | dict(arguments)

    def training_data(self, env: Any) -> TrainingData | None:
        """Return the text of a training env, if it has a corpus."""
        return None

    def dev_arguments(self, env: Any) -> dict[str, Any]:
        """Return the `split` and env arguments on which a run's checkpoints are scored."""
        return {"split": "dev"}
