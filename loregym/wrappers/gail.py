"""The GAIL reward, 2D - 1, in place of an env's own: for one env, and for an SB3 `VecEnv`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from loregym.errors import LoregymError
from loregym.wrappers.adversary import Adversary
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.states import StateReader


class _Freezable:
    adversary: Adversary

    @property
    def discriminator(self) -> Discriminator:
        return self.adversary.discriminator

    @property
    def training(self) -> bool:
        """Set it to False to freeze the discriminator, as for evaluation."""
        return self.adversary.training

    @training.setter
    def training(self, value: bool) -> None:
        self.adversary.training = value


class GAILReward(_Freezable, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Pays for acting like the expert, by a discriminator that trains as the env is stepped.

    The expert is `demonstrations`, or else the env's `expert_action()`. The env's own reward is kept in
    `info["true_reward"]`. `discriminator` shares another wrapper's; `settings` are those of `GAILSettings`.
    Put `Monitor` inside this wrapper, so that it logs the true return.
    """

    def __init__(
        self,
        env: gym.Env,
        demonstrations: Demonstrations | None = None,
        discriminator: Discriminator | None = None,
        training: bool = True,
        **settings: Any,
    ) -> None:
        gym.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            demonstrations=demonstrations,
            discriminator=discriminator,
            training=training,
            **settings,
        )
        gym.Wrapper.__init__(self, env)
        self.adversary = Adversary(
            StateReader(env), demonstrations, discriminator, training, **settings
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self.adversary.observe(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self.adversary.before_step()
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        reward = self.adversary.reward([action], [true_reward], [info])
        if not (terminated or truncated):
            self.adversary.observe(observation)
        return observation, reward.item(), terminated, truncated, info


class VecGAILReward(_Freezable, VecEnvWrapper):
    """`GAILReward`, with the same arguments, for an SB3 `VecEnv`: one discriminator serves all its envs."""

    def __init__(
        self,
        venv: VecEnv,
        demonstrations: Demonstrations | None = None,
        discriminator: Discriminator | None = None,
        training: bool = True,
        **settings: Any,
    ) -> None:
        if not isinstance(venv, VecEnv):
            raise LoregymError(
                f"VecGAILReward wraps an SB3 VecEnv, such as loregym.make_vec_env gives, not {venv}"
            )
        super().__init__(venv)
        self._normalizer = unwrap_vec_normalize(venv)
        self.adversary = Adversary(
            StateReader(venv), demonstrations, discriminator, training, **settings
        )

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._observe(observations)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self.adversary.before_step()
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, true_rewards, dones, infos = self.venv.step_wait()
        rewards = self.adversary.reward(self._actions, true_rewards.tolist(), infos)
        self._observe(observations)
        return observations, rewards, dones, infos

    def _observe(self, observations: VecEnvObs) -> None:
        # Demonstrations and replay buffers hold observations as the env gave them.
        self.adversary.observe(
            self._normalizer.get_original_obs() if self._normalizer else observations
        )
