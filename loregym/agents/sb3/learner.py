"""An SB3 model in training. Between two checkpoints it depends only on its state and a seed."""

import logging
import pkgutil
from collections.abc import Callable
from statistics import fmean
from typing import Any

import gymnasium as gym
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import is_masking_supported
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage

from loregym.agents.dqn import MaskedDQN
from loregym.agents.interfaces import Learner, Tensors, TrainingConfig
from loregym.agents.rewards import REWARDS
from loregym.agents.sb3.action_bonus import action_bonuses
from loregym.agents.sb3.cloning_term import CloningTerm
from loregym.agents.sb3.networks import policy_kwargs
from loregym.agents.sb3.recordings import run_demonstrations
from loregym.agents.sb3.rollout_buffer import BonusDictRolloutBuffer, LeanRolloutBuffer
from loregym.agents.sb3.settings import SB3Settings, value_at
from loregym.agents.sb3.teachers import Recording
from loregym.agents.token_focus import TokenFocus
from loregym.agents.weights import load_state, prefixed, state_of, unprefixed
from loregym.devices import choose_device
from loregym.errors import LoregymError
from loregym.linear import quickened, training_loop
from loregym.wrappers import VecGAILReward


def policy_arguments(config: TrainingConfig, space: gym.Space) -> dict[str, Any]:
    """Return SB3's `policy_kwargs` for a run."""
    if not isinstance(space, gym.spaces.Box | gym.spaces.Dict):
        raise LoregymError(
            f"the {config.agent} agent takes a Box or Dict observation, and this env gives a "
            f"{type(space).__name__}"
        )
    return policy_kwargs(config.agent, config.settings, space)


def with_gail_reward(venv: VecEnv, config: TrainingConfig) -> VecGAILReward:
    """Wrap the envs in the GAIL reward, with the run's settings."""
    settings: SB3Settings = config.settings
    recorded = run_demonstrations(config) if settings.demonstrations else None
    options: dict[str, Any] = {"seed": config.seed, "precision": settings.precision}
    gail = VecGAILReward(venv, recorded, **(options | settings.gail))
    is_flat = isinstance(venv.observation_space, gym.spaces.Box)
    if is_flat and settings.features == "token_focus":  # It gains as much as the policy does.
        focus = TokenFocus(venv.observation_space, settings.context_scale, settings.flag_scale)
        gail.discriminator.scale.copy_(focus.scales)
    return gail


def _with_reward(venv: VecEnv, config: TrainingConfig) -> VecEnv:
    if config.reward == "env":
        return venv
    wrapper = REWARDS[config.reward].wrapper if config.reward in REWARDS else None
    if wrapper is None:
        raise LoregymError(f"the reward {config.reward!r} has no wrapper in the table REWARDS")
    return pkgutil.resolve_name(wrapper)(venv, config)


class SB3Learner(Learner):
    """Trains an SB3 `algorithm` from the env's reward or from GAIL's, on the run's schedules."""

    def __init__(
        self,
        algorithm: Callable[..., Any],
        policy_class: Callable[..., BasePolicy],
        config: TrainingConfig,
        venv: VecEnv,
    ) -> None:
        settings: SB3Settings = config.settings
        self.settings = settings
        self.total = settings.steps
        venv = _with_reward(venv, config)
        self.gail = venv if isinstance(venv, VecGAILReward) else None
        is_dict = isinstance(venv.observation_space, gym.spaces.Dict)
        if is_dict or is_image_space(venv.observation_space):
            # SB3 would transpose images, which a loaded policy and a discriminator get as they are.
            venv = VecTransposeImage(venv, skip=True)

        extra = settings.model_extra or {}
        arguments = extra | {
            "device": choose_device(extra.get("device", "auto")),
            "policy_kwargs": policy_arguments(config, venv.observation_space),
            "seed": config.seed,
        }
        if algorithm is MaskablePPO:
            buffer_class = BonusDictRolloutBuffer if is_dict else LeanRolloutBuffer
            arguments["rollout_buffer_class"] = buffer_class
        if settings.per_decision:
            if not venv.has_attr("questionnaire"):
                raise LoregymError("per_decision is for EventExtractionQuery-v0")
            kind = "rollout" if algorithm is MaskablePPO else "replay"
            arguments[f"{kind}_buffer_kwargs"] = {"per_decision": True}
        try:
            model = algorithm(policy_class, venv, **arguments)
        except (AssertionError, TypeError, ValueError, RuntimeError) as error:
            raise LoregymError(f"SB3 refuses the settings {extra}: {error}") from error
        self.model: Any = model  # The schedules set attributes of PPO and of DQN alike.
        self.policy = quickened(model.policy, settings.precision)

        # SB3's own schedules would start again at every checkpoint. It also asks for the learning
        # rate after a rollout, when a falling rate has reached 0 for the run's last update.
        self._learning_rate = value_at(settings.learning_rate, 0)
        model.lr_schedule = lambda _: self._learning_rate
        model.exploration_schedule = lambda _: value_at(settings.epsilon, self.progress)
        model.loss = settings.loss
        if isinstance(model, MaskedDQN) and settings.steps <= model.learning_starts:
            logging.getLogger("loregym").warning(
                "steps=%s ends before learning_starts: nothing is learned.", settings.steps
            )
        demonstrations = self.gail.adversary.demonstrations if self.gail else None
        self._recording = Recording(demonstrations) if demonstrations else None
        self._cloning = self._cloning_term()
        if settings.action_bonus:
            if not venv.has_attr("action_names"):
                raise LoregymError("action_bonus needs an env with action_names")
            buffer = model.replay_buffer if isinstance(model, MaskedDQN) else model.rollout_buffer
            names = venv.get_attr("action_names", 0)[0]
            buffer.action_bonuses = action_bonuses(settings.action_bonus, names)
        if settings.forced_query or settings.query_weight < 1:
            if not venv.has_attr("query_actions"):
                raise LoregymError("forced_query and query_weight need an env under QueryAction")
            model.policy.forced.query_actions = list(venv.get_attr("query_actions")[0])
            model.policy.forced.weight = settings.query_weight

    def _cloning_term(self) -> CloningTerm | None:
        settings = self.settings
        if not (settings.cloning_updates or settings.cloning_weight):
            return None
        if self._recording is None:
            raise LoregymError("cloning_updates and cloning_weight need --set demonstrations=PATH")
        return CloningTerm(self.model.policy, self._recording.states)

    @property
    def progress(self) -> float:
        """The share of the run that is done."""
        return self.model.num_timesteps / self.total

    def train_to_checkpoint(self, seed: int, tick: Callable[[], None]) -> float | None:
        model = self.model
        until = self.next_checkpoint(self.settings.checkpoints)

        # New episodes and empty memories make a resumed run the same as an undisturbed one.
        model.ep_info_buffer = None
        model.set_random_seed(seed)
        model.set_env(model.get_env(), force_reset=True)
        if self.gail:
            self.gail.adversary.restart(seed)
        if self._cloning:
            self._cloning.restart(seed)
            if not self.steps:
                self._cloning.pretrain(self.settings.cloning_updates)
        if isinstance(model, MaskedDQN):
            model.restart()
            model.exploration_rate = value_at(self.settings.epsilon, self.progress)

        callback = _ScheduleCallback(self, tick)
        options: dict[str, Any] = {"log_interval": None, "reset_num_timesteps": False}
        if isinstance(model, MaskablePPO):
            options["use_masking"] = is_masking_supported(self.model.get_env())
        with training_loop():
            model.learn(until - self.steps, callback, **options)
        returns = [float(episode["r"]) for episode in model.ep_info_buffer]
        return fmean(returns) if returns else None

    def follow_schedules(self) -> None:
        """Set every scheduled value for the coming rollout and for the update after it."""
        settings = self.settings
        progress = self.progress
        self._learning_rate = value_at(settings.learning_rate, progress)
        self.model.ent_coef = value_at(settings.ent_coef, progress)
        self.model.policy.temperature = value_at(settings.temperature, progress)
        if self._cloning:
            self._cloning.weight = value_at(settings.cloning_weight, progress)
        forced_progress = progress / settings.forced_query_end
        self.model.policy.forced.rate = value_at((settings.forced_query, 0.0), forced_progress)
        first_rate = value_at(settings.learning_rate, 0)
        if self.gail and first_rate:
            self.gail.adversary.trainer.scale_learning_rate(self._learning_rate / first_rate)

    def log_to(self, logger: Logger) -> None:
        self.model.set_logger(logger)

    def weights(self) -> Tensors:
        return state_of(self.policy)

    def state(self) -> Tensors:
        state = {"steps": torch.tensor(self.steps)}
        for name, (network, optimizer) in self._parts().items():
            state |= prefixed(name, state_of(network, optimizer))
        if self._recording:
            state |= prefixed("recording", self._recording.state())
        return state

    def restore(self, state: Tensors) -> None:
        recording = unprefixed("recording", state)  # Runs of format 1 keep nothing of it.
        if self._recording and recording:
            self._recording.restore(recording)
        self.steps = self.done = self.model.num_timesteps = int(state["steps"])
        for name, (network, optimizer) in self._parts().items():
            load_state(network, optimizer, unprefixed(name, state))

    def _parts(self) -> dict[str, tuple[torch.nn.Module, torch.optim.Optimizer]]:
        parts = {"policy": (self.model.policy, self.model.policy.optimizer)}
        if self.gail:
            trainer = self.gail.adversary.trainer
            parts["discriminator"] = (trainer.network, trainer.optimizer)
        return parts


class _ScheduleCallback(BaseCallback):
    """Keeps the learner's schedules and its count of steps up to date while SB3 trains."""

    def __init__(self, learner: SB3Learner, tick: Callable[[], None]) -> None:
        super().__init__()
        self._learner = learner
        self._tick = tick

    def _on_rollout_start(self) -> None:
        self._learner.follow_schedules()

    def _on_step(self) -> bool:
        self._learner.steps = self._learner.done = self.num_timesteps
        self._tick()
        return True
