"""Finding the answer in a reply as models write it: after reasoning, fenced, in any letter case."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from loregym.envs.text.dialogue import quote

MAX_BROKEN_OBJECTS = 1_000  # Each costs a scan of the rest, so more would take quadratic time.
MAX_REPAIRS = 8

_LANDMARK = re.compile(r"""\{(?=\s*["'])|</?think(?:ing)?>""", re.IGNORECASE)
_STRING_OR_BRACE = re.compile(r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|[{}]""")
_DECODER = json.JSONDecoder(strict=False)


class UnreadableReplyError(Exception):
    """A reply holds no answer. The message tells the player why."""


def after_reasoning(reply: str) -> str:
    """Return a reply without any reasoning that it marks with <think>."""
    start = 0
    is_thinking = False
    for landmark, end in _landmarks(reply):
        if isinstance(landmark, str):
            is_thinking = not landmark.startswith("</")
            start = end
    if is_thinking:
        raise UnreadableReplyError("its reasoning never ends")
    if not reply[start:].strip():
        raise UnreadableReplyError("it is empty")
    return reply[start:]


def last_object(reply: str, keys: Collection[str]) -> dict[str, Any] | None:
    """Return the reply's last JSON object that has one of these keys, with keys in lower case."""
    objects = [lower_keys(found) for found, _ in _landmarks(reply) if isinstance(found, dict)]
    answers = [found for found in objects if not found.keys().isdisjoint(keys)]
    return answers[-1] if answers else None


def lower_keys(value: dict[Any, Any]) -> dict[str, Any]:
    """Return an object with its keys in lower case."""
    return {str(key).strip().lower(): item for key, item in value.items()}


def plain(name: str) -> str:
    """Return a name's words in one letter case, without punctuation."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def named(written: Any, names: Iterable[str]) -> str | None:
    """Return the name that is meant, whatever its letter case and punctuation."""
    if not isinstance(written, str):
        return None
    names = list(names)
    if written in names:
        return written
    wanted = plain(written)
    return next((name for name in names if wanted and plain(name) == wanted), None)


def excerpt(value: Any, length: int = 60) -> str:
    """Quote a part of a reply, cut short if it is long."""
    if not isinstance(value, str):
        return "a value that is no string"
    return quote(value if len(value) <= length else value[:length] + "...")


def _landmarks(reply: str) -> Iterator[tuple[dict[Any, Any] | str, int]]:
    """Yield each outermost object and each tag of reasoning outside them, with where it ends."""
    broken = 0
    found = _LANDMARK.search(reply)
    while found and broken < MAX_BROKEN_OBJECTS:
        end = found.end()
        if found[0] != "{":
            yield found[0], end
        else:
            decoded = _object_at(reply, found.start(), repair=broken < MAX_REPAIRS)
            if decoded:
                yield decoded
                end = decoded[1]
            else:
                broken += 1
        found = _LANDMARK.search(reply, end)


def _object_at(reply: str, start: int, repair: bool) -> tuple[dict[Any, Any], int] | None:
    try:
        return _DECODER.raw_decode(reply, start)
    except (ValueError, RecursionError):
        return _python_dict_at(reply, start) if repair else None


def _python_dict_at(reply: str, start: int) -> tuple[dict[Any, Any], int] | None:
    """Read an object with single quotes or trailing commas, which Python's syntax allows."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(reply, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth:
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(reply[start : token.end()])
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None
        return (value, token.end()) if isinstance(value, dict) else None
    return None
