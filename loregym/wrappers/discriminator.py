"""The discriminator D(s, a): the probability that action a in state s is the expert's."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from loregym.devices import Precision
from loregym.linear import quickened
from loregym.wrappers.objective import gail_reward


class Discriminator(nn.Module):
    """A shared trunk, and for each head an output layer with one logit for each action."""

    scale: Tensor

    def __init__(
        self,
        width: int,
        actions: int,
        heads: int,
        hidden: Sequence[int],
        dropout: float,
        precision: Precision = "fp32",
    ) -> None:
        super().__init__()
        self.shape = (width, actions, heads)
        sizes = (width, *hidden)
        layers = ((nn.Linear(a, b), nn.ReLU(), nn.Dropout(dropout)) for a, b in pairwise(sizes))
        self.trunk = quickened(
            nn.Sequential(*(module for layer in layers for module in layer)), precision
        )
        self.heads = nn.ModuleList(nn.Linear(sizes[-1], actions) for _ in range(heads))
        self.register_buffer("scale", torch.ones(width))
        self.eval()

    def fit_scale(self, observations: Tensor) -> None:
        """Shrink inputs that exceed 10, such as pixels. Standardising would blow up rare flags."""
        torch.minimum(self.scale, 10 / observations.abs().amax(0), out=self.scale)

    def forward(self, observations: Tensor, heads: NDArray[np.int64]) -> Tensor:  # (batch, actions)
        """`heads` must be sorted, so that each head reads one slice and a GPU is never waited for."""
        counts = np.bincount(heads).tolist()
        unscaled = self.scale.is_cpu and self.scale.min().item() == 1
        slices = self.trunk(observations if unscaled else observations * self.scale).split(counts)
        return torch.cat(
            [head(rows) for head, rows in zip(self.heads, slices, strict=False) if len(rows)]
        )

    @torch.no_grad()
    def reward(
        self,
        observations: NDArray[np.float32],
        heads: NDArray[np.int64],
        actions: NDArray[np.int64],
        ceilings: Any,
    ) -> NDArray[np.float32]:
        """2D - 1 (equation 24), at most `ceilings`, for a batch of flat observations."""
        order = heads.argsort(kind="stable")
        logits = self(torch.as_tensor(observations[order], device=self.scale.device), heads[order])
        taken = torch.from_numpy(logits.cpu().numpy()[order.argsort(), actions])
        return np.minimum(gail_reward(taken).numpy(), ceilings, dtype=np.float32)
