"""An SB3 policy's networks and optimiser, from the settings that name them."""

from typing import Any

import torch
from gymnasium.spaces import Dict, Space

from loregym.agents.page_lstm import PageLSTM
from loregym.agents.sb3.dict_features import DictFeatures, check_readable
from loregym.agents.sb3.settings import SB3Settings
from loregym.agents.token_focus import TokenFocus
from loregym.agents.wand_order import WandOrder

_FEATURES = {"page_lstm": PageLSTM, "token_focus": TokenFocus, "wand_order": WandOrder}


def policy_kwargs(agent: str, settings: SB3Settings, space: Space | None) -> dict[str, Any]:
    """Return SB3's `policy_kwargs` for the agent `ppo` or `dqn`, which observes `space`."""
    arguments: dict[str, Any] = {
        "net_arch": settings.net_arch,
        "activation_fn": torch.nn.ReLU,
        "optimizer_class": torch.optim.AdamW,
        "optimizer_kwargs": {"weight_decay": settings.weight_decay, "fused": True},
    }
    if agent == "ppo" and settings.value_arch is not None:
        arguments["net_arch"] = {"pi": settings.net_arch, "vf": settings.value_arch}
    if isinstance(space, Dict):
        for key, part in space.items():
            check_readable(key, part)
        return arguments | {"features_extractor_class": DictFeatures}
    if settings.features in _FEATURES:
        arguments["features_extractor_class"] = _FEATURES[settings.features]
    if settings.features == "token_focus":
        scales = {"context_scale": settings.context_scale, "flag_scale": settings.flag_scale}
        arguments["features_extractor_kwargs"] = scales
    return arguments
