"""Gymnasium environments for reinforcement learning on real text.

Importing this package registers them.
"""

import importlib
from typing import TYPE_CHECKING, Any

import gymnasium

from loregym.errors import LoregymError

if TYPE_CHECKING:
    from loregym import wrappers
    from loregym.agents.sb3.stock import sb3_settings
    from loregym.benchmark.leaderboard.site import build_leaderboard
    from loregym.benchmark.runner import run_suite
    from loregym.evaluation.callback import DevCallback
    from loregym.evaluation.comparison import compare
    from loregym.evaluation.scores import evaluate
    from loregym.inference.extraction import extract, write_events
    from loregym.inference.extractor import load_extractor
    from loregym.inference.suggestion import suggest
    from loregym.runs.export import export_run
    from loregym.runs.trained import load_policy
    from loregym.training.loop import train
    from loregym.wrappers.sb3_adapter import make_vec_env

__version__ = "0.4.0"
__all__ = [
    "ENVS",
    "DevCallback",
    "LoregymError",
    "build_leaderboard",
    "compare",
    "evaluate",
    "export_run",
    "extract",
    "load_extractor",
    "load_policy",
    "make_vec_env",
    "run_suite",
    "sb3_settings",
    "suggest",
    "train",
    "wrappers",
    "write_events",
]

_EVENTS = {
    "entry_point": "loregym.envs.events.single:ExtractionEnv",
    "vector_entry_point": "loregym.envs.events.vector:ExtractionVectorEnv",
}
_WEAPON = "loregym.envs.nethack.weapon:WeaponEnv"
_BESTIARY = "loregym.envs.nethack.bestiary:BestiaryEnv"
# Gymnasium's checkers would go outside `QueryAction`, and hide its methods.
_UNWRAPPED = {"order_enforce": False, "disable_env_checker": True}

ENVS: dict[str, dict[str, Any]] = {
    "EventExtraction-v0": {**_EVENTS, "kwargs": {"goal": "events"}},
    "EventDetection-v0": {**_EVENTS, "kwargs": {"goal": "triggers"}},
    "ArgumentExtraction-v0": {**_EVENTS, "kwargs": {"goal": "arguments"}},
    "EventExtractionQuery-v0": {
        "entry_point": "loregym.wrappers.query_extraction:ExtractionQuery",
        "vector_entry_point": "loregym.wrappers.query_extraction:ExtractionQueryVectorEnv",
        "kwargs": {"goal": "events"},
        **_UNWRAPPED,
    },
    "CorpseBandit-v0": {"entry_point": "loregym.envs.nethack.bandit:CorpseBanditEnv"},
    "MiniHack-Weapon-v0": {
        "entry_point": _WEAPON,
        "vector_entry_point": "loregym.envs.nethack.vector:weapon",
    },
    "MiniHack-WeaponQuery-v0": {
        "entry_point": "loregym.wrappers.query_levels:WeaponQuery",
        "vector_entry_point": "loregym.envs.nethack.vector:weapon_query",
        **_UNWRAPPED,
    },
    "MiniHack-WeaponOracle-v0": {
        "entry_point": _WEAPON,
        "vector_entry_point": "loregym.envs.nethack.vector:weapon_oracle",
        "kwargs": {"show_resistances": True},
    },
    "MiniHack-Bestiary-v0": {
        "entry_point": _BESTIARY,
        "vector_entry_point": "loregym.envs.nethack.vector:bestiary",
    },
    "MiniHack-BestiaryQuery-v0": {
        "entry_point": "loregym.wrappers.query_levels:BestiaryQuery",
        "vector_entry_point": "loregym.envs.nethack.vector:bestiary_query",
        **_UNWRAPPED,
    },
    "MiniHack-BestiaryOracle-v0": {
        "entry_point": _BESTIARY,
        "vector_entry_point": "loregym.envs.nethack.vector:bestiary_oracle",
        "kwargs": {"show_resistances": True},
    },
}

for _id, _spec in ENVS.items():
    gymnasium.register(_id, **_spec)

# These need torch or SciPy, which are slow to import, so they load on first use.
_LAZY = {
    "evaluate": "loregym.evaluation.scores",
    "compare": "loregym.evaluation.comparison",
    "export_run": "loregym.runs.export",
    "extract": "loregym.inference.extraction",
    "write_events": "loregym.inference.extraction",
    "load_extractor": "loregym.inference.extractor",
    "suggest": "loregym.inference.suggestion",
    "load_policy": "loregym.runs.trained",
    "train": "loregym.training.loop",
    "run_suite": "loregym.benchmark.runner",
    "build_leaderboard": "loregym.benchmark.leaderboard.site",
    "make_vec_env": "loregym.wrappers.sb3_adapter",
    "sb3_settings": "loregym.agents.sb3.stock",
    "DevCallback": "loregym.evaluation.callback",
}


def __getattr__(name: str) -> Any:
    if name == "wrappers":
        return importlib.import_module("loregym.wrappers")
    if name in _LAZY:
        return getattr(importlib.import_module(_LAZY[name]), name)
    raise AttributeError(f"module 'loregym' has no attribute {name!r}")
