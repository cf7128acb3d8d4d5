"""The budget of steps, and the counted envs that a user's agent is given to train on."""

import os
import time
from typing import TYPE_CHECKING, Any

import gymnasium as gym

from loregym.benchmark.entries import TrainingRecord
from loregym.benchmark.jobs import Job
from loregym.envs.events.user_reward import is_user_reward, reward_name
from loregym.envs.registry import env_spec
from loregym.errors import LoregymError
from loregym.evaluation.scores import dev_score
from loregym.runs.history import CurvePoint

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv


class TrainingBudget:
    """The task's training envs, whose steps all count towards the budget `steps`."""

    def __init__(self, job: Job) -> None:
        self.env_id = job.task.env
        self.steps = job.task.steps
        self.seed = job.seed
        self.spent = 0
        self._arguments = job.env_arguments
        self._process = os.getpid()
        self._began = time.monotonic()
        self._began_on_cpu = time.process_time()
        self._curve: list[CurvePoint] = []
        self._made = 0

    def make_env(self) -> gym.Env:
        """Return a seeded training env, whose steps count against the budget."""
        env = _StepCounter(gym.make(self.env_id, **self._arguments), self)
        env.reset(seed=self._next_seed(1))
        env.action_space.seed(self._next_seed(1))
        return env

    def make_vec_env(self, n_envs: int) -> "VecEnv":
        """As `loregym.make_vec_env`."""
        from loregym.wrappers.sb3_adapter import make_vec_env  # needs torch

        seed = self._next_seed(n_envs)
        # A job's CPU time is that of its own process.
        venv = make_vec_env(self.env_id, n_envs, seed, processes=1, **self._arguments)
        step = venv.step_async

        def counted(actions: Any) -> None:
            self.spend(n_envs)
            step(actions)

        venv.step_async = counted  # type: ignore[method-assign]
        return venv

    def score(self, policy: Any, episodes: int | None = None) -> float:
        """Score a policy on dev, at no cost in steps, and add the point to its learning curve."""
        arguments = self._arguments | {"split": "dev"}
        figures, score = dev_score(policy, self.env_id, arguments, episodes)
        seconds = time.monotonic() - self._began
        point = CurvePoint(
            steps=self.spent, seconds=seconds, train_return=None, dev=figures, score=score
        )
        self._curve.append(point)
        return score

    def spend(self, steps: int) -> None:
        """Count steps against the budget, and refuse any that would pass it."""
        if os.getpid() != self._process:
            raise LoregymError(
                "steps in another process cannot be counted; use training.make_vec_env"
            )
        if self.spent + steps > self.steps:
            raise LoregymError(
                f"the task's budget of {self.steps:,} steps is spent "
                "(SB3 rounds up to whole rollouts)"
            )
        self.spent += steps

    def record(self, policy: Any) -> TrainingRecord:
        """Describe the training that gave this policy."""
        reported = getattr(policy, "num_timesteps", None)  # An SB3 model keeps its own count.
        reward = (env_spec(self.env_id).kwargs | self._arguments).get("reward")
        return TrainingRecord(
            steps=self.spent,
            uncounted=isinstance(reported, int) and reported > self.spent,
            cpu_seconds=time.process_time() - self._began_on_cpu,
            curve=self._curve,
            user_reward=reward_name(reward) if is_user_reward(reward) else None,
        )

    def _next_seed(self, count: int) -> int:
        """Return a seed that no other job's env has, and that lies below those of dev and test."""
        self._made += count
        return (self.seed * 2**16 + self._made - count) % 2**31


class _StepCounter(gym.Wrapper):
    def __init__(self, env: gym.Env, training: TrainingBudget) -> None:
        super().__init__(env)
        self._training = training

    def step(self, action: Any) -> Any:
        self._training.spend(1)
        return super().step(action)
