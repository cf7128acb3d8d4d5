"""GAIL's objective: the one step that trains a discriminator, and the reward that it pays.

The wrappers and the extractors both use it. They differ only in the network that gives the logits.
Equations are those of Zhang and Ji (2018).
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

Objective = Literal["steady", "paper"]
Logits = TypeVar("Logits", Tensor, np.ndarray)


class DiscriminatorBatch(NamedTuple):
    """Some states, with the discriminator's logits there and the actions that it learns from."""

    logits: Tensor  # (states, actions)
    legal: Tensor  # (states, actions)
    expert_actions: Tensor | None  # None where no expert labels the agent's states
    agent_actions: Tensor | None  # None in the expert's own episodes
    weights: Tensor | None = None  # (states,); 1 if left out


class DiscriminatorTrainer:
    """Trains a network whose outputs are the logits of D."""

    def __init__(
        self,
        network: nn.Module,
        objective: Objective,
        learning_rate: float,
        weight_decay: float = 0.0,
        max_grad_norm: float | None = None,
    ) -> None:
        self.network = network
        self.objective = objective
        self.optimizer = torch.optim.AdamW(
            network.parameters(), learning_rate, weight_decay=weight_decay, fused=True
        )
        self._learning_rate = learning_rate
        self._max_grad_norm = max_grad_norm

    def scale_learning_rate(self, share: float) -> None:
        """Train at this share of the first learning rate."""
        self.optimizer.param_groups[0]["lr"] = self._learning_rate * share

    def step(
        self, batches: Sequence[DiscriminatorBatch], batch_size: float, penalty: Tensor | float = 0
    ) -> None:
        """Take a gradient step on the states' losses, divided by `batch_size`, and a `penalty`."""
        sums = [state_losses(batch, self.objective).sum() for batch in batches]
        self.optimizer.zero_grad()
        loss = torch.stack(sums).sum() / batch_size + penalty
        loss.backward()
        if self._max_grad_norm:
            nn.utils.clip_grad_norm_(self.network.parameters(), self._max_grad_norm)
        self.optimizer.step()


def gail_reward(logits: Logits) -> Logits:
    """Return 2D - 1 (equation 24), which passes no gradient to the discriminator."""
    if isinstance(logits, np.ndarray):
        return np.tanh(logits / 2)
    return torch.tanh(logits.detach() / 2)


def state_losses(batch: DiscriminatorBatch, objective: Objective) -> Tensor:
    """Return the discriminator's loss in each state: (states,).

    The expert's action is a positive and the agent's a negative (equation 21). The steady objective
    adds every other legal action as a negative, so that D learns about an action from the state,
    and not only from how often the agent takes it.
    """
    logits, legal, expert_actions, agent_actions, weights = batch
    losses = logits.new_zeros(len(logits))
    agent_weight = 1.0
    if expert_actions is not None:
        expert_logits = logits.gather(1, expert_actions[:, None])
        losses = softplus(-expert_logits)[:, 0]  # -log D
        if objective == "steady":
            others = legal.scatter(1, expert_actions[:, None], False)
            losses = losses + 0.5 * (softplus(logits) * others).sum(1)
            agent_weight = 0.5
    if agent_actions is not None:
        agent_logits = logits.gather(1, agent_actions[:, None])
        losses = losses + agent_weight * softplus(agent_logits)[:, 0]  # -log (1 - D)
    return losses if weights is None else losses * weights
