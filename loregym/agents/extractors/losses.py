"""How an extractor learns from rewards. Each rule gives a loss for each decision."""

import numpy as np
import torch
from torch import Tensor

from loregym.agents.extractors.lessons import Lesson
from loregym.agents.extractors.settings import Rule

_ILLEGAL, _TINY = -1e4, 1e-6


def loss(
    rule: Rule, scores: Tensor, lesson: Lesson, rewards: Tensor, gamma: float, entropy: float
) -> Tensor:
    """`rewards` (decisions, actions) lie in [-1, 1]. Only the `weighted` rule reads an untaken action's."""
    legal, taken = (
        torch.as_tensor(part, device=scores.device) for part in (lesson.legal, lesson.actions)
    )
    scores, reward = scores.masked_fill(~legal, _ILLEGAL), _of(rewards, taken)
    if rule == "q":  # the squared Bellman error (equation 9); the future ends with the pass
        goes_on = torch.as_tensor(np.roll(lesson.decisions.place > 0, -1), device=scores.device)
        return (
            _of(scores, taken) - reward - gamma * goes_on * scores.detach().amax(1).roll(-1)
        ) ** 2
    log_policy = scores.log_softmax(1)
    if rule == "paper":  # equation 18
        losses = -_of(log_policy, taken) * reward
    elif rule == "bounded":
        # Equation 18 has no floor where R < 0, so it goes on burying actions that are already unlikely.
        others = log_policy.scatter(1, taken[:, None], _ILLEGAL).logsumexp(1) * (legal.sum(1) > 1)
        losses = -reward.abs() * torch.where(reward > 0, _of(log_policy, taken), others)
    else:  # equation 18 over every legal action, with R = 2D - 1 turned into the odds of D
        weights = legal * (1 + rewards + _TINY) / (1 - rewards + _TINY)
        losses = -(weights * log_policy).sum(1) / weights.sum(1)
    return losses + entropy * (log_policy.exp() * log_policy).sum(1) if entropy else losses


def _of(values: Tensor, actions: Tensor) -> Tensor:
    return values.gather(1, actions[:, None])[:, 0]
