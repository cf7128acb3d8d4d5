"""A fixed scaling of an extraction env's observation, under which a small network learns sooner."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor

from loregym.agents.buffers import flag_count

TOKENS_SHOWN = 4


class TokenFocus(BaseFeaturesExtractor):
    """Scales the flags up, and the features of all but the token in question down.

    Unscaled, hundreds of features of other tokens drown the few flags that say what is asked.
    It has no parameters, and loses nothing of the observation.
    """

    scales: Tensor

    def __init__(
        self,
        observation_space: gym.Space,
        context_scale: float,
        flag_scale: float,
        token_scale: float = 1.0,
    ) -> None:
        width = gym.spaces.flatdim(observation_space)
        super().__init__(observation_space, width)
        first_flag = width - flag_count(observation_space)
        scales = torch.ones(width) * token_scale
        scales[first_flag // TOKENS_SHOWN : first_flag] = context_scale
        scales[first_flag:] = flag_scale
        self.register_buffer("scales", scales)

    def forward(self, observations: Tensor) -> Tensor:
        """Return the scaled observations: (batch, width)."""
        return observations.flatten(1) * self.scales
