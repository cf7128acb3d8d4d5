"""Baselines that follow a rule. Each maps (observation, info) to an action, and keeps no state."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from loregym.envs.nethack import tactics
from loregym.envs.nethack.bestiary import QUESTION_NAMES, BestiaryEnv
from loregym.envs.nethack.level import WANDS
from loregym.envs.nethack.questions import ANSWER_SIZE
from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.weapon import APPROACH, ATTACK, SWITCH, WAIT, WeaponEnv
from loregym.envs.registry import env_attribute
from loregym.errors import LoregymError

Policy = Callable[[Any, dict[str, Any]], int]
# Chooses the action beside a monster, from the situation, the observation and the info.
Fight = Callable[[Situation, NDArray[np.float32], dict[str, Any]], int]


def never_ask(env: gym.Env) -> Policy:
    """Return a policy that attacks with the wand in hand, until that has failed on the type."""

    def fight(situation: Situation, *_: Any) -> int:
        if situation.wielding_fire:
            return SWITCH if situation.fire_failed and not situation.cold_failed else ATTACK
        return SWITCH if situation.cold_failed and not situation.fire_failed else ATTACK

    return _corridor_policy(env, "never-ask", fight)


def try_and_see(env: gym.Env) -> Policy:
    """Return a policy that learns by attacking, and never queries.

    It drops a wand that has failed on a type of monster, and knows how many types resist each.
    """

    def fight(situation: Situation, *_: Any) -> int:
        return SWITCH if tactics.attacks_favour_spare(situation) else ATTACK

    return _corridor_policy(env, "try-and-see", fight)


def _asking(questions: Sequence[str], env: gym.Env) -> Policy:
    """Return a policy that asks these questions about each type that attacks leave in doubt."""
    query_actions = env_attribute(env, "query_actions") or ()
    if not isinstance(env.unwrapped, BestiaryEnv) or len(query_actions) != len(QUESTION_NAMES):
        raise LoregymError(f"the ask- agents play MiniHack-BestiaryQuery-v0, not {_name(env)}")
    action_of = dict(zip(QUESTION_NAMES, query_actions, strict=True))

    def fight(situation: Situation, observation: NDArray[np.float32], info: dict[str, Any]) -> int:
        replies = _replies(observation)
        askable = [name for name in questions if info["action_mask"][action_of[name]]]
        question = tactics.next_question(situation, replies, askable)
        if question:
            return action_of[question]
        return SWITCH if tactics.should_switch(situation, replies) else ATTACK

    return _corridor_policy(env, "an ask- agent", fight)


ask_resists = partial(_asking, ["resists"])
ask_confers = partial(_asking, ["confers"])
ask_attacks = partial(_asking, ["attacks"])
ask_kin = partial(_asking, ["kin"])
ask_all = partial(_asking, QUESTION_NAMES)


def _replies(observation: NDArray[np.float32]) -> tactics.Replies:
    """Read the answers at the end of the Bestiary's observation."""
    answers = observation[-len(QUESTION_NAMES) * ANSWER_SIZE :].reshape(-1, ANSWER_SIZE)
    replies = {}
    for name, (asked, known, *flags) in zip(QUESTION_NAMES, answers.tolist(), strict=True):
        if asked:
            named = [wand for wand, flag in zip(WANDS, flags, strict=True) if flag]
            replies[name] = named if known else None
    return replies


def _corridor_policy(env: gym.Env, agent: str, fight: Fight) -> Policy:
    """Return a policy that walks to each monster, and there leaves the choice to `fight`."""
    level = env.unwrapped
    if not isinstance(level, WeaponEnv) or level.action_space != gym.spaces.Discrete(APPROACH + 1):
        raise LoregymError(
            f"{agent} plays the MiniHack-Weapon and MiniHack-Bestiary ids without free_movement, "
            f"not this {_name(env)}"
        )

    def policy(observation: Any, info: dict[str, Any]) -> int:
        if isinstance(observation, dict):
            observation = np.append(observation["situation"], observation.get("answers", ()))
        situation = Situation.read(observation)
        if not situation.adjacent:
            return APPROACH if info["action_mask"][APPROACH] else WAIT
        return fight(situation, observation, info)

    return policy


def _name(env: gym.Env) -> str:
    return env.spec.id if env.spec else type(env.unwrapped).__name__
