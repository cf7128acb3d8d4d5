"""Baselines that follow a rule. Each maps (observation, info) to an action, and keeps no state."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.weapon import APPROACH, ATTACK, SWITCH, WAIT, WeaponEnv
from loregym.errors import LoregymError

Policy = Callable[[Any, dict[str, Any]], int]


def try_and_see(env: gym.Env) -> Policy:
    """Return a policy for the weapon level that learns by attacking, and never queries.

    It drops a wand that has failed on a type of monster, and knows that one type resists each wand.
    """
    level = env.unwrapped
    if not isinstance(level, WeaponEnv) or level.action_space != gym.spaces.Discrete(APPROACH + 1):
        name = env.spec.id if env.spec else type(level).__name__
        raise LoregymError(
            f"try-and-see plays the MiniHack-Weapon ids without free_movement, not this {name}"
        )

    def policy(observation: Any, info: dict[str, Any]) -> int:
        if isinstance(observation, dict):
            observation = observation["situation"]
        situation = Situation.read(observation)
        if not situation.adjacent:
            return APPROACH if info["action_mask"][APPROACH] else WAIT
        fire_risk = _risk(
            hurt=situation.fire_hurt,
            failed=situation.fire_failed,
            spare_failed=situation.cold_failed,
            hurt_others=situation.fire_hurt_others,
            failed_on_other=situation.fire_failed_on_other,
        )
        cold_risk = _risk(
            hurt=situation.cold_hurt,
            failed=situation.cold_failed,
            spare_failed=situation.fire_failed,
            hurt_others=situation.cold_hurt_others,
            failed_on_other=situation.cold_failed_on_other,
        )
        if situation.wielding_fire:
            return SWITCH if fire_risk > cold_risk else ATTACK
        return SWITCH if cold_risk > fire_risk else ATTACK

    return policy


def _risk(
    hurt: bool, failed: bool, spare_failed: bool, hurt_others: float, failed_on_other: bool
) -> float:
    """How sure it is that a wand will fail on the adjacent monster: 0, 1, or 0.5 for not known."""
    if failed:
        return 1.0
    if hurt or spare_failed or failed_on_other:
        return 0.0
    return 1.0 if hurt_others == 1 else 0.5
