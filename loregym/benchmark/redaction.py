"""What is kept out of entries and logs, which are made to be published: folders and secrets."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

_SECRET_NAME = re.compile(
    r"(key|token|secret|pass|passw(or)?d|pwd|pin|otp|code|auth|credentials?|account|user|id)"
    r"(?![a-z])"
)
_MAX_HARMLESS_NUMBER = 10**9  # A longer one may be a key that happens to have no letter.
_MIN_SECRET_CHARS = 4  # A shorter text would be found all over a log.
_HASH_ROUNDS = 200_000  # The hash is slow, so that guessing a password from it is costly.


def short_hash(text: str) -> str:
    """Return eight hexadecimal digits that stand for a text."""
    return hashlib.shake_128(text.encode()).hexdigest(4)


def without_folders(value: Any, *, marked: bool = False) -> Any:
    """Cut each path in a JSON value to its last part. If `marked`, a hash tells the paths apart."""
    if isinstance(value, dict):
        return {key: without_folders(item, marked=marked) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item, marked=marked) for item in value]
    if not isinstance(value, str):
        return value
    if PurePath(value).is_absolute() or value.startswith(("~/", "../", "file:")):
        name = PurePath(value).name
        return f"{name}#{short_hash(value)}" if marked else name
    return value


def without_secrets(settings: Mapping[str, Any], declared: Collection[str]) -> dict[str, Any]:
    """Put a hash in place of each value that is neither `declared` public nor plainly harmless."""
    return {
        name: value if name in declared or _is_harmless(name, value) else _hashed(name, value)
        for name, value in settings.items()
    }


def same_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> bool:
    """Compare settings, where either side may hold a hash in place of the other's value."""
    return first.keys() == second.keys() and all(
        first[name] == second[name]
        or _hashed(name, first[name]) == second[name]
        or first[name] == _hashed(name, second[name])
        for name in first
    )


def redacted_log(log: str, settings: Mapping[str, Any]) -> str:
    """Put a setting's name in place of its value, wherever the agent or an error printed it."""
    names: dict[str, str] = {}
    for name, value in settings.items():
        for secret in _secrets(name, value):
            spellings = (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], quote(secret, ""))
            names |= dict.fromkeys(spellings, name)
    longest_first = sorted(names, key=len, reverse=True)
    patterns = [re.escape(text) for text in longest_first if len(text) >= _MIN_SECRET_CHARS]
    if not patterns:
        return log
    return re.sub("|".join(patterns), lambda match: f"<{names[match[0]]}>", log)


def _is_harmless(name: str, value: Any) -> bool:
    if isinstance(value, dict):  # Its keys are text too.
        return False
    if isinstance(value, list):
        return all(_is_harmless(name, item) for item in value)
    if value is None or isinstance(value, bool):
        return True
    is_small_number = isinstance(value, int | float) and abs(value) < _MAX_HARMLESS_NUMBER
    return is_small_number and not _SECRET_NAME.search(name.lower())


def _secrets(name: str, value: Any) -> Iterator[str]:
    """Yield each part of a value that is not plainly harmless, as text."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets(f"{name}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets(name, item)
    elif not _is_harmless(name, value):
        yield str(value)


def _hashed(name: str, value: Any) -> str:
    return _slow_hash(name, json.dumps(value, sort_keys=True))


@lru_cache(maxsize=1024)
def _slow_hash(name: str, text: str) -> str:
    salt = f"loregym setting {name}".encode()
    return "hash:" + hashlib.pbkdf2_hmac("sha256", text.encode(), salt, _HASH_ROUNDS, 8).hex()
