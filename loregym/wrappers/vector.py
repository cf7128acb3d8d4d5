"""Wrappers for a Gymnasium `VectorEnv`. As in Gymnasium, they have the single wrappers' names."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.wrappers.vector import DictInfoToList
from numpy.typing import NDArray

from loregym.errors import LoregymError
from loregym.wrappers.adversary import Adversary
from loregym.wrappers.demonstrations import Demonstrations
from loregym.wrappers.discriminator import Discriminator
from loregym.wrappers.gail import Freezable
from loregym.wrappers.members import autoreset_mode, layers
from loregym.wrappers.states import StateReader

__all__ = ["GAILReward"]


class GAILReward(Freezable, VectorWrapper):
    """`loregym.wrappers.GAILReward` for a `VectorEnv`, with one discriminator for all its envs.

    It takes the same arguments, and works in each autoreset mode. The envs' own rewards are kept in
    `info["true_reward"]`. `info["_true_reward"]` is false for an env whose step only restarts it:
    that step earns 0 and teaches nothing.
    """

    def __init__(
        self,
        env: VectorEnv,
        demonstrations: Demonstrations | None = None,
        discriminator: Discriminator | None = None,
        training: bool = True,
        **settings: Any,
    ) -> None:
        if not isinstance(env, VectorEnv):
            fitting = "GAILReward" if isinstance(env, gym.Env) else "VecGAILReward"
            raise LoregymError(
                f"vector.GAILReward wraps a VectorEnv, such as gym.make_vec gives, not {env}; "
                f"use loregym.wrappers.{fitting}"
            )
        if any(isinstance(layer, DictInfoToList) for layer in layers(env)):
            raise LoregymError("GAILReward adds to a dict of infos; put DictInfoToList outside it")
        super().__init__(env)
        self._mode = autoreset_mode(env)
        self.metadata = {**env.metadata, "autoreset_mode": self._mode}
        reader = StateReader(env)
        self.adversary = Adversary(reader, demonstrations, discriminator, training, **settings)
        self._running = np.ones(self.num_envs, bool)  # whether each env is within an episode

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset all envs, or those that `options["reset_mask"]` flags."""
        restarted = (options or {}).get("reset_mask", True)
        # Gymnasium takes the mask out of the options, where a wrapper outside may yet look for it.
        options = options and dict(options)
        observations, info = self.env.reset(seed=seed, options=options)
        self._observe(observations, self._running | restarted)
        return observations, info

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Step the envs, and return the learned rewards in place of their own."""
        self.adversary.before_step()
        observations, true_rewards, terminated, truncated, info = self.env.step(actions)
        payment = self.adversary.reward(actions, terminated, truncated)

        added = {
            "true_reward": np.asarray(true_rewards, np.float64),
            "gail_state": np.stack((payment.heads, payment.ceilings), 1),
        }
        info = info | _for_envs(added, self._running)
        ended = np.logical_or(terminated, truncated)
        if self._mode is AutoresetMode.SAME_STEP and ended.any():
            info["final_info"] = info.get("final_info", {}) | _for_envs(added, ended)
            info["_final_info"] = ended

        self._observe(observations, self._running_after(ended))
        return observations, payment.rewards.astype(np.float64), terminated, truncated, info

    def _running_after(self, ended: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if self._mode is AutoresetMode.NEXT_STEP:
            return ~ended
        if self._mode is AutoresetMode.DISABLED:
            return self._running & ~ended
        return self._running

    def _observe(self, observations: Any, running: NDArray[np.bool_]) -> None:
        self._running = running
        self.adversary.observe(observations, None if running.all() else running.nonzero()[0])


def _for_envs(values: dict[str, NDArray[Any]], flagged: NDArray[np.bool_]) -> dict[str, Any]:
    """Return infos of the flagged envs in Gymnasium's layout: 0 for the others, and a mask."""
    info = {}
    for key, array in values.items():
        info[key] = array.copy()
        info[key][~flagged] = 0
        info[f"_{key}"] = flagged.copy()
    return info
