"""The agents `bc` and `dagger`, which fit `ppo`'s policy to an expert's actions.

Behaviour cloning sees only the states of the expert's own episodes. DAgger (Ross, Gordon and
Bagnell 2011) plays by itself, and asks the expert what it would have done in each state.
"""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import VectorEnv
from pydantic import ConfigDict, PositiveInt
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy

from loregym.agents.forced_queries import ForcedQueryPolicy
from loregym.agents.interfaces import Learner, Tensors, TrainingConfig
from loregym.agents.sb3 import cloning
from loregym.agents.sb3.agent import PolicyAgent
from loregym.agents.sb3.recordings import run_demonstrations, without_heads
from loregym.agents.sb3.settings import SB3Settings, Schedule, Share, value_at
from loregym.agents.sb3.teachers import LiveExpert, Recording, Teacher
from loregym.agents.table import SHARED_WITH_PPO
from loregym.agents.weights import load_state, prefixed, state_of, unprefixed
from loregym.devices import choose_device
from loregym.envs.registry import make_envs, member_envs
from loregym.errors import LoregymError
from loregym.linear import quickened
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.recorder import WithoutRepeats
from loregym.wrappers.sb3_adapter import SB3Adapter
from loregym.wrappers.states import StateReader

# A small recording is learned long before `steps`, so it is drawn only so many times over.
_EPOCHS = 50
_LEAST_STEPS = 64_000


class ImitationSettings(SB3Settings):
    """The settings of `bc` and `dagger`. `steps` counts the examples drawn, with repeats."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    learning_rate: Schedule = (3e-3, 0.0)
    batch_size: PositiveInt | None = None  # by default, as `_batch_size` says
    device: str = "auto"
    episodes: PositiveInt | None = None  # bc: how many of the expert's episodes it sees
    balance: Share = cloning.BALANCE  # bc: how much more a recording's rare actions weigh
    expert_end: Share = 0.1  # dagger: the share of the run over which the expert hands over


def _batch_size(steps: int) -> int:
    """Return a size that gives about 1,000 updates, since smaller batches only cost time."""
    return min(max(steps // 1000, 64), 512)


class ImitationLearner(Learner):
    """Takes a gradient step on its teacher's examples for every `batch_size` steps."""

    def __init__(
        self,
        policy: BasePolicy,
        teacher: Teacher,
        settings: ImitationSettings,
        expert_share: Callable[[float], float],
    ) -> None:
        """`expert_share` is a function of the share of the run that is done."""
        self.policy = policy
        self.total = settings.steps
        self._weights = None
        if isinstance(teacher, Recording):
            self._weights = cloning.action_weights(teacher.states, settings.balance)
            self.total = min(settings.steps, max(_LEAST_STEPS, _EPOCHS * teacher.states.size))
        self._batch_size = settings.batch_size or _batch_size(self.total)
        self._teacher = teacher
        self._settings = settings
        self._expert_share = expert_share
        self._logger: Logger | None = None

    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> float | None:
        settings = self._settings
        until = self.next_checkpoint(settings.checkpoints)
        rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        self._teacher.returns.clear()

        losses = []
        while self.steps < until:
            progress = self.steps / self.total
            self.steps = self.done = min(self.steps + self._batch_size, until)
            examples = self._teacher.examples(self.steps, self._expert_share(progress))
            rate = value_at(settings.learning_rate, progress)
            loss = cloning.fit(self.policy, examples, rng, 1, rate, self._batch_size, self._weights)
            losses.append(loss)
            tick()
        if self._logger:
            self._logger.record("train/loss", fmean(losses))
        return fmean(self._teacher.returns) if self._teacher.returns else None

    def log_to(self, logger: Logger) -> None:
        self._logger = logger

    def weights(self) -> Tensors:
        return state_of(self.policy)

    def state(self) -> Tensors:
        policy = prefixed("policy", state_of(self.policy, self.policy.optimizer))
        teacher = prefixed("teacher", self._teacher.state())
        return {"steps": torch.tensor(self.steps)} | policy | teacher

    def restore(self, state: Tensors) -> None:
        self._teacher.restore(unprefixed("teacher", state))
        self.steps = self.done = int(state["steps"])
        load_state(self.policy, self.policy.optimizer, unprefixed("policy", state))


@dataclass(frozen=True)
class ImitationAgent(PolicyAgent):
    """Behaviour cloning, or DAgger if the learner `takes_over` the play from the expert."""

    takes_over: bool

    settings_class = ImitationSettings

    def setting_names(self) -> set[str]:
        shared = {*SHARED_WITH_PPO, "batch_size", "device"}
        if self.takes_over:
            return shared | {"expert_end"}
        return shared | {"demonstrations", "episodes", "balance"}

    def check(self, config: TrainingConfig, overrides: Mapping[str, Any]) -> None:
        is_recorded = config.settings.demonstrations or config.settings.episodes
        if "balance" in overrides and not is_recorded:
            raise LoregymError("the setting balance applies only with demonstrations or episodes")

    def learner(self, config: TrainingConfig, envs: VectorEnv) -> ImitationLearner:
        settings: ImitationSettings = config.settings
        actions = envs.single_action_space
        if not isinstance(actions, gym.spaces.Discrete) or actions.start:
            raise LoregymError(
                f"the {config.agent} agent takes Discrete actions that start at 0, not {actions}"
            )
        torch.manual_seed(config.seed)
        policy = self.new_policy(config, envs.single_observation_space, actions)
        policy = quickened(policy.to(choose_device(settings.device)), settings.precision)

        def expert_share(progress: float) -> float:
            if not self.takes_over:
                return 1.0
            return max(0.0, 1 - progress / settings.expert_end) if settings.expert_end else 0.0

        return ImitationLearner(policy, self._teacher(config, envs, policy), settings, expert_share)

    def _teacher(self, config: TrainingConfig, envs: VectorEnv, policy: BasePolicy) -> Teacher:
        settings: ImitationSettings = config.settings
        venv = SB3Adapter(envs)
        reader = StateReader(venv)
        if settings.demonstrations:
            recorded = run_demonstrations(config, settings.episodes)
            return Recording(without_heads(recorded).checked(reader))
        if not reader.has_expert:
            raise LoregymError(
                f"{config.env} has no expert_action(); record some episodes, and train with "
                "--agent bc --set demonstrations=PATH"
            )
        # It is hashed, so that it lies below the seeds of dev and test.
        seed = int(np.random.SeedSequence(config.seed).generate_state(1)[0]) // 2
        if not settings.episodes:
            return LiveExpert(venv, policy, seed, settings.steps)
        with closing(make_envs(config.env, 1, **config.env_arguments)) as single:
            env = WithoutRepeats(member_envs(single)[0])
            recorded = Demonstrations.record(env, settings.episodes, seed=seed)
        return Recording(recorded.checked(reader))


BC = ImitationAgent(ForcedQueryPolicy, takes_over=False)
DAGGER = ImitationAgent(ForcedQueryPolicy, takes_over=True)
