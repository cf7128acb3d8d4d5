"""The tuned settings of `presets.toml`, and how a user's overrides change them."""

import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple


class Defaults(NamedTuple):
    """What a run uses unless its user says otherwise."""

    settings: dict[str, Any]
    env_arguments: dict[str, Any]


def tuned_defaults(facts: Mapping[str, Any]) -> Defaults:
    """Merge the presets that fit a run.

    `facts` are its `agent`, `training_reward`, `family` and `env`, with the env arguments and
    the settings that its user gave. For one of SB3's stock classes, `trainer` is "stock".
    """
    text = Path(__file__).with_name("presets.toml").read_text(encoding="utf-8")
    settings: dict[str, Any] = {}
    env_arguments: dict[str, Any] = {}
    for preset in tomllib.loads(text)["preset"]:
        if _fits(preset, facts):
            settings = merged(settings, preset.get("settings", {}))
            env_arguments |= preset.get("env_defaults", {})
    return Defaults(settings, env_arguments)


def _fits(preset: Mapping[str, Any], facts: Mapping[str, Any]) -> bool:
    if facts["agent"] not in preset["agents"] or facts.keys() & preset.get("unless", ()):
        return False
    if not all(facts.get(name) for name in preset.get("needs", ())):
        return False
    if any(facts.get(name) == value for name, value in preset.get("except", {}).items()):
        return False
    patterns = preset.get("when", {})
    return all(fnmatchcase(str(_fact(facts, name)), pattern) for name, pattern in patterns.items())


def _fact(facts: Mapping[str, Any], name: str) -> Any:
    """A name such as `corpus_options.nested` looks inside a fact."""
    outer, dot, inner = name.partition(".")
    value = facts.get(outer)
    return value.get(inner) if dot and isinstance(value, Mapping) else value


def merged(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Apply changes. `{"gail": {"dropout": 0}}` and `{"gail.dropout": 0}` both change one value."""
    result = dict(settings)
    for name, value in changes.items():
        outer, dot, inner = name.partition(".")
        change = {inner: value} if dot else value
        nested = isinstance(change, dict) and isinstance(result.get(outer), dict)
        result[outer] = result[outer] | change if nested else change
    return result
