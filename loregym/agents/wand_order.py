"""The Bestiary's observation as (wand in hand, spare wand), in place of (fire, cold)."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from loregym.envs.nethack.bestiary import QUESTION_NAMES
from loregym.envs.nethack.questions import ANSWER_SIZE
from loregym.envs.nethack.situation import Situation
from loregym.errors import LoregymError

_FIELDS = Situation._fields
_WIELDING_COLD = _FIELDS.index("wielding_cold")
_ANSWERS_START = len(_FIELDS) + 1  # after the turns left
_WIDTHS = (_ANSWERS_START, _ANSWERS_START + len(QUESTION_NAMES) * ANSWER_SIZE)


class WandOrder(BaseFeaturesExtractor):
    """Swaps each (fire, cold) pair when the wand of cold is in hand, so that both wands look alike.

    Few training monsters resist a wand. A network that can tell the wands apart may learn
    accidents of those few, which fail on new monsters.
    """

    swapped: Tensor

    def __init__(self, observation_space: gym.Space) -> None:
        width = gym.spaces.flatdim(observation_space)
        if width not in _WIDTHS:
            raise LoregymError(
                "features=wand_order reads the Bestiary without appearance; set features=flat"
            )
        super().__init__(observation_space, width)
        fire_places = [place for place, field in enumerate(_FIELDS) if "fire" in field]
        fire_places += range(_ANSWERS_START + 2, width, ANSWER_SIZE)  # after "asked" and "known"
        swapped = list(range(width))
        for fire in fire_places:
            swapped[fire] = fire + 1
            swapped[fire + 1] = fire
        self.register_buffer("swapped", torch.tensor(swapped), persistent=False)

    def forward(self, observations: Tensor) -> Tensor:
        """Return the observations with the wand in hand first: (batch, width)."""
        wields_cold = observations[:, _WIELDING_COLD, None] > 0
        return torch.where(wields_cold, observations[:, self.swapped], observations)
