"""The family of extraction envs, whose splits are a corpus's and whose scores are the scorer's."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from statistics import fmean
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from loregym.corpora import scoring
from loregym.envs.events.task import EnvArguments, ExtractionTask
from loregym.envs.family import Annotations, EpisodeResult, Family, TrainingData
from loregym.envs.registry import env_attribute
from loregym.errors import LoregymError

QUESTION_RATE = "questions_per_sentence"
_HEADLINES = {"events": ("TC", "AC"), "triggers": ("TC",), "arguments": ("AC",)}
# A run needs these to be evaluated and to extract, so it stores them wherever they were set.
_STORED_ARGUMENTS = (
    "corpus",
    "format",
    "corpus_options",
    "unseen_pairs",
    "answer_spans",
    "gold_entities",
    "encoder",
)


class ExtractionFamily(Family):
    """The family of the extraction envs. An evaluation plays each window of a split once."""

    def split_arguments(self, split: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if "max_episode_steps" in arguments:
            raise LoregymError(
                "max_episode_steps would cut windows short, so they could not be scored"
            )
        return {**arguments, "split": split, "shuffle": False}

    def split_of(self, env: Any) -> str:
        return _task(env).arguments.split

    def first_seed(self, split: str, seed: int) -> int:
        return 0

    def episode_count(self, env: Any, asked: int | None) -> int:
        return len(_task(env).windows[:asked])

    def score(self, env: Any, episodes: Sequence[EpisodeResult]) -> dict[str, Any]:
        gold, predicted = self.annotations(env, episodes)
        events = {window.id: window.events for window in predicted}
        return dict(scoring.score(gold, events))

    def headline(self, env: Any, scores: Mapping[str, Any]) -> tuple[dict[str, float], float]:
        metrics = _HEADLINES[_task(env).arguments.goal]
        figures = {metric: scores[metric]["f1"] for metric in metrics}
        return figures, fmean(figures.values())

    def annotations(self, env: Any, episodes: Sequence[EpisodeResult]) -> Annotations:
        gold = _task(env).windows[: len(episodes)]
        outcomes = {episode.info.get("window_id"): episode.info for episode in episodes}
        predicted = []
        for window in gold:
            if window.id not in outcomes:
                raise LoregymError(
                    f"the env did not play the window {window.id!r} to its end, so it cannot be "
                    "scored; a wrapper must not cut episodes short or choose other windows"
                )
            outcome = outcomes[window.id]
            entities = tuple(outcome["entities"])
            events = tuple(outcome["events"])
            predicted.append(replace(window, entities=entities, events=events))
        return Annotations(gold, tuple(predicted))

    def training_arguments(self, spec: EnvSpec, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if "goal" in arguments:
            raise LoregymError("the env id sets the goal")
        return _chosen_by_env(spec, arguments) | dict(arguments)

    def training_data(self, env: Any) -> TrainingData:
        task = _task(env)
        held_out = {} if task.arguments.split == "all" else task.corpus.splits
        return TrainingData(
            train=task.windows,
            dev=held_out.get("dev", ()),
            test=held_out.get("test", ()),
            schema=task.schema,
            goal=task.arguments.goal,
        )

    def dev_arguments(self, env: Any) -> dict[str, Any]:
        task = _task(env)
        split = "all" if task.arguments.split == "all" else "dev"
        if split == "all":
            logging.getLogger("loregym").warning(
                "With split=all, the dev scores are on the training windows."
            )
        elif not any(window.events for window in task.corpus.splits.get("dev", ())):
            raise LoregymError(
                f"{task.corpus.name} has no dev events to choose a checkpoint by; add documents "
                "with events, or train on everything with --env-arg split=all"
            )
        # The corpus is read once, so files that change during training do not change dev.
        corpus = {"corpus": task.corpus, "format": None, "corpus_options": None}
        return corpus | {"split": split, "schema": task.schema}


class ExtractionQueryFamily(ExtractionFamily):
    """The family of extraction with queries, whose scores also count the questions."""

    def score(self, env: Any, episodes: Sequence[EpisodeResult]) -> dict[str, Any]:
        questions = sum(int(episode.info.get("queries", 0)) for episode in episodes)
        windows = _task(env).windows[: len(episodes)]
        sentences = sum(len(window.sentence_starts) for window in windows)
        asked = {"questions": questions, QUESTION_RATE: questions / max(sentences, 1)}
        return super().score(env, episodes) | asked

    def headline(self, env: Any, scores: Mapping[str, Any]) -> tuple[dict[str, float], float]:
        """Questions count against F1 at the rate of the reward, or asking most would be best."""
        figures, f1 = super().headline(env, scores)
        if "questions" not in scores:  # The scorer alone counts none.
            return figures, f1
        spent = env_attribute(env, "questionnaire").price * scores["questions"]
        cost = f1_points(spent, scores["TC"]["gold"])
        return figures | {QUESTION_RATE: scores[QUESTION_RATE]}, f1 - cost


def f1_points(reward: float, gold_events: int) -> float:
    """Convert reward to points of F1. A mistake loses 2 of one, and 50 / events of the other."""
    return 25 * reward / max(gold_events, 1)


def _chosen_by_env(spec: EnvSpec, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of `_STORED_ARGUMENTS` that an id or its class chooses itself."""
    chosen = spec.kwargs
    if "corpus" not in chosen and "corpus" not in arguments:
        with closing(gym.make(spec)) as env:
            chosen = vars(_task(env).arguments)
    defaults = vars(EnvArguments()) | {"corpus": None}
    return {
        name: chosen[name]
        for name in _STORED_ARGUMENTS
        if chosen.get(name, defaults[name]) != defaults[name]
    }


def _task(env: Any) -> ExtractionTask:
    return env.unwrapped.task


EXTRACTION = ExtractionFamily(
    name="events",
    default_agent="transformer",
    default_reward="gail",
    test_episodes=None,
    metrics=tuple(scoring.METRICS),
    batched=True,
    evidence="predictions",
    columns=("TC", "AC", "AC+"),
    digits=1,
    dialogue="loregym.envs.events.dialogue:ExtractionDialogue",
    gold_rewards=True,
)

# It keeps the name, since whatever plays or trains on extraction does so here too. Its expert never
# asks, so there is nothing about asking for GAIL to imitate.
_WITH_QUERIES = replace(
    EXTRACTION,
    default_agent="ppo",
    default_reward="env",
    counts_questions=True,
    dialogue="loregym.envs.events.asking_dialogue:AskingDialogue",
    columns=(*EXTRACTION.columns, QUESTION_RATE),
)
EXTRACTION_QUERY = ExtractionQueryFamily(**vars(_WITH_QUERIES))
