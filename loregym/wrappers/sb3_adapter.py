"""Gymnasium's vector envs as Stable-Baselines3's `VecEnv`."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from loregym.envs.infos import split_info
from loregym.envs.registry import make_envs
from loregym.errors import LoregymError
from loregym.wrappers.members import autoreset_mode


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    processes: int | None = None,
    **arguments: Any,
) -> VecEnv:
    """Make an SB3 `VecEnv` of any id, batched in numpy where it can be.

    Args:
        env_id: A registered id, such as `"EventExtraction-v0"`.
        n_envs: How many episodes run side by side.
        seed: The seed of the first reset. Env `i` gets `seed + i`.
        processes: How many processes share the games of a MiniHack id, this one included. By
            default it is one for each core, up to 4, with at least 4 games each.
        **arguments: The env's keyword arguments.

    Returns:
        The envs inside a `VecMonitor`, which logs their own returns.
    """
    envs = make_envs(env_id, n_envs, processes=processes, **arguments)
    venv = VecMonitor(SB3Adapter(envs))
    if seed is not None:
        venv.seed(seed)
    return venv


class SB3Adapter(VecEnv):
    """Shows a vector env as a `VecEnv`, whose methods SB3 documents.

    The env must reset in the same step as an episode ends, as SB3 expects.
    """

    def __init__(self, envs: VectorEnv) -> None:
        if autoreset_mode(envs) is not AutoresetMode.SAME_STEP:
            raise LoregymError(
                "SB3 would learn from the dummy step of next-step autoreset; "
                "use AutoresetMode.SAME_STEP"
            )
        self.envs: Any = envs
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self._next_seeds: Sequence[int | None] | None = None
        self._next_options: dict[str, Any] | None = None

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._next_seeds = super().seed(seed)
        return self._next_seeds

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        first, *others = options if isinstance(options, list) else [options]
        if any(other != first for other in others):
            raise LoregymError("a Gymnasium vector env takes the same reset options for every env")
        self._next_options = deepcopy(first) or None

    def reset(self) -> VecEnvObs:
        observations, info = self.envs.reset(seed=self._next_seeds, options=self._next_options)
        self.reset_infos = split_info(info, self.num_envs)
        self._next_seeds = None
        self._next_options = None
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        dones = terminated | truncated
        infos = split_info(info, self.num_envs)
        for env in dones.nonzero()[0].tolist():
            # Gymnasium gives the next episode's info with the last one's inside. SB3 wants the
            # last one's, and keeps the next one's apart.
            reset_info = infos[env]
            self.reset_infos[env] = reset_info
            infos[env] = reset_info.pop("final_info", {}) | {
                "terminal_observation": reset_info.pop("final_obs"),
                "TimeLimit.truncated": bool(truncated[env] and not terminated[env]),
            }
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        # A batched env has no single envs inside, and answers for all of them.
        owners = getattr(self.envs, "envs", [self.envs] * self.num_envs)
        return [owners[env].get_wrapper_attr(attr_name) for env in self._chosen(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if not hasattr(self.envs, "envs"):
            raise LoregymError(
                f"cannot set {attr_name!r} on a batched env; pass it to make_vec_env"
            )
        for env in self._chosen(indices):
            self.envs.envs[env].set_wrapper_attr(attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if hasattr(self.envs, "envs"):
            methods = self.get_attr(method_name, indices)
            return [method(*args, **kwargs) for method in methods]
        results = self.envs.call(method_name, *args, **kwargs)
        if indices is None:
            return list(results)
        return [results[env] for env in self._chosen(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._chosen(indices)]

    def _chosen(self, indices: VecEnvIndices) -> Iterable[int]:
        if indices is None:
            return range(self.num_envs)
        return [indices] if isinstance(indices, int) else indices
