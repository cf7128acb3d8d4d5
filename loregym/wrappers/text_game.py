"""Any of the envs as a game of text in and text out, for language models."""

import pkgutil
from collections.abc import Sequence
from typing import Any

import gymnasium as gym

from loregym.envs.checks import ResetNeeded
from loregym.envs.registry import family_of_env
from loregym.envs.text.dialogue import Dialogue
from loregym.envs.text.replies import UnreadableReplyError
from loregym.errors import LoregymError

MAX_FAULTS_TOLD = 5

# These describe the env's own actions, which a player of the game does not take.
_INNER_KEYS = ("action_mask", "action_names", "text")


class AnyText(gym.spaces.Text):
    """Every string, of any length and script. Its samples are short, and letters and digits."""

    def __init__(self) -> None:
        super().__init__(max_length=32)

    def contains(self, x: Any) -> bool:
        """Tell whether this is a string."""
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        """No array of a fixed size can hold it."""
        return False

    def __repr__(self) -> str:
        return "AnyText()"


class TextGame(gym.Wrapper[str, str, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives an env text observations and text actions, which are called *replies*.

    A reply is played as one or more of the env's own actions, and earns the sum of their rewards.
    One that cannot be read waits a turn on NetHack, eats the bandit's first corpse, and marks
    nothing on extraction. The next observation says why.

    `info` has the env's keys, but for those about its own actions, and these:

    - `instructions`, at reset: the goal, the rules and the form of a reply.
    - `reply_schema`: a JSON schema of the next reply.
    - `legal_replies`: all that are legal, or None where they are too many to list.
    - `turn_kind`: a name that like turns share, by which to choose few-shot examples.
    - `actions`: the env's actions that the last reply played.
    - `unreadable_replies`, `illegal_replies`: how many of the episode's could not be read, and how
      many had a part that the rules do not allow.

    Args:
        env: A single env of loregym, or any with `Discrete` actions whose `info` has `text` and
            `action_names`.
    """

    def __init__(self, env: gym.Env) -> None:
        if not isinstance(env, gym.Env) or not isinstance(env.action_space, gym.spaces.Discrete):
            raise LoregymError(
                f"TextGame needs a single env with Discrete actions, as from gym.make, not {env!r}"
            )
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self.observation_space = AnyText()
        self.action_space = AnyText()
        self._dialogue: Dialogue = pkgutil.resolve_name(family_of_env(env).dialogue)(env)
        self._running = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start an episode. `seed` and `options` are the env's."""
        _, info = self.env.reset(seed=seed, options=options)
        instructions = self._dialogue.start(info)
        self._counts = {"unreadable_replies": 0, "illegal_replies": 0}
        self._running = True
        text, info = self._observe(info, feedback=[])
        return text, info | {"instructions": instructions}

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play a reply."""
        if not isinstance(action, str):
            raise LoregymError(f"TextGame takes a reply as a string, not {action!r}")
        self._check_running()
        feedback = []
        try:
            answer = self._dialogue.read(action)
        except UnreadableReplyError as error:
            answer = None
            feedback.append(f"Your last reply could not be read: {error}.")
            self._counts["unreadable_replies"] += 1

        faults: list[str] = []
        played = []
        total = 0.0
        true_total = 0.0
        for inner_action in self._dialogue.actions(answer, faults):
            if not self._running:
                break
            _, reward, terminated, truncated, info = self.env.step(inner_action)
            self._running = not (terminated or truncated)
            played.append(inner_action)
            total += float(reward)
            true_total += float(info.get("true_reward", reward))
        if faults:
            feedback.append(_describe_faults(faults))
            self._counts["illegal_replies"] += 1

        text, info = self._observe(info, feedback)
        info["actions"] = tuple(played)
        if "true_reward" in info:  # A GAIL wrapper keeps the env's own reward there.
            info["true_reward"] = true_total
        return text, total, terminated, truncated, info

    def expert_action(self) -> str:
        """Return the reply of the env's expert."""
        self._check_running()
        return self._dialogue.expert_reply()

    def _observe(self, inner: dict[str, Any], feedback: list[str]) -> tuple[str, dict[str, Any]]:
        info = {key: value for key, value in inner.items() if key not in _INNER_KEYS}
        info |= self._counts
        if not self._running:
            return "\n".join([*feedback, "The episode is over."]), info
        turn = self._dialogue.turn(inner)
        info["reply_schema"] = turn.schema
        info["legal_replies"] = turn.legal_replies
        info["turn_kind"] = turn.kind
        return "\n".join([*feedback, turn.text]), info

    def _check_running(self) -> None:
        if not self._running:
            raise ResetNeeded


def _describe_faults(faults: Sequence[str]) -> str:
    told = list(faults[:MAX_FAULTS_TOLD])
    if len(faults) > len(told):
        told.append(f"There were {len(faults) - len(told)} more faults.")
    return " ".join(["In your last reply:", *told])
