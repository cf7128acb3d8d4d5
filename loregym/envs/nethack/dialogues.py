"""The NetHack tasks in text: their goals and rules, and what a player is shown."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium as gym

from loregym.envs.nethack.level import WANDS
from loregym.envs.registry import env_attribute
from loregym.envs.text.choices import NamedActions
from loregym.envs.text.dialogue import Turn, quote

_EFFECTS = {
    "attack": "zap the monster next to you with the wand that you wield",
    "switch": "wield the other wand",
    "wait": "do nothing",
    "approach": "step towards the next monster",
    "query resists": "ask a wiki which wand the monster next to you resists",
    "query confers": "ask which resistance its corpse confers, which it often has itself",
    "query attacks": "ask whether it attacks with fire or cold, which it then often resists",
    "query kin": "ask which wand most monsters of its class resist",
}
_USELESS = "Your wand seems useless against it."
_GOOD = "Your wand seems good against it."


class BanditDialogue(NamedActions):
    """The corpse bandit. What is known of a corpse may be a wiki's page, and so is quoted."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self.env.unwrapped.text = True

    def rules(self) -> str:
        return (
            "You are playing NetHack, where eating some corpses confers a resistance. You want one "
            "resistance, and are offered two corpses, of which exactly one confers it. Eat that "
            "one, to earn 1. What is known of each corpse is given in quotes, and can be wrong."
        )

    def describe(self, info: Mapping[str, Any]) -> str:
        return self.env.unwrapped.describe(quote)


class CorridorDialogue(NamedActions):
    """The weapon level and the Bestiary."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._level = self.env.unwrapped
        self._level.text = True
        time_limit = env.spec.max_episode_steps if env.spec else None
        self._horizon = min(self._level.horizon, time_limit or self._level.horizon)

    def start(self, info: Mapping[str, Any]) -> str:
        self._turns_left = self._horizon
        return super().start(info)

    def rules(self) -> str:
        level = self._level
        lines = [
            f"You are playing NetHack. Kill as many monsters as you can in {self._horizon} turns. "
            "Each kill earns 1, and the game ends if you die.",
            "You have a wand of fire and a wand of cold, and wield one at a time. A wand does no "
            "harm to a monster that resists it, and wakes it, which is often fatal.",
        ]
        if level.is_packaged:
            resisting = level.corridor.resisting
            lines.append(
                f"There are {level.level.monsters} sleeping monsters, of "
                f"{resisting + level.corridor.vulnerable} types. Fire is resisted by {resisting} "
                f"of the types, cold by {resisting}, and the rest resist neither."
            )
        lines.append("Each action takes one turn:")
        for name in self.names:
            default = "ask a wiki" if name.startswith("query ") else "step that way"
            lines.append(f"- {name}: {_EFFECTS.get(name, default)}")
        if env_attribute(self.env, "query_actions"):
            lines.append("An answer holds for all monsters of that type. It can be wrong.")
        return "\n".join(lines)

    def turn(self, info: Mapping[str, Any]) -> Turn:
        turn = super().turn(info)
        summary = self._summary()
        return turn._replace(text=f"{turn.text}\n{summary}", kind=summary)

    def _summary(self) -> str:
        """Say what the facts that are shown mean for the wand in hand.

        Without this last line, a small model does not learn from examples when to switch.
        """
        situation = self._level.situation
        if not situation.adjacent:
            return "No monster is here."
        current_replies = env_attribute(self.env, "current_replies")
        answers = [reply or () for *_, reply in current_replies()] if current_replies else []
        wand, spare = WANDS if situation.wielding_fire else reversed(WANDS)
        if "show_resistances" in self._level.reveals:
            return _USELESS if getattr(situation, f"resists_{wand}") else _GOOD
        if getattr(situation, f"{wand}_failed"):
            return _USELESS
        if getattr(situation, f"{wand}_hurt") or getattr(situation, f"{spare}_failed"):
            return _GOOD
        warnings = sum((wand in answer) - (spare in answer) for answer in answers)
        if warnings:
            return _USELESS if warnings > 0 else _GOOD
        return "Neither wand seems better." if answers else "You have not tried your wand on it."

    def describe(self, info: Mapping[str, Any]) -> str:
        text = super().describe(info)
        return text if text.startswith("Turns left") else f"Turns left: {self._turns_left}. {text}"

    def actions(self, answer: str | None, faults: list[str]) -> Iterator[int]:
        self._turns_left -= 1
        return super().actions(answer, faults)
