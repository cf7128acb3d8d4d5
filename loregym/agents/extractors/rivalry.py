"""Competition for a label between the places of a sentence or a pass."""

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.envs.events.process import Process


class Rivalry(nn.Module):
    """Makes places compete for a label, as strongly as the data asks.

    A label's log-odds fall by `strength * log(1 + its odds elsewhere)`. At strength 1 that is a softmax over
    the places, which suits a label that occurs about once, and at 0 the places are independent.
    """

    RATE = 3  # The strength starts at 1, and must soon reach 0 for a label that is common.
    begins: Tensor

    def __init__(self, process: Process) -> None:
        super().__init__()
        begins = ~np.isin(range(len(process.actions.names)), [0, *process.actions.inside])
        self.register_buffer("begins", torch.tensor(begins), persistent=False)
        self.relief = nn.Parameter(torch.zeros(len(begins)))

    def forward(self, logits: Tensor, decisions: Decisions, rivals: Ints) -> Tensor:
        """`rivals` numbers the groups of decisions that compete, in their order."""
        if decisions.lengths.max() == 1:
            return logits
        offered, groups = (
            torch.as_tensor(x, device=logits.device) for x in (decisions.offered, rivals)
        )
        labels = (offered.any(0) & self.begins).nonzero()[:, 0]
        odds = (logits[:, labels] - logits[:, :1]).clamp(-15, 15).exp() * offered[:, labels]
        # The sum of the others, without taking a large number from a sum that it dominates.
        shape, index = (rivals[-1] + 1, len(labels)), groups[:, None].expand_as(odds)
        most = odds.detach().new_zeros(shape).scatter_reduce(0, index, odds.detach(), "amax")
        leads = odds == most.index_select(0, groups)
        rest, led = (odds.new_zeros(shape).index_add(0, groups, odds * m) for m in (~leads, leads))
        others = (
            rest.index_select(0, groups)
            - odds * ~leads
            + (led.index_select(0, groups) - odds * leads)
        )
        strength = 1 - self.RATE * self.relief[labels]
        return logits.index_add(1, labels, -strength * others.clamp(min=0).log1p())
