"""The GAIL reward in place of an env's own: for one env, and for an SB3 `VecEnv`.

In generative adversarial imitation learning (GAIL), a discriminator D learns the probability that
an action is the expert's. The agent is paid 2D - 1, or from demonstrations as `occupancy` says.
"""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, unwrap_vec_normalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from loregym.errors import LoregymError
from loregym.wrappers.adversary import Adversary, Payment
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.states import StateReader


class Freezable:
    """What every GAIL wrapper shows of its adversary."""

    adversary: Adversary

    @property
    def discriminator(self) -> Discriminator:
        """The network that pays the reward."""
        return self.adversary.discriminator

    @property
    def training(self) -> bool:
        """Set it to False to freeze the discriminator, as for evaluation."""
        return self.adversary.training

    @training.setter
    def training(self, value: bool) -> None:
        self.adversary.training = value


class GAILReward(Freezable, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Pays for acting like the expert, by a discriminator that trains as the env is stepped.

    The env's own reward is kept in `info["true_reward"]`. Put `Monitor` inside this wrapper, so
    that it logs the true return.

    Args:
        env: An env with `Discrete` actions.
        demonstrations: The expert's recorded episodes. Without them, the env's `expert_action()`
            labels the states that the agent visits.
        discriminator: Another wrapper's discriminator, to share in place of a new one.
        training: Whether the discriminator learns. If False, `discriminator` must be given.
        **settings: The fields of `GAILSettings`, such as `learning_rate`.
    """

    def __init__(
        self,
        env: gym.Env,
        demonstrations: Demonstrations | None = None,
        discriminator: Discriminator | None = None,
        training: bool = True,
        **settings: Any,
    ) -> None:
        if not isinstance(env, gym.Env):
            raise LoregymError(
                f"GAILReward wraps one env, not {env}; use loregym.wrappers.vector.GAILReward "
                "for gym.make_vec, and VecGAILReward for an SB3 VecEnv"
            )
        gym.utils.RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            demonstrations=demonstrations,
            discriminator=discriminator,
            training=training,
            **settings,
        )
        gym.Wrapper.__init__(self, env)
        reader = StateReader(env)
        self.adversary = Adversary(reader, demonstrations, discriminator, training, **settings)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the env. The discriminator keeps what it has learned."""
        observation, info = self.env.reset(seed=seed, options=options)
        self.adversary.observe(observation)
        return observation, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Step the env, and return the learned reward in place of its own."""
        self.adversary.before_step()
        observation, true_reward, terminated, truncated, info = self.env.step(action)
        payment = self.adversary.reward([action], [terminated], [truncated])
        _add_to_infos([info], [true_reward], payment)
        if not (terminated or truncated):
            self.adversary.observe(observation)
        return observation, payment.rewards.item(), terminated, truncated, info


class VecGAILReward(Freezable, VecEnvWrapper):
    """`GAILReward` for an SB3 `VecEnv`, with the same arguments and one discriminator for all."""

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
                f"VecGAILReward wraps an SB3 VecEnv, such as loregym.make_vec_env gives, "
                f"not {venv}; loregym.wrappers.vector.GAILReward wraps a Gymnasium VectorEnv"
            )
        # To copy VecNormalize's statistics, EvalCallback walks down the training and evaluation
        # envs together, and fails if the first has more wrappers. So this wrapper takes the place
        # of a VecMonitor in that chain, and still steps the env through it.
        self._inner = venv
        self._monitored = isinstance(venv, VecMonitor)
        super().__init__(venv.venv if isinstance(venv, VecMonitor) else venv)
        self._normalizer = unwrap_vec_normalize(venv)
        reader = StateReader(venv)
        self.adversary = Adversary(reader, demonstrations, discriminator, training, **settings)

    def reset(self) -> VecEnvObs:
        """Reset the envs. The discriminator keeps what it has learned."""
        observations = self._inner.reset()
        self._observe(observations)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        """Ask the expert about the current states, then start the step."""
        self.adversary.before_step()
        self._actions = actions
        self._inner.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        """Finish the step, and return the learned rewards in place of the envs' own."""
        observations, true_rewards, dones, infos = self._inner.step_wait()
        truncated = np.zeros_like(dones)
        for env in dones.nonzero()[0].tolist():
            truncated[env] = infos[env].get("TimeLimit.truncated", False)
        payment = self.adversary.reward(self._actions, dones & ~truncated, truncated)
        _add_to_infos(infos, true_rewards.tolist(), payment)
        self._observe(observations)
        return observations, payment.rewards, dones, infos

    def close(self) -> None:
        """Close the envs."""
        self._inner.close()

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        """Tell whether each env has this wrapper. A `VecMonitor` counts as a `Monitor`."""
        # SB3's evaluate_policy asks this before it trusts the true returns in `info`.
        monitored = self._monitored and wrapper_class is Monitor
        wrapped = self._inner.env_is_wrapped(wrapper_class, indices)
        return [monitored or answer for answer in wrapped]

    def _observe(self, observations: VecEnvObs) -> None:
        # Demonstrations and replay buffers hold observations as the env gave them.
        if self._normalizer:
            observations = self._normalizer.get_original_obs()
        self.adversary.observe(observations)


def _add_to_infos(infos: list[dict[str, Any]], true_rewards: list[Any], payment: Payment) -> None:
    """Give each env's info its `true_reward`, and the `gail_state` that a replay buffer keeps."""
    columns = (true_rewards, payment.heads.tolist(), payment.ceilings.tolist())
    for info, true_reward, head, ceiling in zip(infos, *columns, strict=True):
        info["true_reward"] = float(true_reward)
        info["gail_state"] = (head, ceiling)
