"""Steps per CPU second through each interface and wrapper, with resets, as the expert plays."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from timing import keep, rates

import loregym
from loregym.wrappers import GAILReward, VecGAILReward

ROUNDS = 5
# The id, its arguments, the envs in a batch, and the steps that one of those takes in a round.
TASKS = {
    "extraction, embedded": ("EventExtraction-v0", {}, 256, 100),
    "extraction, genia2013": ("EventExtraction-v0", {"corpus": "genia2013"}, 256, 100),
    "weapon level with queries": ("MiniHack-WeaponQuery-v0", {}, 16, 50),
    "corpse bandit": ("CorpseBandit-v0", {}, 32, 100),
}


def single(env: gym.Env, steps: int) -> tuple[Callable[[], None], int]:
    """Return a function that steps one env, and the number of steps that it takes."""
    env.reset(seed=0)
    expert = env.get_wrapper_attr("expert_action")

    def work() -> None:
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(expert())
            if terminated or truncated:
                env.reset()

    return work, steps


def batched(envs: Any, call: Callable[[str], Any], steps: int) -> tuple[Callable[[], None], int]:
    """Do as `single` does for a batch of envs, on each of which `call` calls a method."""
    envs.reset()

    def work() -> None:
        for _ in range(steps):
            envs.step(np.asarray(call("expert_action")))

    return work, steps * envs.num_envs


def interfaces(env_id: str, arguments: dict[str, Any], count: int, steps: int) -> dict[str, Any]:
    """Return the work to time for each way of using an env."""
    # CPU time counts only this process, so no game may run in another.
    batch_arguments = arguments | ({"processes": 1} if "MiniHack" in env_id else {})
    envs = gym.make_vec(env_id, count, **batch_arguments)
    plain = loregym.make_vec_env(env_id, count, 0, **batch_arguments)
    inner = loregym.make_vec_env(env_id, count, 0, **batch_arguments)
    return {
        "gym.make": single(gym.make(env_id, **arguments), 1000),
        "text=True": single(gym.make(env_id, text=True, **arguments), 500),
        "GAILReward": single(GAILReward(gym.make(env_id, **arguments)), 320),
        "gym.make_vec": batched(envs, envs.call, steps),
        "make_vec_env": batched(plain, plain.env_method, steps),
        "VecGAILReward": batched(VecGAILReward(inner), inner.env_method, steps // 2),
    }


keep("envs", {name: rates(interfaces(*task), ROUNDS) for name, task in TASKS.items()})
