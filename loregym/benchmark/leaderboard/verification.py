"""An entry's scores, worked out again from its evidence. Nothing that it names is run."""

import math
from collections.abc import Mapping
from contextlib import closing
from itertools import chain, repeat
from typing import Any, NamedTuple

from loregym.benchmark import outcomes
from loregym.benchmark.entries import Entry
from loregym.benchmark.leaderboard.questions import replayed_rates
from loregym.benchmark.outcomes import Outcome
from loregym.benchmark.redaction import without_folders
from loregym.benchmark.suites import Task, TaskSpec
from loregym.corpora.annotations import Window
from loregym.errors import LoregymError
from loregym.evaluation.evaluator import Evaluator


class VerifiedEntry(NamedTuple):
    """An entry whose evidence bears out its scores."""

    entry: Entry
    outcome: Outcome
    on_subset: Outcome


class Verifier:
    """Checks entries against the known tasks. It reads each corpus once."""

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
        kind = entry.job.entrant.kind
        if kind != "factory" and (kind == "learner") != bool(entry.trained):
            raise LoregymError("its record of training does not fit its agent")
        verify = {"predictions": self._score, "actions": _replay}[task.family.evidence]
        outcome, on_subset = verify(task, entry)
        for name in outcome.scores | entry.scores:
            claimed = entry.scores.get(name)
            found = outcome.scores.get(name)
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
        task = self._tasks.get(claimed.name)
        if task is None:
            raise LoregymError(
                f"the task {claimed.name} is unknown; give the file that defines it (--suite)"
            )
        if claimed.version != task.version:
            raise LoregymError(
                f"it is for version {claimed.version} of the task, "
                f"and this is version {task.version}"
            )
        wanted = without_folders(task.spec.model_dump())
        for name, value in claimed.model_dump().items():
            if value != wanted[name]:
                raise LoregymError(
                    "it is for another version of the task: "
                    f"its {name} is {value}, not {wanted[name]}"
                )
        return task

    def _score(self, task: Task, entry: Entry) -> tuple[Outcome, Outcome]:
        key = (task.name, entry.job.seed % len(task.by_seed))
        if key not in self._gold:
            corpus = task.corpus(entry.job.seed)
            self._gold[key] = corpus.windows("test"), outcomes.data_hashes(corpus)
        gold, hashes = self._gold[key]
        found = entry.evidence.predictions
        if entry.data_hashes != hashes:
            raise LoregymError("it was made on other data than this copy of the corpus")
        gold = gold[: entry.job.episodes]
        strangers = found.keys() - {window.id for window in gold}
        if strangers:
            raise LoregymError(
                f"it has predictions for {min(strangers)!r}, which is none of its test windows"
            )
        whole = outcomes.of_predictions(task, gold, found)
        subset = outcomes.of_predictions(task, gold[: task.subset], found)
        if task.family.counts_questions:
            whole_rate, subset_rate = replayed_rates(task, entry, gold)
            whole = outcomes.with_questions(whole, whole_rate)
            subset = outcomes.with_questions(subset, subset_rate)
        return whole, subset


def _replay(task: Task, entry: Entry) -> tuple[Outcome, Outcome]:
    evidence = entry.evidence
    count = entry.job.episodes
    for given in (evidence.actions, evidence.returns):
        if len(given) != count:
            raise LoregymError(f"it has {len(given):,} episodes, not the task's {count:,}")
    actions = chain(*evidence.actions, repeat(0))

    def policy(_: Any) -> int:
        return next(actions)

    arguments = task.arguments(entry.job.seed)
    test = Evaluator(policy, task.env, "test", arguments, episodes=count, seed=task.evaluation_seed)
    if evidence.first_seed != test.first_seed:
        raise LoregymError(
            f"its episodes begin at the seed {evidence.first_seed}, not at {test.first_seed}"
        )
    played = []
    with closing(test.play()) as episodes:
        for number, episode in enumerate(episodes):
            oracle = test.facts.get("oracle")
            if entry.oracle != oracle:
                raise LoregymError(f"its oracle was {entry.oracle!r}, and the task's is {oracle!r}")
            steps = len(evidence.actions[number])
            total = evidence.returns[number]
            if (len(episode.actions), episode.total) != (steps, total):
                raise LoregymError(
                    f"episode {number} replays to a return of {episode.total:g} "
                    f"in {len(episode.actions)} steps, not {total:g} in {steps}"
                )
            played.append(episode)
    whole = outcomes.of_episodes(task, test, played)
    subset = outcomes.of_episodes(task, test, played[: task.subset])
    return whole, subset
