"""Behaviour cloning: fitting an SB3 policy to an expert's actions by maximum likelihood."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import obs_as_tensor, update_learning_rate
from stable_baselines3.dqn.policies import DQNPolicy
from torch import Tensor

from loregym.wrappers.states import LabelledStates, unflatten

# From few examples, an unweighted clone leaves out the rare actions, such as a query.
BALANCE = 0.5
_IGNORED = -1  # in place of an action that teaches nothing


def legal_logits(policy: Any, observations: NDArray[Any], masks: NDArray[np.bool_]) -> Tensor:
    """Return a policy's logits, or DQN's values, with illegal actions far below: (states, actions).

    `observations` are flattened. Forced queries are no choice of the policy's, and are left out.
    """
    given = obs_as_tensor(unflatten(policy.observation_space, observations), policy.device)
    if isinstance(policy, DQNPolicy):
        logits = policy.q_net(given)
    else:
        logits = policy.get_distribution(given).distribution.logits
    return logits.masked_fill(~torch.as_tensor(masks, device=policy.device), -1e8)


def action_weights(states: LabelledStates, balance: float = BALANCE) -> NDArray[np.float32]:
    """Return a weight for each action, which is larger the more rarely the expert takes it.

    It is the share of its chances on which the expert took the action, to the power `-balance`.
    So 0 weighs all alike. The weights average 1 over these states.
    """
    assert states.expert_actions is not None
    taken = np.bincount(states.expert_actions, minlength=states.masks.shape[1])
    chances = states.masks.sum(0)
    weights = ((taken + 1) / (chances + 1)) ** -balance
    return (weights / weights[states.expert_actions].mean()).astype(np.float32)


def cloning_loss(
    policy: BasePolicy, states: LabelledStates, weights: NDArray[np.float32] | None = None
) -> Tensor:
    """Return the mean negative log-likelihood of the expert's actions, among the legal ones.

    `weights` come from `action_weights`. A recorded action that was illegal adds nothing, since
    the policy can never take it.
    """
    actions = states.expert_actions
    assert actions is not None
    is_legal = states.masks[np.arange(states.size), actions]
    targets = torch.as_tensor(np.where(is_legal, actions, _IGNORED), device=policy.device)
    logits = legal_logits(policy, states.observations, states.masks)
    losses = torch.nn.functional.cross_entropy(
        logits, targets, ignore_index=_IGNORED, reduction="none"
    )
    if weights is not None:
        losses = losses * torch.as_tensor(weights[actions], device=policy.device)
    return losses.mean()


def fit(
    policy: BasePolicy,
    states: LabelledStates,
    rng: np.random.Generator,
    updates: int,
    learning_rate: float,
    batch_size: int = 128,
    weights: NDArray[np.float32] | None = None,
) -> float:
    """Take gradient steps on random batches with the policy's optimiser. Return the mean loss.

    `Demonstrations.checked` gives the `states`.
    """
    if not policy.training:  # Setting it costs as much as a small network's update.
        policy.set_training_mode(True)
    update_learning_rate(policy.optimizer, learning_rate)
    total = 0.0
    for _ in range(updates):
        batch = states.select(rng.integers(states.size, size=batch_size))
        loss = cloning_loss(policy, batch, weights)
        policy.optimizer.zero_grad()
        loss.backward()
        policy.optimizer.step()
        total += loss.item()
    return total / max(updates, 1)
