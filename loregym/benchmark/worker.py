"""Doing one job: train if the agent trains, play the test episodes, and keep the evidence."""

import inspect
import operator
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from loregym import ENVS
from loregym.benchmark import outcomes
from loregym.benchmark.budget import Training
from loregym.benchmark.entries import Entry, Evidence, TrainingRecord
from loregym.benchmark.jobs import Job, without_folders
from loregym.corpora.readers.textee import read_textee
from loregym.envs.making import is_extraction
from loregym.errors import LoregymError
from loregym.evaluation import policies
from loregym.evaluation.evaluator import Trial
from loregym.runs.history import Checkpoint
from loregym.runs.versions import versions


def run_job(job: Job, out: Path) -> Entry:
    task, arguments = job.task, job.env_arguments
    policy, trained = _prepared(job, out)
    if isinstance(policy, policies.Factory) and task.env in ENVS:
        arguments = {"text": True} | arguments
    began, hashes = time.process_time(), {}
    trial = partial(
        Trial, policy, task.env, "test", job.episodes, task.evaluation_seed, job.seed, arguments
    )
    if is_extraction(task.env):
        corpus, oracle = task.corpus(job.seed), None
        hashes, gold = outcomes.data_hashes(corpus), corpus.windows("test")
        found = read_textee(job.predictions, gold) if policy is None else trial().extract()[1]
        gold, events = gold[: job.episodes], {window.id: window.events for window in found}
        outcome = outcomes.of_predictions(task, gold, events)
        evidence = Evidence(predictions={window.id: events[window.id] for window in gold})
    else:
        played = list((playing := trial()).play())
        outcome, oracle = outcomes.of_episodes(task, played), playing.facts.get("oracle")
        evidence = Evidence(
            first_seed=playing.first_seed,
            actions=[list(map(operator.index, own.actions)) for own in played],
            returns=[own.total for own in played],
        )
    return Entry(
        format=1,
        job=job.public(),
        versions=versions(),
        data_hashes=hashes,
        oracle=oracle,
        trained=trained,
        cpu_seconds=round(time.process_time() - began, 1),
        scores=outcome.scores,
        checksum=evidence.checksum(),
        evidence=evidence,
    )


def _prepared(job: Job, out: Path) -> tuple[Any, TrainingRecord | None]:
    """The policy, if there is one, and the record of its training."""
    entrant = job.entrant
    if entrant.kind == "predictions":
        return None, None
    if entrant.kind == "baseline":
        return entrant.agent, None
    if entrant.kind == "learner":
        _check_score(job)
        return job.run_folder(out), train_built_in(job, out)
    named = policies.load_factory(entrant.agent)
    try:
        inspect.signature(named).bind(None, **entrant.settings)
    except TypeError as error:
        raise LoregymError(
            f"{entrant.agent} must take `env` or `training`, and then its settings: {error}"
        ) from error
    factory = partial(named, **entrant.settings)
    _check_score(job)
    random.seed(job.seed)
    np.random.seed(job.seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(job.seed)
    if not policies.trains(factory):
        return policies.Factory(partial(_without_stepping, factory)), None
    policy = factory(training := Training(job))
    if not callable(policy) and not hasattr(policy, "predict"):
        raise LoregymError(
            f"{entrant.agent} must return a function or a model with predict, not {policy!r}"
        )
    return policy, training.record()


def _check_score(job: Job) -> None:
    """An env names its rates only as an episode ends, so play one before the agent costs anything."""
    if job.task.score != "return" and not is_extraction(job.task.env):
        trial = Trial("random", job.task.env, "dev", 1, 0, 0, job.env_arguments)
        outcomes.of_episodes(job.task, list(trial.play()))


def _without_stepping(factory: Callable[[Any], Any], env: Any) -> Any:
    def refuse(_: Any) -> None:
        raise LoregymError(
            "a factory that takes `env` is given the test env, and may not step it; to train, name the "
            "parameter `training`"
        )

    env.unwrapped.step = refuse
    policy = factory(env)
    del env.unwrapped.step
    return policy


def train_built_in(
    job: Job, out: Path, checkpointed: Callable[[Checkpoint], None] = lambda _: None
) -> TrainingRecord:
    """It goes on from the run's last checkpoint, if there is one."""
    from loregym.agents.settings import SB3_AGENTS  # These need torch.
    from loregym.runs.folder import Run
    from loregym.training.loop import train

    (agent, reward), folder = job.entrant.agent.split("-"), job.run_folder(out)

    def check(steps: int) -> None:
        if steps > job.task.steps:
            raise LoregymError(
                f"it takes {steps:,} steps or more, past the task's budget of {job.task.steps:,}; "
                "set fewer steps or epochs"
            )

    def progress(_: int, total: int, point: Checkpoint | None) -> None:
        check(total if agent in SB3_AGENTS else 0)  # An extractor's steps depend on what it finds.
        if point:
            check(point.steps)
            checkpointed(point)

    choices: dict[str, Any] = {"env_arguments": job.env_arguments, "settings": job.entrant.settings}
    curve = train(
        job.task.env,
        folder,
        agent=agent,
        reward=reward,
        seed=job.seed,
        resume=True,
        progress=progress,
        **choices,
    )
    check(curve[-1].steps)
    config = Run(folder).config()
    return TrainingRecord(
        steps=curve[-1].steps,
        cpu_seconds=curve[-1].cpu_seconds or 0,
        curve=curve,
        settings=without_folders(config.settings.model_dump(mode="json")),
        encoder_weights=config.encoder_weights,
    )
