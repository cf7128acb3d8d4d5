"""The weapon level for `gym.make_vec`: a batch of games, shared among a few processes."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array

from loregym.envs.checks import ResetNeeded, checked_count
from loregym.envs.nethack.workers import RemoteEnv, Worker
from loregym.errors import LoregymError

# These limit the default number of processes. With fewer envs each, messages cost what they gain.
_MOST_PROCESSES = 4
_LEAST_ENVS_PER_PROCESS = 4

_KEYS_OF_EVERY_INFO = ("action_mask", "queries")  # The second comes with `QueryAction`.

Step = tuple[Any, Any, bool, bool, dict[str, Any]]  # what a single env's `step` returns


class WeaponVectorEnv(SyncVectorEnv):
    """Plays as a `SyncVectorEnv` of a MiniHack id would, on several cores.

    This process steps the first share of the envs while a worker steps each other share. In `envs`,
    a worker's env is a `RemoteEnv`.

    Args:
        env_id: The single envs' id.
        num_envs: How many games run side by side.
        autoreset_mode: Any of Gymnasium's three.
        processes: How many processes share the games, this one included. By default it is one for
            each core, up to 4, with at least 4 games each; or 1 if there is an `oracle`, which each
            process would have to load.
        **arguments: The single env's.
    """

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        processes: int | None = None,
        **arguments: Any,
    ) -> None:
        self._shares: list[tuple[Worker, slice]] = []
        num_envs = checked_count("num_envs", num_envs)
        if processes is None:
            processes = 1 if arguments.get("oracle") else _default_processes(num_envs)
        processes = min(checked_count("processes", processes), num_envs)
        bounds = [num_envs * process // processes for process in range(processes + 1)]
        self._local, *remote = [slice(start, stop) for start, stop in pairwise(bounds)]
        make = partial(gym.make, env_id, **({"disable_env_checker": True} | arguments))

        with ExitStack() as on_failure:
            for share in remote:
                worker = Worker()
                on_failure.callback(worker.close)
                worker.send(_add_envs, make, share.stop - share.start)
                self._shares.append((worker, share))
            envs: list[gym.Env] = [on_failure.enter_context(make()) for _ in range(bounds[1])]
            for worker, _ in self._shares:
                envs += [RemoteEnv(worker, index, envs[0]) for index in worker.receive()]
            super().__init__([lambda env=env: env for env in envs], autoreset_mode=autoreset_mode)
            on_failure.pop_all()
        self.metadata = dict(self.metadata)  # Gymnasium shares it with the env's class.

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Play one turn of each game."""
        steps = self._step_shares(self._orders(actions))
        observations, rewards, terminated, truncated, infos = zip(*steps, strict=True)
        terminations = np.array(terminated)
        truncations = np.array(truncated)
        # The inherited `reset` reads these two.
        self._env_obs = list(observations)
        self._autoreset_envs = terminations | truncations
        batch = self._stacked(observations)
        return batch, np.array(rewards), terminations, truncations, self._batched_info(infos)

    def close_extras(self, **kwargs: Any) -> None:
        """Close the games and end the workers."""
        super().close_extras(**kwargs)
        for worker, _ in self._shares:
            worker.close()

    def _orders(self, actions: Any) -> list[tuple[Any, bool]]:
        """Return each env's action, and whether it is to reset in place of playing that."""
        given = np.asarray(actions)
        if given.shape != (self.num_envs,):
            raise LoregymError(
                f"expected one action for each of {self.num_envs} envs, not shape {given.shape}"
            )
        waiting = self._autoreset_envs.tolist()
        if self.autoreset_mode is AutoresetMode.SAME_STEP:
            waiting = [False] * self.num_envs
        if self.autoreset_mode is AutoresetMode.DISABLED and any(waiting):
            raise ResetNeeded(
                f"the episode of env {waiting.index(True)} is over; "
                "call reset(options={'reset_mask': terminated | truncated})"
            )
        return list(zip(given.tolist(), waiting, strict=True))

    def _step_shares(self, orders: list[tuple[Any, bool]]) -> list[Step]:
        same_step = self.autoreset_mode is AutoresetMode.SAME_STEP
        envs: list[Any] = self.envs
        for worker, share in self._shares:
            for env in envs[share]:
                env.forget()
            worker.send(_step_and_advise, orders[share], same_step)
        steps = _step(envs[self._local], orders[self._local], same_step)
        for worker, share in self._shares:
            for env, (step, expert_action) in zip(envs[share], worker.receive(), strict=True):
                info = step[-1]
                env.known_mask = info["action_mask"]
                env.known_expert_action = expert_action
                steps.append(step)
        return steps

    def _stacked(self, observations: Sequence[Any]) -> Any:
        space = self.single_observation_space
        if isinstance(space, gym.spaces.Box):
            return np.array(observations)
        return concatenate(space, observations, create_empty_array(space, self.num_envs))

    def _batched_info(self, infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
        """Put infos in Gymnasium's layout. Its slow `_add_info` gets only the rare keys."""
        batched: dict[str, Any] = {}
        for key in _KEYS_OF_EVERY_INFO:
            if key in infos[0]:
                batched[key] = np.array([info.pop(key) for info in infos])
                batched[f"_{key}"] = np.ones(self.num_envs, bool)
        for env, info in enumerate(infos):
            if info:
                self._add_info(batched, info, env)
        return batched


def _default_processes(num_envs: int) -> int:
    can_tell = hasattr(os, "sched_getaffinity")  # which cores this process may use
    cores = len(os.sched_getaffinity(0)) if can_tell else os.cpu_count() or 1
    return max(1, min(cores, _MOST_PROCESSES, num_envs // _LEAST_ENVS_PER_PROCESS))


def _add_envs(envs: list[gym.Env], make: partial[gym.Env], count: int) -> range:
    """Fill a worker's list of envs, and return their places in it."""
    envs.extend(make() for _ in range(count))
    return range(count)


def _step(envs: list[gym.Env], orders: list[tuple[Any, bool]], same_step: bool) -> list[Step]:
    """Step a share of the envs, and reset them as the autoreset mode says."""
    steps: list[Step] = []
    for env, (action, waiting) in zip(envs, orders, strict=True):
        if waiting:
            observation, info = env.reset()
            steps.append((observation, 0.0, False, False, info))
            continue
        observation, reward, terminated, truncated, info = env.step(action)
        if same_step and (terminated or truncated):
            final = {"final_obs": observation, "final_info": info}
            observation, info = env.reset()
            info |= final
        steps.append((observation, reward, terminated, truncated, info))
    return steps


def _step_and_advise(
    envs: list[gym.Env], orders: list[tuple[Any, bool]], same_step: bool
) -> list[tuple[Step, int]]:
    """Step a worker's envs. Add the expert's next actions, which cost less than asking for them."""
    steps = _step(envs, orders, same_step)
    expert_actions = [env.get_wrapper_attr("expert_action")() for env in envs]
    return list(zip(steps, expert_actions, strict=True))


# The ids' vector entry points, to which Gymnasium does not pass the id.
weapon = partial(WeaponVectorEnv, "MiniHack-Weapon-v0")
weapon_query = partial(WeaponVectorEnv, "MiniHack-WeaponQuery-v0")
weapon_oracle = partial(WeaponVectorEnv, "MiniHack-WeaponOracle-v0")
bestiary = partial(WeaponVectorEnv, "MiniHack-Bestiary-v0")
bestiary_query = partial(WeaponVectorEnv, "MiniHack-BestiaryQuery-v0")
bestiary_oracle = partial(WeaponVectorEnv, "MiniHack-BestiaryOracle-v0")
