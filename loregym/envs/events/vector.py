"""The extraction env for `gym.make_vec`: many episodes stepped together in numpy."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.utils.seeding import np_random
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from loregym.envs.checks import checked_action
from loregym.envs.events.batch import GOLD
from loregym.envs.events.family import EXTRACTION
from loregym.envs.events.task import METADATA, Task
from loregym.errors import LoregymError


class ExtractionVectorEnv(VectorEnv):
    """Plays the same episodes as a `SyncVectorEnv` of `ExtractionEnv`, whose arguments it takes.

    `autoreset_mode` is Gymnasium's next-step mode, or its same-step mode. With `shuffle=False`, env `i`
    plays windows `i`, `i + num_envs` and so on.
    """

    family = EXTRACTION

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **arguments: Any,
    ) -> None:
        mode = AutoresetMode(autoreset_mode)
        if mode is AutoresetMode.DISABLED or num_envs < 1:
            raise LoregymError(
                f"the batched env needs autoreset and at least one env, not {mode} and {num_envs}"
            )
        self.task = task = Task(num_envs, **arguments)
        self.num_envs, self.metadata = num_envs, {**METADATA, "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = (
            task.observer.space,
            task.action_space,
        )
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.action_names = task.action_names
        self.discriminator_heads = len(task.head_actions)
        self.discriminator_actions = task.head_actions
        self.render_mode = task.arguments.render_mode
        self._rngs: dict[int, np.random.Generator] = {}
        self._waiting: list[int] = []  # envs that the next step resets

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        seeds = (
            seed
            if isinstance(seed, Sequence)
            else [None if seed is None else seed + i for i in range(self.num_envs)]
        )
        super().reset(seed=seeds[0])
        for env, own_seed in zip(range(self.num_envs), seeds, strict=True):
            if own_seed is not None or env not in self._rngs:
                self._rngs[env] = np_random(own_seed)[0]
                self.task.rewind(env)
            self.task.begin(env, self._rngs[env], options)
        self._waiting = []
        return self._observe({})

    def step(self, actions: Any) -> tuple[NDArray[np.float32], Any, Any, Any, dict[str, Any]]:
        if not self._rngs:
            raise gym.error.ResetNeeded("call reset() before step()")
        rewards, ended = self.task.batch.step(self._checked(actions))
        terminated = np.zeros(self.num_envs, bool)
        terminated[ended] = True
        if self.metadata["autoreset_mode"] is AutoresetMode.SAME_STEP:
            info = self._final_info(ended, terminated) if ended else {}
            restarted = ended
        else:
            info = self._gather({env: self.task.outcome(env) for env in ended})
            restarted, self._waiting = self._waiting, ended
            rewards[restarted] = 0
        for env in restarted:
            self.task.begin(env, self._rngs[env])
        observations, info = self._observe(info)
        observations[self._waiting] = 0
        return observations, rewards, terminated, np.zeros(self.num_envs, bool), info

    def _checked(self, actions: Any) -> NDArray[np.int64]:
        given, count = np.asarray(actions), len(self.action_names)
        if given.shape != (self.num_envs,):
            raise LoregymError(
                f"expected one action for each of {self.num_envs} envs, not shape {given.shape}"
            )
        if given.dtype.kind not in "iu" or not 0 <= given.min() <= given.max() < count:
            return np.array([checked_action(action, count) for action in given.tolist()])
        return given.astype(np.int64, copy=False)

    def _final_info(self, ended: list[int], terminated: NDArray[np.bool_]) -> dict[str, Any]:
        final = self._gather({env: self.task.outcome(env) for env in ended}) | self._text_info(
            ended
        )
        final["action_mask"] = terminated[:, None] & self.task.batch.process.offered[0]
        final["_action_mask"] = terminated.copy()
        zeros = {
            env: {"final_obs": np.zeros(self.task.observer.space.shape, np.float32)}
            for env in ended
        }
        return self._gather(zeros) | {"final_info": final, "_final_info": terminated.copy()}

    def _observe(self, info: dict[str, Any]) -> tuple[NDArray[np.float32], dict[str, Any]]:
        self.task.batch.refresh()
        info |= self._text_info(range(self.num_envs))
        info["action_mask"], info["_action_mask"] = (
            self.action_masks(),
            np.ones(self.num_envs, bool),
        )
        return self.task.observer.observe(self.task.batch), info

    def _text_info(self, envs: Sequence[int]) -> dict[str, Any]:
        return (
            self._gather({env: self.task.text_info(env) for env in envs})
            if self.task.arguments.text
            else {}
        )

    def _gather(self, infos: dict[int, dict[str, Any]]) -> dict[str, Any]:
        """Gymnasium's layout for infos that hold objects. Its own `_add_info` is too slow for a step."""
        gathered: dict[str, Any] = {}
        for key in next(iter(infos.values()), ()):
            values, present = np.empty(self.num_envs, object), np.zeros(self.num_envs, bool)
            for env, info in infos.items():
                values[env], present[env] = info[key], True
            gathered[key], gathered[f"_{key}"] = values, present
        return gathered

    def render(self) -> tuple[Any, ...]:
        return tuple(self.task.render(env) for env in range(self.num_envs))

    def action_masks(self) -> NDArray[np.bool_]:
        return self.task.batch.masks.copy()

    def expert_action(self) -> NDArray[np.int64]:
        return self.task.batch.expert.copy()

    def discriminator_head(self) -> NDArray[np.int64]:
        return self.task.batch.heads()

    def teaches_discriminator(self) -> NDArray[np.bool_]:
        return self.task.batch.teaching()

    def on_expert_path(self) -> NDArray[np.bool_]:
        return self.task.batch.now[:, GOLD].astype(bool)

    def call(self, name: str, *args: Any, **kwargs: Any) -> Any:
        """As `SyncVectorEnv.call`: a method's result, or an attribute, for each env."""
        member = getattr(self, name)
        return member(*args, **kwargs) if callable(member) else (member,) * self.num_envs

    def get_attr(self, name: str) -> Any:
        return self.call(name)

    def get_wrapper_attr(self, name: str) -> Any:
        return getattr(self, name)
