"""How an env is played in text. A family names its `Dialogue`, and `TextGame` runs it."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import gymnasium as gym

JsonSchema = dict[str, Any]

NOTHING_TO_DECIDE = "nothing"  # the kind of a turn with one legal reply

# The start of what a chat template or a tokenizer may obey, such as <|im_end|>, </s> or [INST].
_CONTROL_MARKER = re.compile(r"<(?=[^\s<>]+>)|\[(?=/?[A-Z_]+\])")


class Turn(NamedTuple):
    """What the player is shown, and how it may reply."""

    text: str
    schema: JsonSchema
    kind: str  # Turns of one kind ask much the same, so few-shot examples should show each.
    legal_replies: tuple[str, ...] | None = None  # None where they are too many to list


class Dialogue(ABC):
    """Puts an env's state in words, and turns a reply into the env's own actions.

    It never steps the env. `env` is a single env of the family, perhaps wrapped.
    """

    def __init__(self, env: gym.Env) -> None:
        self.env: Any = env

    @abstractmethod
    def start(self, info: Mapping[str, Any]) -> str:
        """Begin an episode, given the `info` of its reset, and return the instructions."""

    @abstractmethod
    def turn(self, info: Mapping[str, Any]) -> Turn:
        """Describe the state that the env has reached, whose `info` this is."""

    @abstractmethod
    def read(self, reply: str) -> Any:
        """Return what a reply says, or raise `UnreadableReplyError`."""

    @abstractmethod
    def actions(self, answer: Any, faults: list[str]) -> Iterator[int]:
        """Yield the env's actions for what `read` returned, or for None if it could not read.

        Each is played before the next is asked for. `faults` gains a sentence for each part of the
        answer that the rules do not allow.
        """

    @abstractmethod
    def expert_reply(self) -> str:
        """Return the reply that plays as the env's expert does."""


def quote(value: Any) -> str:
    """Write a value as one line of JSON, in which no text can pass for anything but text."""
    written = json.dumps(value, ensure_ascii=False)
    if not written.isprintable():
        written = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in written)
    return without_markers(written)


def without_markers(text: str) -> str:
    """Spell the first character of each control marker as JSON's escape for it."""
    return _CONTROL_MARKER.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_of(names: Sequence[str]) -> JsonSchema:
    """Return the schema of a string that is one of these."""
    return {"type": "string", "enum": list(names)}


def object_schema(
    required: Mapping[str, JsonSchema], optional: Mapping[str, JsonSchema] | None = None
) -> JsonSchema:
    """Return the schema of an object with these keys.

    OpenAI's strict mode has no optional keys, so each choice among those is a form of its own.
    """
    if not optional:
        return {
            "type": "object",
            "properties": dict(required),
            "required": list(required),
            "additionalProperties": False,
        }
    forms = []
    for count in range(len(optional) + 1):
        for chosen in combinations(optional.items(), count):
            forms.append(object_schema({**required, **dict(chosen)}))
    return {"anyOf": forms}
