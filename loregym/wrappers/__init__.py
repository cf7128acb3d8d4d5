"""Wrappers that work on any env with discrete actions."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loregym.wrappers.demonstrations import Demonstrations
    from loregym.wrappers.gail import GAILReward, VecGAILReward
    from loregym.wrappers.query_action import QueryAction
    from loregym.wrappers.text_game import TextGame

__all__ = ["Demonstrations", "GAILReward", "QueryAction", "TextGame", "VecGAILReward"]

# Loaded on first use, so that an id which includes QueryAction does not import torch.
_MODULES = {
    "Demonstrations": "demonstrations",
    "GAILReward": "gail",
    "QueryAction": "query_action",
    "TextGame": "text_game",
    "VecGAILReward": "gail",
}


def __getattr__(name: str) -> Any:
    if name == "vector":
        return importlib.import_module(f"{__name__}.vector")
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
