"""What an agent must provide to be trained, stored, evaluated and entered on the leaderboard."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

import gymnasium as gym
from gymnasium.vector import VectorEnv
from pydantic import BaseModel, NonNegativeInt, ValidationInfo, field_validator

from loregym.agents.rollouts import Player
from loregym.agents.table import learning_agents
from loregym.corpora.answers import Answer
from loregym.corpora.schema import Schema
from loregym.envs.events.process import DecisionProcess, Goal
from loregym.envs.family import EpisodeResult
from loregym.errors import LoregymError

if TYPE_CHECKING:
    from stable_baselines3.common.logger import Logger
    from torch import Tensor

Tensors = Mapping[str, "Tensor"]


class TrainingConfig(BaseModel, frozen=True):
    """Everything that a run was asked to do, with all defaults filled in."""

    env: str
    env_arguments: dict[str, Any]
    agent: str
    reward: str
    seed: NonNegativeInt
    settings: Any  # of the agent's `settings_class`
    # On a corpus, these say which decisions the env asks for.
    training_schema: Schema | None = None
    goal: Goal | None = None

    def process(self) -> DecisionProcess:
        """The decision process of a run on a corpus."""
        assert self.training_schema and self.goal
        gold_entities = self.env_arguments.get("gold_entities", False)
        return DecisionProcess(self.training_schema, self.goal, gold_entities)

    @field_validator("agent")
    @classmethod
    def _known(cls, agent: str) -> str:
        if agent not in learning_agents():
            raise ValueError(f"choose from {', '.join(learning_agents())}, not {agent!r}")
        return agent

    @field_validator("settings")
    @classmethod
    def _of_the_agent(cls, settings: Any, info: ValidationInfo) -> Any:
        if "agent" not in info.data:  # Its own error is reported.
            return settings
        agent = load_agent(info.data["agent"])
        return agent.settings_class.model_validate(settings)


class TrainingPlan(NamedTuple):
    """How the training loop runs an agent."""

    checkpoints: int
    n_envs: int = 1
    dev_episodes: int | None = None  # by default, as many as `evaluate` plays


class FrozenParts(NamedTuple):
    """What a policy needs beside its trained weights. It is stored once, when a run starts."""

    description: dict[str, Any]  # JSON
    tensors: Tensors


class StoredWeights(NamedTuple):
    """A run's best policy, as it was read from its folder."""

    folder: Path  # for messages
    weights: Tensors
    frozen: Callable[[], FrozenParts]


class StartingPoint(NamedTuple):
    """An earlier run, whose weights a new one starts from."""

    config: TrainingConfig
    stored: StoredWeights
    is_new: Sequence[bool]  # for each training window: whether the earlier run lacked it


class Learner(ABC):
    """An agent in training. Its work between two checkpoints depends only on `state` and a seed."""

    policy: Any  # anything that `evaluate` takes
    steps: int = 0  # env steps taken so far
    done: int = 0  # work done so far, in any unit
    total: int  # Training ends when `done` reaches it.

    @abstractmethod
    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> float | None:
        """Train, calling `tick` often. Return the env's own mean return, if episodes ended."""

    @abstractmethod
    def weights(self) -> Tensors:
        """What `Agent.load` needs to build the policy again."""

    @abstractmethod
    def state(self) -> Tensors:
        """Everything that carries over from one checkpoint to the next."""

    @abstractmethod
    def restore(self, state: Tensors) -> None:
        """Go on from a stored `state`."""

    def next_checkpoint(self, checkpoints: int) -> int:
        """The work at which the next of so many evenly spaced checkpoints falls."""
        number = self.done * checkpoints // self.total + 1
        return math.ceil(self.total * number / checkpoints)

    def add_answers(self, answers: Sequence[Answer]) -> None:
        """Take partial labels to learn from. It is called if the setting `answers` names any."""
        raise LoregymError("this agent cannot learn from answers; add --agent transformer")

    def frozen_parts(self) -> FrozenParts | None:
        """The parts of the policy that training never changes, if `weights` leaves any out."""
        return None

    def log_to(self, logger: "Logger") -> None:  # noqa: B027
        """Record any figures of the learner's own in the run's TensorBoard log."""


@runtime_checkable
class EpisodePolicy(Protocol):
    """A policy that plays whole episodes by itself, which is faster than stepping the env."""

    def play_episodes(self, env: Any, count: int) -> Sequence[EpisodeResult]:
        """The env's first `count` episodes, with as much as its family needs to score them."""

    def policy(self, env: Any) -> Callable[[Any], Any]:
        """The same choices a step at a time: a function from an observation to an action."""


class EnvPolicy(ABC):
    """A policy that reads the env's pending decisions, and plays by stepping it."""

    @abstractmethod
    def policy(self, env: Any) -> Callable[[Any], Any]:
        """A function from the observations of a single or vector env to its actions."""


class Agent(ABC):
    """One kind of learning agent: its settings, and how to train and load it."""

    settings_class: type[BaseModel]
    counts_steps = True  # whether its learner's `total` is a number of env steps
    steps_env = True  # whether its learner steps the envs, and so is paid whatever they pay
    # For a run that starts from another: the settings that must stay, and those that change.
    network_settings: frozenset[str] = frozenset()
    continuing_settings: Mapping[str, Any] = MappingProxyType({})
    builds_on: tuple[str, ...] = ()  # the other agents from whose runs it can start

    def setting_names(self) -> set[str]:
        """The settings that a user may override."""
        return set(self.settings_class.model_fields)

    def preferred_reward(self, overrides: Mapping[str, Any]) -> str | None:
        """The reward of a run that names none, if it is not the usual one of the env's family."""
        return None

    def check(self, config: TrainingConfig, overrides: Mapping[str, Any]) -> None:  # noqa: B027
        """Refuse a new run that cannot work, or that would ignore one of the user's `overrides`."""

    @abstractmethod
    def plan(self, settings: Any) -> TrainingPlan:
        """How many envs it trains on, and how often it is scored on dev."""

    @abstractmethod
    def learner(self, config: TrainingConfig, envs: VectorEnv) -> Learner:
        """A learner before its first step. The envs reset in the step that ends an episode."""

    def learner_from(
        self, start: StartingPoint, config: TrainingConfig, envs: VectorEnv
    ) -> Learner:
        """A learner before its first step, with the weights of an earlier run."""
        raise LoregymError(f"the {config.agent} agent cannot start from another run")

    @abstractmethod
    def load(
        self,
        config: TrainingConfig,
        stored: StoredWeights,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> Any:
        """A run's policy: an `EpisodePolicy`, an `EnvPolicy`, or one with SB3's `predict`."""

    def text_player(self, config: TrainingConfig, stored: StoredWeights) -> Player:
        """Load a run's policy as a player of any windows, with which `extract` reads text."""
        raise LoregymError(f"the {config.agent} agent cannot extract events from plain text")


def load_agent(name: str) -> Agent:
    """The learning agent of that name."""
    agents = learning_agents()
    if name not in agents:
        raise LoregymError(f"wrong agent: choose from {', '.join(agents)}, not {name!r}")
    return agents[name].load()
