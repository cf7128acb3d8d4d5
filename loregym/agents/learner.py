"""An SB3 agent that learns in legs. Each leg depends only on the weights before it and on its seed."""

import logging
from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any

import gymnasium as gym
import torch
from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
)
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from loregym.agents.dqn import MaskedDQN, MaskedDQNPolicy
from loregym.agents.forced_queries import ForcedQueryPolicy
from loregym.agents.settings import Settings, value_at
from loregym.agents.weights import load_state, prefixed, state_of, under
from loregym.devices import choose_device
from loregym.errors import LoregymError, validating
from loregym.linear import quickened
from loregym.wrappers import Demonstrations, VecGAILReward

_log = logging.getLogger("loregym")

AGENTS: dict[str, tuple[Any, Any]] = {
    "ppo": (MaskablePPO, ForcedQueryPolicy),
    "dqn": (MaskedDQN, MaskedDQNPolicy),
}
# The arguments of SB3 that a user may set. The learner sets the others itself, or does not use them.
_SB3_ARGUMENTS: dict[str, dict[str, Any]] = {
    "ppo": dict.fromkeys(("n_steps", "n_epochs", "batch_size"), PositiveInt)
    | dict.fromkeys(
        ("gamma", "gae_lambda", "clip_range", "vf_coef", "max_grad_norm"), NonNegativeFloat
    )
    | dict.fromkeys(("clip_range_vf", "target_kl"), PositiveFloat | None)
    | {"normalize_advantage": bool, "device": str},
    "dqn": dict.fromkeys(
        ("buffer_size", "batch_size", "train_freq", "target_update_interval"), PositiveInt
    )
    | dict.fromkeys(("gamma", "tau", "max_grad_norm"), NonNegativeFloat)
    | {"learning_starts": NonNegativeInt, "gradient_steps": int, "device": str},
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
    known = _SB3_ARGUMENTS[agent]
    for name, value in given.items():
        if name not in known:
            names = ", ".join(sorted((*known, *Settings.model_fields)))
            raise LoregymError(
                f"the {agent} agent has no setting {name!r}; the settings are {names}"
            )
        with validating(f"wrong setting {name}={value!r}:"):
            TypeAdapter(known[name]).validate_python(value, strict=True)


def restore_policy(
    agent: str,
    settings: Settings,
    observations: gym.Space,
    actions: gym.Space,
    weights: Mapping[str, Tensor],
) -> BasePolicy:
    policy = AGENTS[agent][1](
        observations, actions, lambda _: 0.0, **_policy_arguments(agent, settings, observations)
    )
    load_state(policy, None, weights)
    return policy


class Learner:
    def __init__(self, agent: str, settings: Settings, venv: VecEnv, gail: bool, seed: int) -> None:
        self.settings, self.total = settings, settings.steps
        algorithm, policy = AGENTS[agent]
        extra = settings.model_extra or {}
        _check_sb3_arguments(agent, extra)
        self.gail = None
        if gail:
            recorded = (
                Demonstrations.load(settings.demonstrations) if settings.demonstrations else None
            )
            options: dict[str, Any] = {
                "seed": seed,
                "precision": settings.precision,
                **settings.gail,
            }
            venv = self.gail = VecGAILReward(venv, recorded, **options)
        policy_arguments = _policy_arguments(agent, settings, venv.observation_space)
        arguments = extra | {"device": choose_device(extra.get("device", "auto"))}
        try:
            self.model = model = algorithm(
                policy, venv, policy_kwargs=policy_arguments, seed=seed, **arguments
            )
        except (AssertionError, TypeError, ValueError, RuntimeError) as error:
            raise LoregymError(f"SB3 refuses the settings {extra}: {error}") from error
        self.policy = quickened(model.policy, settings.precision)
        # SB3's own schedules would start again in every leg. It also asks for the learning rate
        # after a rollout, when a falling rate has reached 0 for the run's last update.
        self._learning_rate = value_at(settings.learning_rate, 0)
        model.lr_schedule = lambda _: self._learning_rate
        model.exploration_schedule = lambda _: value_at(settings.epsilon, self.progress)
        if agent == "dqn" and settings.steps <= model.learning_starts:
            _log.warning(
                "steps=%s ends before learning_starts: nothing is learned.", settings.steps
            )
        if settings.forced_query:
            if not venv.has_attr("query_actions"):
                raise LoregymError("forced_query needs an env under QueryAction")
            model.policy.forced.query_actions = list(venv.get_attr("query_actions")[0])

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    done = steps

    @property
    def progress(self) -> float:
        return self.steps / self.total

    def leg(self, seed: int, tick: Callable[[], None]) -> float | None:
        """Train up to the next checkpoint, on new episodes and with empty memories.

        Returns the env's own mean return over the latest episodes.
        """
        model, legs = self.model, self.settings.checkpoints
        until = -(-self.total * (self.steps * legs // self.total + 1) // legs)
        model.ep_info_buffer = None
        model.set_random_seed(seed)
        model.set_env(model.get_env(), force_reset=True)
        if self.gail:
            self.gail.adversary.restart(seed)
        if isinstance(model, MaskedDQN):
            model.restart()
            model.exploration_rate = value_at(self.settings.epsilon, self.progress)
        model.learn(
            until - self.steps, _Schedules(self, tick), log_interval=None, reset_num_timesteps=False
        )
        returns = [float(episode["r"]) for episode in model.ep_info_buffer]
        return fmean(returns) if returns else None

    def follow_schedules(self) -> None:
        """Set every scheduled value for the coming rollout and for the update after it."""
        settings = self.settings
        progress = self.progress
        self._learning_rate = value_at(settings.learning_rate, progress)
        self.model.ent_coef = value_at(settings.ent_coef, progress)
        self.model.policy.temperature = value_at(settings.temperature, progress)
        self.model.policy.forced.rate = value_at(
            (settings.forced_query, 0.0), progress / settings.forced_query_end
        )
        first_rate = value_at(settings.learning_rate, 0)
        if self.gail and first_rate:
            self.gail.adversary.trainer.scale_learning_rate(self._learning_rate / first_rate)

    def weights(self) -> dict[str, Tensor]:
        return state_of(self.policy)

    def state(self) -> dict[str, Tensor]:
        """Everything that `leg` carries from one leg to the next."""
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
            trainer = self.gail.adversary.trainer
            parts["discriminator"] = (trainer.network, trainer.optimizer)
        return parts


class _Schedules(BaseCallback):
    def __init__(self, learner: Learner, tick: Callable[[], None]) -> None:
        super().__init__()
        self._learner, self._tick = learner, tick

    def _on_rollout_start(self) -> None:
        self._learner.follow_schedules()

    def _on_step(self) -> bool:
        self._tick()
        return True
