"""An SB3 callback that logs a model's dev scores while it trains, and keeps the best model."""

import math
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3.common.callbacks import BaseCallback

from loregym.agents.env_facts import id_and_arguments
from loregym.envs.registry import family_of, import_env_module, make_envs, member_envs, split_id
from loregym.envs.spaces import can_read
from loregym.errors import LoregymError
from loregym.evaluation.scores import dev_score
from loregym.outputs import check_folder
from loregym.storage import FilePath, atomic

BEST_MODEL = "best_model.zip"
BEST_NORMALIZER = "best_vec_normalize.pkl"
_OWN_ID = "register the wrapped env under an id of its own, and give that to DevCallback as env_id"


class DevCallback(BaseCallback):
    """Scores the model on dev as `loregym.evaluate` does, and saves it when it is the best so far.

    It scores before the first step, every so many steps, and after the last. SB3's log and
    TensorBoard get the figures as `dev/TC`, `dev/return` and so on. The best model is chosen as
    `loregym train` chooses its checkpoint. It never reads the test split.

    Args:
        folder: Where to keep `best_model.zip`, and `best_vec_normalize.pkl` if the env has a
            `VecNormalize`. With None, nothing is saved.
        every: The steps between two scores, counted over all envs.
        episodes: How many episodes to score. By default it is as many as `evaluate` plays.
        env_id: The id to score on. By default it is the training env's, with its arguments.
        overwrite: Whether a best model that is already in the folder may be replaced.
        **env_arguments: For the dev env, over those of the training env.

    Attributes:
        history: The figures at each number of steps, such as `{20000: {"TC": 31.0, "AC": 2.5}}`.
        best_score: The highest of the numbers by which the best model is chosen.
    """

    def __init__(
        self,
        folder: FilePath | None = None,
        every: int = 20_000,
        *,
        episodes: int | None = None,
        env_id: str | None = None,
        overwrite: bool = False,
        **env_arguments: Any,
    ) -> None:
        super().__init__()
        if every < 1 or (episodes is not None and episodes < 1):
            raise LoregymError(f"every and episodes must be at least 1, not {every} and {episodes}")
        if "split" in env_arguments:
            raise LoregymError("DevCallback scores dev alone; for another split, use evaluate")
        self.folder = None if folder is None else Path(folder)
        if self.folder and (self.folder / BEST_MODEL).exists() and not overwrite:
            raise LoregymError(
                f"{self.folder / BEST_MODEL} exists; name another folder, or pass overwrite=True"
            )
        if self.folder:
            check_folder(self.folder, overwrite=True, names=(BEST_MODEL, BEST_NORMALIZER))
        self.every = every
        self.history: dict[int, dict[str, float]] = {}
        self.best_score = -math.inf
        self._episodes = episodes
        self._given_id = env_id
        self._given_arguments = env_arguments

    def _on_training_start(self) -> None:
        self._env_id, arguments = self._training_task()
        arguments |= self._given_arguments
        family = family_of(self._env_id, **arguments)
        with closing(make_envs(self._env_id, 1, **arguments)) as envs:
            self._check_spaces(envs)
            self._arguments = arguments | family.dev_arguments(member_envs(envs)[0])
        self._score()  # An unusable dev split fails now, and not after hours.

    def _on_step(self) -> bool:
        if self.num_timesteps // self.every > self._scored_at // self.every:
            self._score()
        return True

    def _on_training_end(self) -> None:
        self._score()

    def _training_task(self) -> tuple[str, dict[str, Any]]:
        """Return the id to score on, and the training env's arguments if that is its own id."""
        env_id, arguments = id_and_arguments(self.training_env)
        if self._given_id is not None:
            import_env_module(self._given_id)
            is_same = split_id(self._given_id)[1] == env_id
            return self._given_id, arguments if is_same else {}
        if env_id is None:
            raise LoregymError(f"the training env was not made from an id; {_OWN_ID}")
        for kind in (gym.ObservationWrapper, gym.ActionWrapper):
            if any(self.training_env.env_is_wrapped(kind)):
                raise LoregymError(
                    f"the training env has an {kind.__name__}, which dev may lack; {_OWN_ID}"
                )
        return env_id, arguments

    def _check_spaces(self, envs: gym.vector.VectorEnv) -> None:
        same_shape = can_read(self.model.observation_space, envs.single_observation_space)
        if not same_shape or envs.single_action_space != self.model.action_space:
            raise LoregymError(
                f"the training env's observations or actions are not those of {self._env_id}; "
                f"{_OWN_ID}"
            )

    def _score(self) -> None:
        steps = self.model.num_timesteps
        figures, score = dev_score(self.model, self._env_id, self._arguments, self._episodes)
        self._scored_at = steps
        self.history[steps] = figures
        for name, value in figures.items():
            self.logger.record(f"dev/{name}", value)
        self.logger.record("time/total_timesteps", steps, exclude="tensorboard")
        self.logger.dump(steps)
        if score > self.best_score:
            self.best_score = score
            if self.folder:
                self._save(self.folder)

    def _save(self, folder: Path) -> None:
        normalizer = self.model.get_vec_normalize_env()
        if normalizer:
            with atomic(folder / BEST_NORMALIZER) as scratch:
                normalizer.save(str(scratch))
        else:
            (folder / BEST_NORMALIZER).unlink(missing_ok=True)  # It would be another model's.
        with atomic(folder / BEST_MODEL) as scratch:
            self.model.save(scratch)
