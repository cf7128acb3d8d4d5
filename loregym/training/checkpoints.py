"""The one training loop: learn for a while, score on dev, save a checkpoint, and repeat."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.logger import Logger, configure

from loregym.agents.interfaces import Learner
from loregym.runs.config import RunConfig
from loregym.runs.folder import BEST, CURVE, RunFolder
from loregym.runs.history import CurvePoint
from loregym.runs.trained import TrainedAgent
from loregym.runs.trained_text import TrainedText
from loregym.training.curves import draw_curve
from loregym.training.status import StatusTracker

# Its arguments are the work done, the work in all, and a checkpoint if one was just saved.
Progress = Callable[[int, int, CurvePoint | None], None]
DevScorer = Callable[[Any], tuple[dict[str, float], float]]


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

    def start(self, trained_text: TrainedText | None, envs: VectorEnv) -> None:
        """Go back to the last checkpoint. If there is none, store what never changes in a run."""
        folder = self._folder
        state, self._history = folder.checkpoint()
        if state:
            self._learner.restore(state)
        else:
            self._save_constants(trained_text)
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

    def _save_constants(self, trained_text: TrainedText | None) -> None:
        if trained_text:
            self._folder.save_trained_text(trained_text)
        frozen = self._learner.frozen_parts()
        if frozen:
            self._folder.save_frozen_parts(frozen)

    def _save(self, point: CurvePoint) -> None:
        if point.score >= self._best_score or self._config.keeps == "last":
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
