"""The one way to train: legs of learning, each followed by a dev score and a checkpoint."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecEnv

from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.network import texts_of
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.learner import Learner
from loregym.agents.settings import SB3_AGENTS
from loregym.agents.weights import frozen_state
from loregym.devices import default_device
from loregym.envs.making import is_extraction
from loregym.errors import LoregymError
from loregym.evaluation.scores import evaluate, headline
from loregym.runs.folder import Run, RunConfig
from loregym.runs.history import Checkpoint
from loregym.storage import FilePath, locked
from loregym.training import configuration
from loregym.training.curves import draw_curve
from loregym.wrappers.sb3_adapter import make_vec_env

Progress = Callable[
    [int, int, Checkpoint | None], None
]  # work done, work in all, and a new checkpoint


def train(
    env_id: str,
    out: FilePath,
    *,
    agent: str | None = None,
    reward: str | None = None,
    seed: int | None = None,
    env_arguments: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    resume: bool = False,
    progress: Progress = lambda *_: None,
) -> list[Checkpoint]:
    """Train an agent into the folder `out`, and return its learning curve.

    `agent` is "transformer" (the default on extraction), "paper", "ppo" (the default elsewhere) or "dqn".
    `reward` is "gail" (the default on extraction), "env", or for the first two "supervised". `settings`
    override the tuned ones. With `resume`, a stopped run goes on, and ends as it would have without the stop.
    """
    run, began = Run(Path(out)), time.process_time()
    choices = {
        k: v for k, v in {"agent": agent, "reward": reward, "seed": seed}.items() if v is not None
    }
    request = (env_id, choices, env_arguments or {}, settings or {})
    if resumed := resume and run.exists:
        config = run.config()
        configuration.check_same_request(config, *request)
        config.check_encoder(config.encoder)
    else:
        run.check_unused()
        config = configuration.new_config(*request)

    count = config.settings.n_envs if config.agent in SB3_AGENTS else 1
    with (
        default_device(getattr(config.settings, "device", "auto")),
        closing(make_vec_env(config.env, count, **config.env_arguments)) as venv,
    ):
        described = configuration.with_data(config, venv)
        if (
            resumed
            and described.model_copy(update={"trained_windows": config.trained_windows}) != config
        ):
            raise LoregymError(f"cannot resume {run.folder}: its training data has changed")
        if resumed and config.agent not in SB3_AGENTS:
            history = run.checkpoint()[1]
            if (
                len(history) == config.settings.epochs
            ):  # Making its learner would encode the corpus again.
                return history
        dev = _dev_arguments(config, venv)
        trial: dict[str, Any] = dev | {"episodes": 1}
        evaluate(
            "random", config.env, **trial
        )  # If dev is unusable, fail now and not after the first leg.
        learner = new_learner(config, venv)
        with locked(run.folder, "another process is training in"):
            if not resumed:
                run.create(described)
            return _learn(run, described, learner, dev, progress, began)


def new_learner(config: RunConfig, venv: VecEnv) -> Learner | Trainer:
    """The run's learner before its first step."""
    if config.agent in SB3_AGENTS:
        return Learner(config.agent, config.settings, venv, config.reward == "gail", config.seed)
    task = venv.get_attr("task")[0]
    torch.manual_seed(config.seed)
    extractor = Extractor.untrained(config.agent, task.batch.process, config.settings, task.windows)
    dev = task.corpus.splits.get("dev", ())
    extractor.network.remember(
        texts_of(extractor.process, list(dict.fromkeys((*task.windows, *dev))))
    )
    return Trainer(extractor, config.settings, task.windows, config.reward)


def _learn(
    run: Run,
    config: RunConfig,
    learner: Learner | Trainer,
    dev: dict[str, Any],
    progress: Progress,
    began: float,  # on the CPU's clock
) -> list[Checkpoint]:
    state, history = run.checkpoint()
    if state:
        learner.restore(state)
    elif isinstance(learner, Trainer):
        run.save_blueprint(learner.policy.blueprint, frozen_state(learner.policy.network))
    del state
    started = time.monotonic() - (history[-1].seconds if history else 0)
    spent = history[-1].cpu_seconds if history else 0.0
    with closing(configure(str(run.folder / "tensorboard"), ["tensorboard"])) as logger:
        if isinstance(learner, Learner):
            learner.model.set_logger(logger)
        while learner.done < learner.total:
            # Hashed: SB3 seeds env i with seed + i, so neighbouring seeds would share their episodes.
            seed = (
                int(np.random.SeedSequence([config.seed, learner.done]).generate_state(1)[0]) // 2
            )
            earned = learner.leg(seed, lambda: progress(learner.done, learner.total, None))

            figures, score = headline(config.env, evaluate(learner.policy, config.env, **dev))
            point = Checkpoint(
                steps=learner.steps,
                seconds=round(time.monotonic() - started, 1),
                cpu_seconds=None
                if spent is None
                else round(spent + time.process_time() - began, 1),
                train_return=earned,
                dev=figures,
                score=score,
            )
            if all(score >= earlier.score for earlier in history):
                run.save_best(learner.weights())
            history.append(point)
            for name, value in figures.items():
                logger.record(f"dev/{name}", value)
            logger.record("rollout/ep_rew_mean", point.train_return)
            logger.dump(point.steps)
            draw_curve(
                run.folder / "curve.png",
                f"{config.env}, {config.agent}, {config.reward} reward",
                history,
            )
            run.save_checkpoint(learner.state(), history)
            progress(learner.done, learner.total, point)
    return history


def _dev_arguments(config: RunConfig, venv: VecEnv) -> dict[str, Any]:
    """What `evaluate` is given at each checkpoint."""
    arguments = {
        **config.env_arguments,
        "split": "dev",
        "episodes": getattr(config.settings, "dev_episodes", None),
    }
    if not is_extraction(config.env):
        return arguments
    task = venv.get_attr("task")[0]
    if task.arguments.split == "all":
        logging.getLogger("loregym").warning(
            "With split=all, the dev scores are on the training windows."
        )
        arguments["split"] = "all"
    elif not any(window.events for window in task.corpus.splits.get("dev", ())):
        raise LoregymError(
            f"{task.corpus.name} has no dev events to choose a checkpoint by; add documents with events, "
            "or train on everything with --env-arg split=all"
        )
    return arguments | {
        "corpus": task.corpus,
        "format": None,
        "corpus_options": None,
        "schema": task.schema,
    }
