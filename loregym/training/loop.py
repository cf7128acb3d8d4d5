"""`train`: from a request to a finished run, by way of its env, its learner and its checkpoints."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from gymnasium.vector import VectorEnv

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
from loregym.runs.folder import BEST, CALIBRATION, CHECKPOINT, CONFIG, RunFolder
from loregym.runs.history import CurvePoint
from loregym.runs.trained_text import TrainedText
from loregym.storage import FilePath, locked
from loregym.training.answers import answers_digest, with_answers
from loregym.training.calibrating import calibrate, can_calibrate
from loregym.training.checkpoints import Progress, TrainingLoop
from loregym.training.configuration import Request, check_same_request, new_config
from loregym.training.small_dev import is_too_small, small_dev_warning
from loregym.training.starting import check_same_start, config_from, starting_point
from loregym.training.status import Status, StatusTracker
from loregym.training.user_envs import (
    changes_spaces,
    check_reward_is_paid,
    check_same_reward,
    paid_user_reward,
)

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
    start_from: FilePath | None = None,
    resume: bool = False,
    progress: Progress = lambda *_: None,
    status: Callable[[Status], None] = lambda _: None,
) -> list[CurvePoint]:
    """Train an agent, and keep the checkpoint that scores best on dev.

    On a corpus, that checkpoint's confidences are then calibrated on dev. If dev is too small to
    choose by, the last checkpoint is kept.

    Args:
        env_id: A registered id, or "module:Id" for one that your module registers.
        out: A new or empty folder for the run.
        agent: "transformer" (the default on extraction), "paper", "ppo" (the default elsewhere),
            "dqn", "bc" or "dagger".
        reward: "gail", "env", or for the first two agents "supervised". The default is
            "supervised" for "transformer", else "gail" on extraction, and "env" elsewhere. On
            extraction it may be your own function or its "module:function", which the env then
            pays. The default agent for that is "ppo".
        seed: By default 0.
        env_arguments: For the env, such as `corpus`.
        settings: Values in place of the agent's tuned ones.
        start_from: A run whose weights to start from, even if the corpus has new labels. It also
            gives the agent, the env arguments and the settings that you leave out.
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
        if start_from:
            check_same_start(config, start_from)
    else:
        folder.check_unused()
        config = config_from(start_from, request) if start_from else new_config(request)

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
        if data and not resuming and is_too_small(data):
            current = current.model_copy(update={"keeps": "last"})
            logging.getLogger("loregym").warning(small_dev_warning(data))
        learner, trained_text = _new_learner(current, envs, data)
        with locked(folder.path, _BUSY):
            if not resuming:
                folder.create(current)
            loop = TrainingLoop(folder, current, learner, score)
            loop.start(trained_text, envs)
            history = loop.run(progress, tracker, cpu_start)
        del learner, loop  # Calibration loads the best checkpoint, and needs their memory.
        _calibrate_once(folder, current, data, tracker)
        return history


def _new_learner(
    config: RunConfig, envs: VectorEnv, data: TrainingData | None
) -> tuple[Learner, TrainedText | None]:
    """Return a learner before its first step, and all the text that it will have trained on."""
    agent = load_agent(config.agent)
    trained_text = None
    if data:
        trained_on = (*data.train, *as_documents(data.answers))
        trained_text = TrainedText.of(trained_on, data.dev, data.test)
    if config.started_from:
        start, earlier_text = starting_point(config, member_envs(envs)[0], data)
        learner = agent.learner_from(start, config, envs)
        if earlier_text and trained_text:
            trained_text = earlier_text.followed_by(trained_text)
    else:
        learner = agent.learner(config, envs)
    if data and data.answers:
        learner.add_answers(data.answers)
    return learner, trained_text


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
