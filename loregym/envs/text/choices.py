"""The dialogue of an env in which a reply names one action."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

from loregym.envs.registry import env_attribute
from loregym.envs.text.dialogue import (
    Dialogue,
    Turn,
    object_schema,
    one_of,
    quote,
    without_markers,
)
from loregym.envs.text.replies import (
    UnreadableReplyError,
    after_reasoning,
    excerpt,
    last_object,
    named,
    plain,
)
from loregym.errors import LoregymError

_NEGATION = re.compile(r"\b(no|not|never|cannot|avoid|without|instead|rather)\b|n['\u2019]t\b")
_SENTENCE_END = re.compile(r"(?<=[.!?;:])\s+")


class NamedActions(Dialogue):
    """Plays any env whose `info` has `text` and `action_names`.

    Its rules are the env's attribute `instructions`, if it has one. A reply that cannot be read
    plays the env's `idle_action`, or else its first action.
    """

    def rules(self) -> str:
        """Return the goal and the rules."""
        return env_attribute(self.env, "instructions") or "Earn as much reward as you can."

    def describe(self, info: Mapping[str, Any]) -> str:
        """Put the state in words."""
        return self._needed(info, "text")

    def start(self, info: Mapping[str, Any]) -> str:
        self.names: list[str] = list(self._needed(info, "action_names"))
        self._first = int(self.env.action_space.start)
        idle_action = env_attribute(self.env, "idle_action")
        self._fallback = self._first if idle_action is None else idle_action
        fallback_name = quote(self.names[self._fallback - self._first])
        return (
            f"{self.rules()}\n\n"
            'Reply with one of the legal actions, as {"action": NAME}. '
            f"A reply that cannot be read counts as {fallback_name}."
        )

    def turn(self, info: Mapping[str, Any]) -> Turn:
        mask = info.get("action_mask", [True] * len(self.names))
        self._legal = list(compress(self.names, mask))
        return choice_turn(without_markers(self.describe(info)), self._legal)

    def read(self, reply: str) -> str:
        return read_choice(reply, self.names)

    def actions(self, answer: str | None, faults: list[str]) -> Iterator[int]:
        if answer is None:
            yield self._fallback
            return
        if answer not in self._legal:
            faults.append(f"{quote(answer)} was not legal.")
        yield self._first + self.names.index(answer)

    def expert_reply(self) -> str:
        expert_action = env_attribute(self.env, "expert_action")
        if expert_action is None:
            raise LoregymError("this env has no expert")
        return reply_for(self.names[expert_action() - self._first])

    def _needed(self, info: Mapping[str, Any], key: str) -> Any:
        if key not in info:
            raise LoregymError(
                f"{self.env.unwrapped} cannot be played in text, since its info has no {key!r}"
            )
        return info[key]


def choice_turn(text: str, legal: Sequence[str]) -> Turn:
    """Return a turn that offers these actions."""
    schema = object_schema({"action": one_of(legal)})
    replies = tuple(map(reply_for, legal))
    return Turn(f"{text}\nLegal actions: {quote(legal)}", schema, "action", replies)


def reply_for(name: str) -> str:
    """Return the reply that takes an action."""
    return quote({"action": name})


def read_choice(reply: str, names: Sequence[str]) -> str:
    """Return the action that a reply takes, as JSON or else in plain words."""
    reply = after_reasoning(reply)
    lines = [line for line in reply.splitlines() if plain(line) and not _is_fence(line)]
    lines = lines or [reply]
    last_line = named(lines[-1], names)
    if last_line:
        return last_line
    answer = last_object(reply, ["action"])
    if answer is not None:
        name = named(answer["action"], names)
        if name is None:
            raise UnreadableReplyError(f"{excerpt(answer['action'])} is not an action")
        return name
    last_sentence = _SENTENCE_END.split(lines[-1].strip())[-1]
    name = _affirmed(last_sentence, names) or named(lines[0], names)
    if name is None:
        raise UnreadableReplyError('it does not end with one action, as {"action": NAME}')
    return name


def _affirmed(sentence: str, names: Sequence[str]) -> str | None:
    """Return the action that a sentence names, if it names just one and denies nothing."""
    words = f" {plain(sentence)} "
    mentioned = [name for name in names if f" {plain(name)} " in words]
    is_clear = len(mentioned) == 1 and not _NEGATION.search(sentence.lower())
    return mentioned[0] if is_clear else None


def _is_fence(line: str) -> bool:
    return bool(re.fullmatch(r"\s*```\w*\s*", line))
