"""The one training loop: learn for a while, score on dev, save a checkpoint, and repeat."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.logger import Logger, configure

from loregym.agents.interfaces import Learner, load_agent
from loregym.corpora.annotations import digest
from loregym.corpora.answers import as_documents
from loregym.devices import default_device
from loregym.encoders.progress import watching_encoders
from loregym.envs.family import Family, TrainingData
from loregym.envs.registry import (
    env_attribute,
    family_of,
    import_env_module,
    make_envs,
    member_envs,
)
from loregym.errors import LoregymError, UnusableRunError
from loregym.evaluation.scores import dev_score
from loregym.runs.config import RunConfig
from loregym.runs.folder import BEST, CALIBRATION, CHECKPOINT, CONFIG, CURVE, RunFolder
from loregym.runs.history import CurvePoint
from loregym.runs.trained import TrainedAgent
from loregym.runs.trained_text import TrainedText
from loregym.storage import FilePath, locked
from loregym.training.answers import answers_digest, with_answers
from loregym.training.calibrating import calibrate, can_calibrate
from loregym.training.configuration import Request, check_same_request, new_config
from loregym.training.curves import draw_curve
from loregym.training.status import Status, StatusTracker
from loregym.training.user_envs import (
    changes_spaces,
    check_reward_is_paid,
    check_same_reward,
    paid_user_reward,
)

# Its arguments are the work done, the work in all, and a checkpoint if one was just saved.
Progress = Callable[[int, int, CurvePoint | None], None]
DevScorer = Callable[[Any], tuple[dict[str, float], float]]

_BUSY = "another process is training in"


def train(
    env_id: str,
    out: FilePath,
    *,
    agent: str | None = None,
    reward: str | Callable[..., Any] | None = None,
    seed: int | None = None,
    env_arguments: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: Progress = lambda *_: None,
    status: Callable[[Status], None] = lambda _: None,
) -> list[CurvePoint]:
    """Train an agent, and keep the checkpoint that scores best on dev.

    On a corpus, that checkpoint's confidences are then calibrated on dev.

    Args:
        env_id: A registered id, or "module:Id" for one that your module registers.
        out: A new or empty folder for the run.
        agent: "transformer" (the default on extraction), "paper", "ppo" (the default elsewhere),
            "dqn", "bc" or "dagger".
        reward: "gail" (the default on extraction), "env", or for the first two agents "supervised".
            On extraction it may be your own function or its "module:function", which the env
            then pays. The default agent for that is "ppo".
        seed: By default 0.
        env_arguments: For the env, such as `corpus`.
        settings: Values in place of the agent's tuned ones.
        resume: Go on with a stopped run in `out`. It ends as it would have without the stop.
        progress: A function of the work done, the work in all, and a new checkpoint or None.
        status: A function of what the run is doing, with its epoch and the time left.

    Returns:
        The learning curve, with a point for each checkpoint.
    """
    cpu_start = time.process_time()
    folder = RunFolder(Path(out))
    import_env_module(env_id)
    request = Request(env_id, agent, None, seed, env_arguments or {}, settings or {})
    request = request.with_user_reward(reward)
    resuming = resume and folder.has(CONFIG)
    if resuming:
        config = folder.config()
        check_same_request(config, request)
        config.check_encoder(config.encoder)
    else:
        folder.check_unused()
        config = new_config(request)

    family = family_of(config.env, **config.env_arguments)
    plan = load_agent(config.agent).plan(config.settings)
    history = folder.history() if resuming else []
    is_finished = len(history) == plan.checkpoints and folder.has(BEST)
    if not is_finished:
        _check_has_state(folder, history)
    tracker = StatusTracker(_first_status(config, plan.checkpoints, len(history)), status)
    arguments = config.env_arguments | request.reward_argument
    with (
        default_device(getattr(config.settings, "device", "auto")),
        watching_encoders(tracker.encode),
        closing(make_envs(config.env, plan.n_envs, **arguments)) as envs,
    ):
        env = member_envs(envs)[0]
        data = _training_data(family, env, config)
        paid = {"user_reward": paid_user_reward(env, request.user_reward)}
        current = _with_data(config, env, data).model_copy(update=paid)
        if resuming:
            check_same_reward(config, current)
            _check_same_data(folder, config, current)
        if is_finished:  # Making a learner could take minutes, to encode the corpus.
            _calibrate_once(folder, current, data, tracker)
            return history

        check_reward_is_paid(current, env)
        current = current.model_copy(update={"changed_spaces": changes_spaces(current, envs)})
        dev_arguments = arguments | family.dev_arguments(env)
        dev_score("random", config.env, dev_arguments, episodes=1)  # An unusable dev fails now.
        score = partial(
            dev_score, env_id=config.env, env_arguments=dev_arguments, episodes=plan.dev_episodes
        )
        learner = load_agent(config.agent).learner(current, envs)
        if data and data.answers:
            learner.add_answers(data.answers)
        with locked(folder.path, _BUSY):
            if not resuming:
                folder.create(current)
            loop = TrainingLoop(folder, current, learner, score)
            loop.start(data, envs)
            history = loop.run(progress, tracker, cpu_start)
        del learner, loop  # Calibration loads the best checkpoint, and needs their memory.
        _calibrate_once(folder, current, data, tracker)
        return history


def _check_has_state(folder: RunFolder, history: list[CurvePoint]) -> None:
    """A kill can leave the first point of the history without its checkpoint, but no later one."""
    if len(history) > 1 and not folder.has(CHECKPOINT):
        raise UnusableRunError(
            f"cannot resume {folder.path}: it has no {CHECKPOINT}, which an export leaves out; "
            "resume the original run, or train into a new folder"
        )


def _first_status(config: RunConfig, checkpoints: int, saved: int) -> Status:
    by_epoch = getattr(config.settings, "epochs", None) == checkpoints
    unit = "epoch" if by_epoch else "checkpoint"
    return Status(unit, min(saved + 1, checkpoints), checkpoints)


def _calibrate_once(
    folder: RunFolder, config: RunConfig, data: TrainingData | None, tracker: StatusTracker
) -> None:
    if data and can_calibrate(config, data) and not folder.has(CALIBRATION):
        tracker.calibrate()
        with locked(folder.path, _BUSY):
            calibrate(folder, data.dev)


def _training_data(family: Family, env: Any, config: RunConfig) -> TrainingData | None:
    split = family.split_of(env)
    if split in ("dev", "test"):
        raise LoregymError(f"training on the {split} split would leave nothing held out")
    data = family.training_data(env)
    answers = getattr(config.settings, "answers", None)
    return with_answers(data, Path(answers).expanduser()) if data and answers else data


def _with_data(config: RunConfig, env: Any, data: TrainingData | None) -> RunConfig:
    """The config with what the training env says of its data."""
    facts = {"oracle": env_attribute(env, "oracle_provenance")}
    if data:
        facts["training_schema"] = data.schema
        facts["goal"] = data.goal
        facts["data_hash"] = digest(data.train)
        facts["dev_hash"] = digest(data.dev)
        facts["answers_hash"] = answers_digest(data.answers)
    return config.model_copy(update=facts)


def _check_same_data(folder: RunFolder, stored: RunConfig, current: RunConfig) -> None:
    if stored.dev_hash not in (None, current.dev_hash):
        change = "its dev data has changed, so its checkpoints could not be compared"
    elif stored != current.model_copy(update={"dev_hash": stored.dev_hash}):
        change = "its training data has changed, or is read differently"
    else:
        return
    raise UnusableRunError(
        f"cannot resume {folder.path}: {change}; put the data back, or train into a new folder"
    )


class TrainingLoop:
    """Trains a learner into a run's folder, and keeps the checkpoint that scores best on dev."""

    def __init__(
        self, folder: RunFolder, config: RunConfig, learner: Learner, score: DevScorer
    ) -> None:
        self._folder = folder
        self._config = config
        self._learner = learner
        self._score = score
        self._history: list[CurvePoint] = []
        self._best_score = -math.inf

    def start(self, data: TrainingData | None, envs: VectorEnv) -> None:
        """Go back to the last checkpoint. If there is none, store what never changes in a run."""
        folder = self._folder
        state, self._history = folder.checkpoint()
        if state:
            self._learner.restore(state)
        else:
            self._save_constants(data)
        if state and not folder.has(BEST):
            logging.getLogger("loregym").warning(
                "%s was missing, so the last checkpoint takes its place.", folder.path / BEST
            )
            folder.save_best(self._learner.weights())
        if folder.has(BEST):
            # The score to beat is measured, since the history need not be that of this file.
            _, self._best_score = self._score(TrainedAgent(folder.path).policy(envs))

    def run(self, progress: Progress, tracker: StatusTracker, cpu_start: float) -> list[CurvePoint]:
        """Train to the end, and return the whole learning curve."""
        learner = self._learner
        clock = _Clock(self._history, cpu_start)

        def tick() -> None:
            tracker.train(len(self._history) + 1, learner.done, learner.total)
            progress(learner.done, learner.total, None)

        with closing(configure(str(self._folder.path / "tensorboard"), ["tensorboard"])) as logger:
            learner.log_to(logger)
            while learner.done < learner.total:
                seed = _seed(self._config.seed, learner.done)
                train_return = learner.train_to_checkpoint(seed, tick)
                figures, score = self._score(learner.policy)
                point = CurvePoint(
                    steps=learner.steps,
                    seconds=clock.seconds(),
                    cpu_seconds=clock.cpu_seconds(),
                    train_return=train_return,
                    dev=figures,
                    score=score,
                )
                _log(logger, point)
                self._save(point)
                progress(learner.done, learner.total, point)
        return self._history

    def _save_constants(self, data: TrainingData | None) -> None:
        if data:
            trained_on = (*data.train, *as_documents(data.answers))
            self._folder.save_trained_text(TrainedText.of(trained_on, data.dev, data.test))
        frozen = self._learner.frozen_parts()
        if frozen:
            self._folder.save_frozen_parts(frozen)

    def _save(self, point: CurvePoint) -> None:
        if point.score >= self._best_score:
            self._best_score = point.score
            self._folder.save_best(self._learner.weights())
        self._history.append(point)
        config = self._config
        title = f"{config.env}, {config.agent}, {config.reward} reward"
        draw_curve(self._folder.path / CURVE, title, self._history)
        self._folder.save_checkpoint(self._learner.state(), self._history)


def _seed(run_seed: int, done: int) -> int:
    """It is hashed, since SB3 seeds env i with seed + i and close seeds would share episodes."""
    return int(np.random.SeedSequence([run_seed, done]).generate_state(1)[0]) // 2


def _log(logger: Logger, point: CurvePoint) -> None:
    for name, value in point.dev.items():
        logger.record(f"dev/{name}", value)
    logger.record("rollout/ep_rew_mean", point.train_return)
    logger.dump(point.steps)


class _Clock:
    """The time that a run has taken, over all the processes that have trained it."""

    def __init__(self, history: list[CurvePoint], cpu_start: float) -> None:
        self._start = time.monotonic() - (history[-1].seconds if history else 0)
        self._cpu_start = cpu_start
        self._cpu_before = history[-1].cpu_seconds if history else 0.0

    def seconds(self) -> float:
        return round(time.monotonic() - self._start, 1)

    def cpu_seconds(self) -> float | None:
        if self._cpu_before is None:
            return None
        return round(self._cpu_before + time.process_time() - self._cpu_start, 1)
