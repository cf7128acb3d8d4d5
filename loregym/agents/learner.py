"""An SB3 agent that learns in legs. Each leg depends only on the weights before it and on its seed."""

import inspect
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from loregym.agents.dqn import MaskedDQN, MaskedDQNPolicy
from loregym.agents.forced_queries import ForcedQueryPolicy
from loregym.agents.settings import Settings, value_at
from loregym.agents.weights import load_state, prefixed, state_of, under
from loregym.errors import LoregymError
from loregym.wrappers import Demonstrations, VecGAILReward

AGENTS: dict[str, tuple[Any, Any]] = {
    "ppo": (MaskablePPO, ForcedQueryPolicy),
    "dqn": (MaskedDQN, MaskedDQNPolicy),
}
# SB3's arguments that the learner sets itself.
_RESERVED = {
    "policy",
    "env",
    "policy_kwargs",
    "seed",
    "tensorboard_log",
    "replay_buffer_class",
    "optimize_memory_usage",
}


def _policy_arguments(agent: str, settings: Settings, space: gym.Space) -> dict[str, Any]:
    if not isinstance(space, gym.spaces.Box):
        raise LoregymError(
            f"the {agent} agent takes a Box observation, and this env gives a {type(space).__name__}"
        )
    arguments: dict[str, Any] = {
        "net_arch": settings.net_arch,
        "activation_fn": torch.nn.ReLU,
        "optimizer_class": torch.optim.AdamW,
        "optimizer_kwargs": {"weight_decay": settings.weight_decay, "fused": True},
    }
    if agent == "ppo" and settings.value_arch is not None:
        arguments["net_arch"] = {"pi": settings.net_arch, "vf": settings.value_arch}
    if settings.features == "page_lstm":
        from loregym.agents.page_lstm import PageLSTM

        arguments["features_extractor_class"] = PageLSTM
    return arguments


def _check_sb3_arguments(agent: str, given: Mapping[str, Any]) -> None:
    """SB3 takes any value, and fails on it only once training has begun."""
    parameters = inspect.signature(AGENTS[agent][0]).parameters
    for name, value in given.items():
        if name in _RESERVED or name not in parameters:
            raise LoregymError(f"the {agent} agent has no setting {name!r}")
        default = parameters[name].default
        if isinstance(default, int | float) and not isinstance(value, int | type(default)):
            raise LoregymError(f"the setting {name} takes a value such as {default}, not {value!r}")


def restore_policy(
    agent: str, settings: Settings, observations: gym.Space, actions: gym.Space, weights: Mapping[str, Tensor]
) -> BasePolicy:
    policy = AGENTS[agent][1](
        observations, actions, lambda _: 0.0, **_policy_arguments(agent, settings, observations)
    )
    load_state(policy, None, weights)
    return policy


class Learner:
    def __init__(self, agent: str, settings: Settings, venv: VecEnv, gail: bool, seed: int) -> None:
        self.settings = settings
        algorithm, policy = AGENTS[agent]
        extra = settings.model_extra or {}
        _check_sb3_arguments(agent, extra)
        self.gail = None
        if gail:
            recorded = Demonstrations.load(settings.demonstrations) if settings.demonstrations else None
            options: dict[str, Any] = {"seed": seed, **settings.gail}
            venv = self.gail = VecGAILReward(venv, recorded, **options)
        policy_arguments = _policy_arguments(agent, settings, venv.observation_space)
        try:
            self.model = model = algorithm(policy, venv, policy_kwargs=policy_arguments, seed=seed, **extra)
        except (AssertionError, TypeError, ValueError, RuntimeError) as error:
            raise LoregymError(f"SB3 refuses the settings {extra}: {error}") from error
        # SB3's own schedules would start again in every leg.
        model.lr_schedule = lambda _: value_at(settings.learning_rate, self.progress)
        model.exploration_schedule = lambda _: value_at(settings.epsilon, self.progress)
        if settings.forced_query:
            if not venv.has_attr("query_actions"):
                raise LoregymError("forced_query needs an env under QueryAction")
            model.policy.forced.query_actions = list(venv.get_attr("query_actions")[0])

    @property
    def progress(self) -> float:
        return self.model.num_timesteps / self.settings.steps

    def learn(self, until: int, seed: int, callback: BaseCallback) -> None:
        """Train up to step `until`, on new episodes and with empty memories."""
        model = self.model
        model.set_random_seed(seed)
        model._last_obs = None  # makes SB3 reset the envs
        if self.gail:
            self.gail.adversary.restart(seed)
        if isinstance(model, MaskedDQN):
            model.replay_buffer.reset()
            model._n_calls = model.num_timesteps // model.n_envs
            model.exploration_rate = value_at(self.settings.epsilon, self.progress)
        callbacks = [_Schedules(self), callback]
        model.learn(until - model.num_timesteps, callbacks, log_interval=None, reset_num_timesteps=False)

    def follow_schedules(self) -> None:
        settings, progress = self.settings, self.progress
        self.model.ent_coef = value_at(settings.ent_coef, progress)
        self.model.policy.temperature = value_at(settings.temperature, progress)
        self.model.policy.forced.rate = value_at(
            (settings.forced_query, 0.0), progress / settings.forced_query_end
        )
        if self.gail and (start := value_at(settings.learning_rate, 0)):
            adversary = self.gail.adversary
            fraction = value_at(settings.learning_rate, progress) / start
            adversary.optimizer.param_groups[0]["lr"] = adversary.settings.learning_rate * fraction

    def state(self) -> dict[str, Tensor]:
        """Everything that `learn` carries from one leg to the next."""
        state = {"steps": torch.tensor(self.model.num_timesteps)}
        for name, (network, optimizer) in self._parts().items():
            state |= prefixed(name, state_of(network, optimizer))
        return state

    def restore(self, state: Mapping[str, Tensor]) -> None:
        self.model.num_timesteps = int(state["steps"])
        for name, (network, optimizer) in self._parts().items():
            load_state(network, optimizer, under(name, state))

    def _parts(self) -> dict[str, tuple[torch.nn.Module, torch.optim.Optimizer]]:
        parts = {"policy": (self.model.policy, self.model.policy.optimizer)}
        if self.gail:
            parts["discriminator"] = (self.gail.discriminator, self.gail.adversary.optimizer)
        return parts


class _Schedules(BaseCallback):
    def __init__(self, learner: Learner) -> None:
        super().__init__()
        self._learner = learner

    def _on_rollout_start(self) -> None:
        self._learner.follow_schedules()

    def _on_step(self) -> bool:
        return True
