"""Competition for a label between the places of a sentence or a pass."""

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.envs.events.process import Process

_MAX_LOG_ODDS = 15


class LabelCompetition(nn.Module):
    """Makes places compete for a label, as strongly as the data asks.

    A label's log-odds fall by `strength * log(1 + its odds elsewhere)`. At strength 1 that is a
    softmax over the places, which suits a label that occurs about once. At 0 the places are
    independent.
    """

    RATE = 3  # The strength starts at 1, and must soon reach 0 for a label that is common.
    begins: Tensor  # (actions,): whether the action begins a span or makes a choice

    def __init__(self, process: Process) -> None:
        super().__init__()
        begins = ~np.isin(range(len(process.actions.names)), [0, *process.actions.inside])
        self.register_buffer("begins", torch.tensor(begins), persistent=False)
        self.relief = nn.Parameter(torch.zeros(len(begins)))

    def forward(self, logits: Tensor, decisions: Decisions, groups: Ints) -> Tensor:
        """`groups` numbers the sets of decisions that compete, in their order."""
        if decisions.lengths.max() == 1:
            return logits
        offered = torch.as_tensor(decisions.offered, device=logits.device)
        labels = (offered.any(0) & self.begins).nonzero()[:, 0]
        log_odds = (logits[:, labels] - logits[:, :1]).clamp(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        elsewhere = _sum_of_others(log_odds.exp() * offered[:, labels], groups)
        strength = 1 - self.RATE * self.relief[labels]
        return logits.index_add(1, labels, -strength * elsewhere.clamp(min=0).log1p())


def _sum_of_others(odds: Tensor, groups: Ints) -> Tensor:  # (decisions, labels)
    """For each decision, the sum of the odds at the others of its group.

    The largest is summed apart, because taking it from a sum that it dominates would lose the rest.
    """
    group = torch.as_tensor(groups, device=odds.device)
    zeros = odds.new_zeros(groups[-1] + 1, odds.shape[1])  # (groups, labels)
    largest = zeros.scatter_reduce(0, group[:, None].expand_as(odds), odds.detach(), "amax")
    leads = odds == largest.index_select(0, group)
    sum_of_rest = zeros.index_add(0, group, odds * ~leads)
    sum_of_leaders = zeros.index_add(0, group, odds * leads)
    other_rest = sum_of_rest.index_select(0, group) - odds * ~leads
    other_leaders = sum_of_leaders.index_select(0, group) - odds * leads
    return other_rest + other_leaders
