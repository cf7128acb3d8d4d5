"""What a user's env or reward changes, so that no agent ignores it in silence."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv

from loregym.agents.interfaces import load_agent
from loregym.envs.events.single import ExtractionEnv
from loregym.envs.events.task import tasks_of
from loregym.envs.events.user_reward import reward_name
from loregym.envs.registry import env_spec, member_envs
from loregym.errors import LoregymError, UnusableRunError, printable
from loregym.runs.config import RunConfig


def paid_user_reward(env: Any, given: Any) -> str | None:
    """Name the user's function that the env pays. A subclass may have chosen it, or dropped it."""
    tasks = tasks_of(env)
    if not tasks:
        return None if given is None else reward_name(given)
    paid = tasks[0].user_reward
    if given is not None and paid is None:
        raise LoregymError(
            f"the env was given the reward {reward_name(given)} and does not pay it; it must pass "
            "its keyword arguments on"
        )
    return paid.name if paid else None


def check_learns_from_user_reward(config: RunConfig) -> None:
    """Refuse an agent or a training reward that would pass over the user's function."""
    if config.user_reward is None:
        return
    if not load_agent(config.agent).steps_env:
        raise LoregymError(
            f"the {config.agent} agent does not step the env, so it cannot learn from the reward "
            f"{config.user_reward}; add --agent ppo or dqn"
        )
    if config.reward != "env":
        raise LoregymError(
            f"the {config.reward} reward would take the place of {config.user_reward}; to learn "
            "from your function, choose --reward env, and ppo or dqn"
        )


def check_reward_is_paid(config: RunConfig, env: Any) -> None:
    """Check the env as it was built, since a user's id can change its reward in other ways."""
    check_learns_from_user_reward(config)
    if config.reward == "env" and not load_agent(config.agent).steps_env and _changes_reward(env):
        raise LoregymError(
            f"{config.env} changes the env's reward, and the {config.agent} agent does not step "
            "the env, so it would learn from the built-in one; add --agent ppo or dqn"
        )


def check_same_reward(stored: RunConfig, current: RunConfig) -> None:
    """A resumed run must be given its reward function again. Only the names are compared."""
    if stored.user_reward and not current.user_reward:
        raise LoregymError(f"cannot resume: {stored.ask_for_reward()}")
    if stored.user_reward != current.user_reward:
        was = printable(stored.user_reward or "built in")
        raise UnusableRunError(
            f"cannot resume with the reward {current.user_reward}: in this run it is {was}"
        )


def changes_spaces(config: RunConfig, envs: VectorEnv) -> bool:
    """Tell whether an agent learns other observations or actions than `extract` would give it."""
    tasks = tasks_of(envs)
    spec = env_spec(config.env)
    is_built_in = str(spec.entry_point).startswith("loregym.") and not spec.additional_wrappers
    if not tasks or not load_agent(config.agent).steps_env:
        return False
    if envs.single_action_space != tasks[0].action_space:
        return True
    if is_built_in:
        return False
    observations, _ = envs.reset(seed=0)
    built_in = tasks[0].observer.observe(tasks[0].batch)
    if not isinstance(observations, np.ndarray) or not np.array_equal(observations[0], built_in[0]):
        return True
    return _has_wrapper(member_envs(envs)[0], gym.ActionWrapper)


def _changes_reward(env: Any) -> bool:
    if _has_wrapper(env, gym.RewardWrapper):
        return True
    env = env.unwrapped
    if not isinstance(env, ExtractionEnv):
        return False
    return type(env).step is not ExtractionEnv.step or env.task.arguments.reward != "decision"


def _has_wrapper(env: Any, kind: type) -> bool:
    while isinstance(env, gym.Wrapper):
        if isinstance(env, kind):
            return True
        env = env.env
    return False
