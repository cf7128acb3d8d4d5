"""Doing one job: train if the agent trains, play the test episodes, and keep the evidence."""

import operator
import pkgutil
import random
import shutil
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from loregym import ENVS
from loregym.agents.interfaces import load_agent
from loregym.benchmark import outcomes
from loregym.benchmark.budget import TrainingBudget
from loregym.benchmark.entries import Entry, Evidence, TextPlayRecord, TrainingRecord
from loregym.benchmark.jobs import FROM, OPEN_ARGUMENTS, Job, learners
from loregym.benchmark.outcomes import Outcome
from loregym.benchmark.redaction import without_folders
from loregym.benchmark.source_hash import source_hash
from loregym.corpora.annotations import Window
from loregym.corpora.formats.textee import read_textee
from loregym.envs.family import EpisodeResult
from loregym.envs.registry import env_spec, import_env_module
from loregym.errors import LoregymError, UnusableRunError, validating
from loregym.evaluation import factories
from loregym.evaluation.evaluator import READS_GOLD_REWARDS, Evaluator
from loregym.evaluation.policies import with_settings
from loregym.runs.history import CurvePoint
from loregym.runs.versions import versions

Facts = Mapping[str, Any]  # what an `Evaluator` reports beside the scores

# The env arguments that an entrant or its presets may choose. The task fixes the others.
_AGENTS_ARGUMENTS = {*OPEN_ARGUMENTS, "unseen_pairs", "answer_spans"}


def run_job(job: Job, out: Path, overwrite: bool = False) -> Entry:
    """Do a job in this process. `overwrite` lets it replace a stored run that cannot go on."""
    # These are read before the agent is loaded, since its files may be edited while it trains.
    identity = _identity(job)
    import_env_module(job.task.env)
    policy, trained = _prepare_policy(job, out, overwrite)
    began = time.process_time()
    if job.task.family.evidence == "predictions":
        corpus = job.task.corpus(job.seed)
        hashes = outcomes.data_hashes(corpus)
        outcome, evidence, facts = _extract(job, policy, corpus.windows("test"))
    else:
        hashes = {}
        outcome, evidence, facts = _play(job, policy)
    return Entry(
        format=1,
        job=job.public(_declared_settings(job)),
        versions=versions(),
        data_hashes=hashes,
        oracle=facts.get("oracle"),
        trained=trained,
        text_play=_text_play_record(facts),
        read_gold_rewards=facts.get("unverified") == READS_GOLD_REWARDS,
        cpu_seconds=round(time.process_time() - began, 1),
        scores=outcome.scores,
        checksum=evidence.checksum(),
        evidence=evidence,
        **identity,
    )


def _text_play_record(facts: Facts) -> TextPlayRecord | None:
    if "text_play" not in facts:
        return None
    reported = without_folders(facts["text_play"])
    known = reported.keys() & TextPlayRecord.model_fields  # A user's policy may report more.
    with validating("wrong usage from the policy:"):
        return TextPlayRecord(**{name: reported[name] for name in known})


def _identity(job: Job) -> dict[str, Any]:
    """Return the fields of an entry that tell one version of a user's code from another."""
    identity = {"source_hash": source_hash(*job.user_modules)}
    if job.entrant.kind == "factory" and "encoder" in job.env_arguments:
        from loregym.runs.config import encoder_hash  # It needs torch.

        identity["encoder_weights"] = encoder_hash(job.env_arguments["encoder"])
    return identity


def _declared_settings(job: Job) -> set[str]:
    """Return the names that a user's agent lists in its attribute `public_settings`."""
    if job.entrant.kind != "factory":
        return set()
    names = getattr(pkgutil.resolve_name(job.entrant.agent), "public_settings", ())
    return {names} if isinstance(names, str) else set(names)


def _on_test(job: Job, policy: Any) -> Evaluator:
    task = job.task
    arguments = job.env_arguments
    is_users = job.entrant.kind == "factory" and isinstance(policy, factories.Factory)
    if is_users and task.env in ENVS:
        arguments = {"text": True} | arguments
    return Evaluator(
        policy,
        task.env,
        "test",
        arguments,
        episodes=job.episodes,
        seed=task.evaluation_seed,
        policy_seed=job.seed,
        scores_only=True,
    )


def _extract(job: Job, policy: Any, gold: Sequence[Window]) -> tuple[Outcome, Evidence, Facts]:
    if job.entrant.kind == "predictions":
        return *_of_predictions(job, read_textee(job.predictions, gold), gold), {}
    test = _on_test(job, policy)
    played = list(test.play())
    outcome, evidence = _of_predictions(job, test.annotations(played).predicted, gold)
    if job.task.family.counts_questions:
        played = outcomes.in_order(played, gold[: job.episodes])
        outcome = outcomes.with_questions(outcome, outcomes.question_rate(test, played))
        evidence = evidence.model_copy(update={"actions": _actions(played)})
    return outcome, evidence, test.facts


def _of_predictions(
    job: Job, found: Sequence[Window], gold: Sequence[Window]
) -> tuple[Outcome, Evidence]:
    events = {window.id: window.events for window in found}
    gold = gold[: job.episodes]
    outcome = outcomes.of_predictions(job.task, gold, events)
    return outcome, Evidence(predictions={window.id: events[window.id] for window in gold})


def _actions(episodes: Sequence[EpisodeResult]) -> list[list[int]]:
    return [list(map(operator.index, episode.actions)) for episode in episodes]


def _play(job: Job, policy: Any) -> tuple[Outcome, Evidence, Facts]:
    test = _on_test(job, policy)
    episodes = list(test.play())
    evidence = Evidence(
        first_seed=test.first_seed,
        actions=_actions(episodes),
        returns=[episode.total for episode in episodes],
    )
    return outcomes.of_episodes(job.task, test, episodes), evidence, test.facts


def _prepare_policy(job: Job, out: Path, overwrite: bool) -> tuple[Any, TrainingRecord | None]:
    """Return the policy, if there is one, and the record of its training."""
    entrant = job.entrant
    if entrant.kind == "predictions":
        return None, None
    if entrant.kind == "baseline":
        return with_settings(entrant.agent, entrant.settings), None
    if entrant.kind == "learner":
        _check_score(job)
        return job.run_folder(out), _resume_or_restart(job, out, overwrite)
    return _call_factory(job)


def _call_factory(job: Job) -> tuple[Any, TrainingRecord | None]:
    entrant = job.entrant
    factory = factories.bind_settings(entrant.agent, entrant.settings)
    _check_score(job)
    random.seed(job.seed)
    np.random.seed(job.seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(job.seed)
    if not factories.trains(factory):
        return factories.Factory(partial(_without_stepping, factory)), None
    training = TrainingBudget(job)
    policy = factory(training)
    if not callable(policy) and not hasattr(policy, "predict"):
        raise LoregymError(
            f"{entrant.agent} must return a function or a model with predict, not {policy!r}"
        )
    return policy, training.record(policy)


def _resume_or_restart(job: Job, out: Path, overwrite: bool) -> TrainingRecord:
    """Train a built-in agent. Its stored run may be damaged, or be of data that has changed."""
    try:
        return train_built_in(job, out)
    except UnusableRunError as error:
        if not overwrite:
            raise LoregymError(f"{error}; to train afresh, pass --overwrite") from error
    shutil.rmtree(job.run_folder(out))
    return train_built_in(job, out)


def _check_score(job: Job) -> None:
    """Refuse an unknown score before training. An env names its rates only as an episode ends."""
    if job.task.score != "return" and job.task.family.evidence == "actions":
        dev = Evaluator("random", job.task.env, "dev", job.env_arguments, episodes=1)
        outcomes.of_episodes(job.task, dev, list(dev.play()))


def _without_stepping(factory: Callable[[Any], Any], env: Any) -> Any:
    def refuse(_: Any) -> None:
        raise LoregymError(
            "a factory that takes `env` is given the test env, and may not step it; "
            "to train, name the parameter `training`"
        )

    env.unwrapped.step = refuse
    policy = factory(env)
    del env.unwrapped.step
    return policy


def _check_same_task(job: Job, earlier: str) -> None:
    """A run inherits the env arguments of the one that it starts from, and is tested with them."""
    from loregym.runs.trained import TrainedAgent  # It needs torch.

    spec = env_spec(job.task.env)
    inherited = TrainedAgent(earlier).env_arguments(spec, job.env_arguments)
    of_task = spec.kwargs | job.task.family.training_arguments(spec, job.env_arguments)
    for name in sorted(inherited.keys() - _AGENTS_ARGUMENTS):
        if inherited[name] != of_task.get(name, False):
            raise LoregymError(
                f"{earlier} was trained with {name}={inherited[name]!r}, which the task does not "
                "have; start from a run with the task's env arguments"
            )


def train_built_in(
    job: Job, out: Path, checkpointed: Callable[[CurvePoint], None] = lambda _: None
) -> TrainingRecord:
    """Train a built-in agent, from its run's last checkpoint if there is one."""
    from loregym.runs.folder import RunFolder  # These need torch.
    from loregym.training.loop import train

    agent, reward = learners()[job.entrant.agent]
    counts_steps = load_agent(agent).counts_steps
    folder = job.run_folder(out)
    settings = dict(job.entrant.settings)
    earlier = str(settings.pop(FROM, "")).replace("{seed}", str(job.seed))
    if earlier:
        _check_same_task(job, earlier)

    def check(steps: int) -> None:
        if steps > job.task.steps:
            raise LoregymError(
                f"it takes {steps:,} steps or more, past the task's budget of {job.task.steps:,}; "
                "set fewer steps or epochs"
            )

    def progress(_: int, total: int, point: CurvePoint | None) -> None:
        if counts_steps:
            check(total)
        if point:
            check(point.steps)
            checkpointed(point)

    curve = train(
        job.task.env,
        folder,
        agent=agent,
        reward=reward,
        seed=job.seed,
        resume=True,
        progress=progress,
        env_arguments=job.env_arguments,
        settings=settings,
        start_from=earlier or None,
    )
    check(curve[-1].steps)
    config = RunFolder(folder).config()
    shown = config.settings.model_dump(mode="json")
    if earlier:
        start = RunFolder(Path(earlier)).config()
        shown = {"encoder": start.encoder, FROM: f"{start.agent}-{start.reward}"} | shown
    return TrainingRecord(
        steps=curve[-1].steps,
        cpu_seconds=curve[-1].cpu_seconds or 0,
        curve=curve,
        settings=without_folders(shown),
        uncounted=bool(earlier),
        encoder_weights=config.encoder_weights,
        user_reward=config.user_reward,
    )
