"""The agents `ppo` and `dqn`, as the table of agents knows them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gymnasium as gym
from gymnasium.vector import VectorEnv
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, TypeAdapter
from sb3_contrib import MaskablePPO
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecMonitor

from loregym.agents.dqn import MaskedDQN, MaskedDQNPolicy
from loregym.agents.forced_queries import ForcedQueryPolicy
from loregym.agents.interfaces import (
    Agent,
    Learner,
    StartingPoint,
    StoredWeights,
    TrainingConfig,
    TrainingPlan,
)
from loregym.agents.sb3.learner import SB3Learner, policy_arguments
from loregym.agents.sb3.player import SB3Player
from loregym.agents.sb3.settings import SB3Settings
from loregym.agents.weights import load_state
from loregym.errors import LoregymError, validating
from loregym.wrappers.sb3_adapter import SB3Adapter

# The agent or the reward without which a setting would have no effect.
_ONLY_FOR = {
    "value_arch": "ppo",
    "ent_coef": "ppo",
    "epsilon": "dqn",
    "temperature": "dqn",
    "gail": "gail",
    "demonstrations": "gail",
}


@dataclass(frozen=True)
class PolicyAgent(Agent):
    """An agent whose policy is one of SB3's, however it learns."""

    policy_class: Callable[..., BasePolicy]

    network_settings = frozenset(("net_arch", "features", "context_scale", "flag_scale"))

    def plan(self, settings: SB3Settings) -> TrainingPlan:
        return TrainingPlan(settings.checkpoints, settings.n_envs, settings.dev_episodes)

    def new_policy(
        self, config: TrainingConfig, observation_space: gym.Space, action_space: gym.Space
    ) -> BasePolicy:
        """Build the run's policy, with random weights and a learning rate of 0."""
        arguments = policy_arguments(config, observation_space)
        return self.policy_class(observation_space, action_space, lambda _: 0.0, **arguments)

    def learner_from(
        self, start: StartingPoint, config: TrainingConfig, envs: VectorEnv
    ) -> Learner:
        if start.config.training_schema != config.training_schema:
            raise LoregymError(
                f"the corpus's schema is not that of {start.stored.folder}, and the {config.agent} "
                "agent's observations depend on it; train afresh, or use the transformer agent"
            )
        learner = self.learner(config, envs)
        load_state(learner.policy, None, start.stored.weights)
        return learner

    def load(
        self,
        config: TrainingConfig,
        stored: StoredWeights,
        observation_space: gym.Space,
        action_space: gym.Space,
    ) -> BasePolicy:
        policy = self.new_policy(config, observation_space, action_space)
        load_state(policy, None, stored.weights)
        return policy

    def text_player(self, config: TrainingConfig, stored: StoredWeights) -> SB3Player:
        return SB3Player(config, partial(self.load, config, stored))


@dataclass(frozen=True)
class SB3Agent(PolicyAgent):
    """An agent that is an SB3 algorithm with its policy class."""

    algorithm: type[MaskablePPO] | type[MaskedDQN]
    # The algorithm's arguments that a user may set, with their types. The learner sets the others.
    arguments: Mapping[str, Any]

    settings_class = SB3Settings

    def setting_names(self) -> set[str]:
        return super().setting_names() | self.arguments.keys()

    def check(self, config: TrainingConfig, overrides: Mapping[str, Any]) -> None:
        for name, value in overrides.items():
            needed = _ONLY_FOR.get(name.partition(".")[0])
            if needed not in (None, config.agent, config.reward):
                raise LoregymError(
                    f"the setting {name} applies only to {needed}, not to {config.agent} with the "
                    f"{config.reward} reward"
                )
            if name in self.arguments:  # SB3 would take any value, and fail only in training.
                with validating(f"wrong setting {name}={value!r}:"):
                    TypeAdapter(self.arguments[name]).validate_python(value, strict=True)

    def learner(self, config: TrainingConfig, envs: VectorEnv) -> SB3Learner:
        unknown = config.settings.model_extra.keys() - self.arguments.keys()
        if unknown:  # A stored run must not reach the algorithm's other arguments.
            raise LoregymError(f"the {config.agent} agent has no setting {min(unknown)!r}")
        venv = VecMonitor(SB3Adapter(envs))
        return SB3Learner(self.algorithm, self.policy_class, config, venv)


_SHARED_ARGUMENTS = {
    "batch_size": PositiveInt,
    "gamma": NonNegativeFloat,
    "max_grad_norm": NonNegativeFloat,
    "device": str,
}
_PPO_ARGUMENTS = {
    "n_steps": PositiveInt,
    "n_epochs": PositiveInt,
    "gae_lambda": NonNegativeFloat,
    "clip_range": NonNegativeFloat,
    "clip_range_vf": PositiveFloat | None,
    "vf_coef": NonNegativeFloat,
    "target_kl": PositiveFloat | None,
    "normalize_advantage": bool,
}
_DQN_ARGUMENTS = {
    "buffer_size": PositiveInt,
    "learning_starts": NonNegativeInt,
    "train_freq": PositiveInt,
    "gradient_steps": int,
    "target_update_interval": PositiveInt,
    "tau": NonNegativeFloat,
}
PPO = SB3Agent(ForcedQueryPolicy, MaskablePPO, {**_SHARED_ARGUMENTS, **_PPO_ARGUMENTS})
DQN = SB3Agent(MaskedDQNPolicy, MaskedDQN, {**_SHARED_ARGUMENTS, **_DQN_ARGUMENTS})
