"""An entry's scores, worked out again from its evidence. Nothing that an entry names is imported or run."""

import math
from collections.abc import Mapping
from contextlib import closing
from itertools import chain, repeat
from typing import Any, NamedTuple

from loregym.benchmark import outcomes
from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import without_folders
from loregym.benchmark.outcomes import Outcome
from loregym.benchmark.suites import Task, TaskSpec
from loregym.corpora.annotations import Window
from loregym.envs.making import is_extraction
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Trial


class VerifiedEntry(NamedTuple):
    entry: Entry
    outcome: Outcome
    on_subset: Outcome


class Verifier:
    def __init__(self, tasks: Mapping[str, Task]) -> None:
        self._tasks = tasks
        self._gold: dict[tuple[str, int], tuple[tuple[Window, ...], dict[str, str]]] = {}

    def check(self, entry: Entry) -> VerifiedEntry:
        """Raises `LoregymError` with the reason to reject it."""
        task = self._task(entry.job.task)
        if entry.trained and entry.trained.steps > task.steps:
            raise LoregymError(
                f"it trained for {entry.trained.steps:,} steps, past the budget of {task.steps:,}"
            )
        if entry.job.entrant.kind != "factory" and (entry.job.entrant.kind == "learner") != bool(
            entry.trained
        ):
            raise LoregymError("its record of training does not fit its agent")
        outcome, on_subset = (self._score if is_extraction(task.env) else _replay)(task, entry)
        for name in outcome.scores | entry.scores:
            claimed, found = entry.scores.get(name), outcome.scores.get(name)
            if claimed != found and (
                claimed is None or found is None or not math.isclose(claimed, found)
            ):
                raise LoregymError(
                    f"it claims {claimed} for {name!r}, and its evidence gives {found}"
                )
        if entry.evidence.checksum() != entry.checksum:
            raise LoregymError("its evidence was changed after it was written")
        return VerifiedEntry(entry, outcome, on_subset)

    def _task(self, claimed: TaskSpec) -> Task:
        if (task := self._tasks.get(claimed.name)) is None:
            raise LoregymError(
                f"the task {claimed.name} is unknown; give the file that defines it (--suite)"
            )
        if claimed.version != task.version:
            raise LoregymError(
                f"it is for version {claimed.version} of the task, and this is version {task.version}"
            )
        own = without_folders(task.rules.model_dump())
        for name, value in claimed.model_dump().items():
            if value != own[name]:
                raise LoregymError(
                    f"it is for another version of the task: its {name} is {value}, not {own[name]}"
                )
        return task

    def _score(self, task: Task, entry: Entry) -> tuple[Outcome, Outcome]:
        if (key := (task.name, entry.job.seed % len(task.by_seed))) not in self._gold:
            corpus = task.corpus(entry.job.seed)
            self._gold[key] = corpus.windows("test"), outcomes.data_hashes(corpus)
        (gold, hashes), found = self._gold[key], entry.evidence.predictions
        if entry.data_hashes != hashes:
            raise LoregymError("it was made on other data than this copy of the corpus")
        gold = gold[: entry.job.episodes]
        if strangers := found.keys() - {window.id for window in gold}:
            raise LoregymError(
                f"it has predictions for {min(strangers)!r}, which is none of its test windows"
            )
        whole, subset = (
            outcomes.of_predictions(task, own, found) for own in (gold, gold[: task.subset])
        )
        return whole, subset


def _replay(task: Task, entry: Entry) -> tuple[Outcome, Outcome]:
    evidence, count = entry.evidence, entry.job.episodes
    for given in (evidence.actions, evidence.returns):
        if len(given) != count:
            raise LoregymError(f"it has {len(given):,} episodes, not the task's {count:,}")
    actions = chain(*evidence.actions, repeat(0))

    def policy(_: Any) -> int:
        return next(actions)

    trial = Trial(
        policy, task.env, "test", count, task.evaluation_seed, 0, task.arguments(entry.job.seed)
    )
    if evidence.first_seed != trial.first_seed:
        raise LoregymError(
            f"its episodes begin at the seed {evidence.first_seed}, not at {trial.first_seed}"
        )
    played = []
    with closing(trial.play()) as episodes:
        for number, own in enumerate(episodes):
            if entry.oracle != (oracle := trial.facts.get("oracle")):
                raise LoregymError(f"its oracle was {entry.oracle!r}, and the task's is {oracle!r}")
            steps, total = len(evidence.actions[number]), evidence.returns[number]
            if (len(own.actions), own.total) != (steps, total):
                raise LoregymError(
                    f"episode {number} replays to a return of {own.total:g} in {len(own.actions)} steps, "
                    f"not {total:g} in {steps}"
                )
            played.append(own)
    return outcomes.of_episodes(task, played), outcomes.of_episodes(task, played[: task.subset])
