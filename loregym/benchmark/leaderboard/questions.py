"""An entry's questions on extraction, counted by playing its actions again."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from loregym.agents.interfaces import EnvPolicy
from loregym.benchmark import outcomes
from loregym.benchmark.entries import Entry
from loregym.benchmark.suites import Task
from loregym.corpora.annotations import Window
from loregym.corpora.scoring import keys
from loregym.envs.events.batch import WINDOW
from loregym.envs.events.process import Episode
from loregym.envs.events.task import tasks_of
from loregym.envs.family import EpisodeResult
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Evaluator


class Replay(EnvPolicy):
    """Takes the recorded actions of each window, and action 0 where those run out."""

    def __init__(self, actions: Sequence[Sequence[int]]) -> None:
        self._actions = actions

    def policy(self, env: Any) -> Callable[[Any], Any]:
        """Return a function that gives the next action of each episode in a vector env."""
        slots = [(task.batch, i) for task in tasks_of(env) for i in range(len(task.batch.now))]
        playing: dict[int, tuple[Episode, Iterator[int]]] = {}

        def act(_: Any) -> Any:
            for number, (batch, i) in enumerate(slots):
                if number not in playing or playing[number][0] is not batch.episodes[i]:
                    window = batch.now.item(i, WINDOW)
                    recorded = self._actions[window] if window < len(self._actions) else ()
                    playing[number] = (batch.episodes[i], iter(recorded))
            return np.array([next(actions, 0) for _, actions in playing.values()])

        return act


def replayed_rates(task: Task, entry: Entry, gold: Sequence[Window]) -> tuple[float, float]:
    """Return the questions for each sentence, on all of the entry's windows and on the subset.

    The actions must lead to the entry's predictions, so they hold all that it asked.
    """
    evidence = entry.evidence
    if len(evidence.actions) != len(gold):
        raise LoregymError(
            f"it has the actions of {len(evidence.actions):,} of its {len(gold):,} windows, so its "
            "questions cannot be counted"
        )
    arguments = task.arguments(entry.job.seed)
    test = Evaluator(Replay(evidence.actions), task.env, "test", arguments, episodes=len(gold))
    played = outcomes.in_order(list(test.play()), gold)
    oracle = test.facts.get("oracle")
    if entry.oracle != oracle:
        raise LoregymError(f"its oracle was {entry.oracle!r}, and the task's is {oracle!r}")
    for window, episode, actions in zip(gold, played, evidence.actions, strict=True):
        if not _agrees(episode, actions, evidence.predictions[window.id]):
            raise LoregymError(f"its actions on {window.id!r} do not replay to its predictions")
    on_subset = outcomes.question_rate(test, played[: task.subset])
    return outcomes.question_rate(test, played), on_subset


def _agrees(episode: EpisodeResult, actions: Sequence[int], predictions: Sequence[Any]) -> bool:
    """An entry stores an argument that is an event as its trigger, so the two compare by keys."""
    return episode.actions == actions and keys(episode.info["events"]) == keys(predictions)
