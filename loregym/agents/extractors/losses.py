"""How an extractor learns from rewards. Equations are those of Zhang and Ji (2018)."""

import torch
from torch import Tensor

from loregym.agents.extractors.batches import TrainingBatch
from loregym.agents.extractors.settings import Rule

ILLEGAL = -1e4  # the score of an illegal action
_TINY = 1e-6


def decision_losses(
    rule: Rule,
    scores: Tensor,  # (decisions, actions)
    batch: TrainingBatch,
    rewards: Tensor,  # (decisions, actions), between -1 and 1
    gamma: float,
    ent_coef: float,
) -> Tensor:  # (decisions,)
    """Return the loss of each decision under a learning rule.

    The scores are Q values under the rule `q`, and a policy's logits under the others. Only the
    `weighted` rule reads the reward of an action that was not taken.
    """
    legal = torch.as_tensor(batch.legal, device=scores.device)
    taken = torch.as_tensor(batch.actions, device=scores.device)
    scores = scores.masked_fill(~legal, ILLEGAL)
    reward = _at_actions(rewards, taken)
    if rule == "q":
        has_next = torch.as_tensor(batch.decisions.has_next, device=scores.device)
        return _squared_bellman_error(scores, taken, reward, discount=gamma * has_next)

    log_policy = scores.log_softmax(1)
    if rule == "paper":
        losses = _policy_gradient(log_policy, taken, reward)
    elif rule == "bounded":
        losses = _bounded_policy_gradient(log_policy, taken, reward, legal)
    else:
        losses = _weighted_likelihood(log_policy, rewards, legal)
    if not ent_coef:
        return losses
    negative_entropy = (log_policy.exp() * log_policy).sum(1)
    return losses + ent_coef * negative_entropy


def _squared_bellman_error(
    values: Tensor, taken: Tensor, reward: Tensor, discount: Tensor
) -> Tensor:
    """This is equation 9. The future ends with the pass, where the discount is 0."""
    best_next = values.detach().amax(1).roll(-1)
    return (_at_actions(values, taken) - reward - discount * best_next) ** 2


def _policy_gradient(log_policy: Tensor, taken: Tensor, reward: Tensor) -> Tensor:
    """This is equation 18."""
    return -_at_actions(log_policy, taken) * reward


def _bounded_policy_gradient(
    log_policy: Tensor, taken: Tensor, reward: Tensor, legal: Tensor
) -> Tensor:
    """This is equation 18 where R > 0. Elsewhere it raises the probability of the other actions.

    Equation 18 has no floor where R < 0, so it buries actions that are already unlikely.
    """
    has_choice = legal.sum(1) > 1
    log_others = log_policy.scatter(1, taken[:, None], ILLEGAL).logsumexp(1) * has_choice
    log_taken = _at_actions(log_policy, taken)
    return -reward.abs() * torch.where(reward > 0, log_taken, log_others)


def _weighted_likelihood(log_policy: Tensor, rewards: Tensor, legal: Tensor) -> Tensor:
    """This is equation 18 over every legal action, with R = 2D - 1 turned into the odds of D."""
    odds = legal * (1 + rewards + _TINY) / (1 - rewards + _TINY)
    return -(odds * log_policy).sum(1) / odds.sum(1)


def _at_actions(values: Tensor, actions: Tensor) -> Tensor:
    return values.gather(1, actions[:, None])[:, 0]
