"""How an extractor learns from rewards. Equations are those of Zhang and Ji (2018)."""

import torch
from torch import Tensor

from loregym.agents.extractors.batches import TrainingBatch
from loregym.agents.extractors.settings import Rule

_ILLEGAL = -1e4  # the score of an illegal action
_TINY = 1e-6


def loss(
    rule: Rule, scores: Tensor, batch: TrainingBatch, rewards: Tensor, gamma: float, entropy: float
) -> Tensor:  # (decisions,)
    """The loss for each decision, from `rewards` (decisions, actions) between -1 and 1.

    Only the `weighted` rule reads the reward of an action that was not taken.
    """
    legal = torch.as_tensor(batch.legal, device=scores.device)
    taken = torch.as_tensor(batch.actions, device=scores.device)
    scores = scores.masked_fill(~legal, _ILLEGAL)
    reward = _of(rewards, taken)
    if rule == "q":  # the squared Bellman error (equation 9); the future ends with the pass
        has_next = torch.as_tensor(batch.decisions.has_next, device=scores.device)
        future = gamma * has_next * scores.detach().amax(1).roll(-1)
        return (_of(scores, taken) - reward - future) ** 2
    log_policy = scores.log_softmax(1)
    if rule == "paper":  # equation 18
        losses = -_of(log_policy, taken) * reward
    elif rule == "bounded":
        # Equation 18 has no floor where R < 0, so it buries actions that are already unlikely.
        others = log_policy.scatter(1, taken[:, None], _ILLEGAL).logsumexp(1) * (legal.sum(1) > 1)
        losses = -reward.abs() * torch.where(reward > 0, _of(log_policy, taken), others)
    else:  # equation 18 over every legal action, with R = 2D - 1 turned into the odds of D
        weights = legal * (1 + rewards + _TINY) / (1 - rewards + _TINY)
        losses = -(weights * log_policy).sum(1) / weights.sum(1)
    return losses + entropy * (log_policy.exp() * log_policy).sum(1) if entropy else losses


def _of(values: Tensor, actions: Tensor) -> Tensor:
    return values.gather(1, actions[:, None])[:, 0]
