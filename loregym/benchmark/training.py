"""The one way to train: legs of learning, each followed by a dev score and a checkpoint."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecEnv

from loregym.agents.learner import Learner
from loregym.agents.weights import state_of
from loregym.benchmark import planning
from loregym.benchmark.curves import draw_curve
from loregym.benchmark.evaluation import evaluate, headline
from loregym.benchmark.runs import Checkpoint, Run, RunConfig
from loregym.envs.making import is_extraction
from loregym.errors import LoregymError
from loregym.wrappers.sb3_adapter import make_vec_env

Progress = Callable[[int, int, Checkpoint | None], None]  # steps done, steps in all, and a new checkpoint


def train(
    env_id: str,
    out: str | os.PathLike[str],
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

    `agent` is "ppo" or "dqn"; `reward` is "gail" (the default on extraction) or "env". `settings` override
    the tuned ones. With `resume`, a stopped run goes on, and ends exactly as it would have without the stop.
    """
    run = Run(Path(out))
    choices = {k: v for k, v in {"agent": agent, "reward": reward, "seed": seed}.items() if v is not None}
    request = (env_id, choices, env_arguments or {}, settings or {})
    if resumed := resume and run.exists:
        config = run.config()
        planning.check_same_request(config, *request)
        config.check_encoder(config.env_arguments.get("encoder"))
    else:
        run.check_unused()
        config = planning.new_config(*request)

    with closing(make_vec_env(config.env, config.settings.n_envs, **config.env_arguments)) as venv:
        described = planning.with_data(config, venv)
        if resumed and described != config:
            raise LoregymError(f"cannot resume {run.folder}: its training data has changed")
        learner = Learner(config.agent, config.settings, venv, config.reward == "gail", config.seed)
        dev = _dev_arguments(config, venv)
        trial: dict[str, Any] = dev | {"episodes": 1}
        evaluate("random", config.env, **trial)  # If dev is unusable, fail now and not after the first leg.
        with run.locked():
            if not resumed:
                run.create(described)
            return _learn(run, described, learner, dev, progress)


def _learn(
    run: Run, config: RunConfig, learner: Learner, dev: dict[str, Any], progress: Progress
) -> list[Checkpoint]:
    state, history = run.checkpoint()
    if state:
        learner.restore(state)
    model, total, legs = learner.model, config.settings.steps, config.settings.checkpoints
    started = time.monotonic() - (history[-1].seconds if history else 0)
    with closing(configure(str(run.folder / "tensorboard"), ["tensorboard"])) as logger:
        model.set_logger(logger)
        while (done := model.num_timesteps) < total:
            until = -(-total * (done * legs // total + 1) // legs)
            # Hashed: SB3 seeds env i with seed + i, so neighbouring seeds would share their episodes.
            seed = int(np.random.SeedSequence([config.seed, done]).generate_state(1)[0]) // 2
            model.ep_info_buffer = None
            learner.learn(until, seed, _Ticks(progress, total))

            figures, score = headline(config.env, evaluate(model.policy, config.env, **dev))
            returns = [float(episode["r"]) for episode in model.ep_info_buffer]
            point = Checkpoint(
                steps=model.num_timesteps,
                seconds=round(time.monotonic() - started, 1),
                train_return=fmean(returns) if returns else None,
                dev=figures,
                score=score,
            )
            if all(score >= earlier.score for earlier in history):
                run.save_best(state_of(model.policy))
            history.append(point)
            for name, value in figures.items():
                logger.record(f"dev/{name}", value)
            logger.record("rollout/ep_rew_mean", point.train_return)
            logger.dump(point.steps)
            draw_curve(
                run.folder / "curve.png", f"{config.env}, {config.agent}, {config.reward} reward", history
            )
            run.save_checkpoint(learner.state(), history)
            progress(point.steps, total, point)
    return history


def _dev_arguments(config: RunConfig, venv: VecEnv) -> dict[str, Any]:
    """What `evaluate` is given at each checkpoint."""
    arguments = {**config.env_arguments, "split": "dev", "episodes": config.settings.dev_episodes}
    if not is_extraction(config.env):
        return arguments
    task = venv.get_attr("task")[0]
    if task.arguments.split == "all":
        logging.getLogger("loregym").warning("With split=all, the dev scores are on the training windows.")
        arguments["split"] = "all"
    elif not any(window.events for window in task.corpus.splits.get("dev", ())):
        raise LoregymError(
            f"{task.corpus.name} has no dev events to choose a checkpoint by; add documents with events, "
            "or train on everything with --env-arg split=all"
        )
    return arguments | {"corpus": task.corpus, "format": None, "corpus_options": None, "schema": task.schema}


class _Ticks(BaseCallback):
    def __init__(self, progress: Progress, total: int) -> None:
        super().__init__()
        self._progress, self._total = progress, total

    def _on_step(self) -> bool:
        self._progress(self.num_timesteps, self._total, None)
        return True
