"""What GAIL needs to learn from recorded episodes, where no expert labels the agent's states.

The discriminator then compares *occupancies*: how often the expert and the agent are in each state
and take each action there (Ho and Ermon 2016). So it also pays for getting back to the expert's
states, which cloning cannot teach. The absorbing state and the gradient penalty follow the ideas
of Kostrikov et al. (2019).
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from loregym.wrappers.demonstrations import Demonstrations

_LOGIT_RANGE = 8.0  # A step whose logit is this far above the absorbing state's earns 1.
_ENDING_WORTH = _LOGIT_RANGE / 2  # the most by which the absorbing state differs from a usual step


def occupancy_reward(logits: NDArray[np.float32], absorbing: float) -> NDArray[np.float32]:
    """Return how far the logits lie above that of the absorbing state, scaled into [-1, 1].

    2D - 1 would be -1 in all states far from the expert's, and so could not lead back to them.
    """
    return np.clip((logits - absorbing) / _LOGIT_RANGE, -1, 1)


def termination_rate(demonstrations: Demonstrations) -> float | None:
    """Return the share of the expert's steps that ended its task, if that was recorded."""
    if demonstrations.terminated is None:
        return None
    steps = len(demonstrations.actions) * demonstrations.stride
    return int(np.count_nonzero(demonstrations.terminated)) / steps


def absorbing_logit(usual_logit: Tensor, expert_rate: float | None, agent_rate: float) -> Tensor:
    """Return the logit of the *absorbing state*, in which an agent stays once its task has ended.

    A learner values that state at 0, so rewards are measured from this logit. It lies above that of
    the agent's usual step if the expert's episodes end at a higher rate, and below if at a lower
    one. So the demonstrations decide whether ending pays, and not the sign of the reward.
    """
    if expert_rate is None:
        return usual_logit
    expert_lead = (expert_rate - agent_rate) / (expert_rate + agent_rate)
    return usual_logit + _ENDING_WORTH * expert_lead


def gradient_penalty(logits: Tensor, observations: Tensor) -> Tensor:
    """Return the mean squared slope of the logits, one a state, in the states' observations.

    Without it the discriminator learns a few demonstrations by heart, and pays nothing anywhere
    else. Each value's slope is for a change of one standard deviation, so units do not matter.
    """
    (slopes,) = torch.autograd.grad(logits.sum(), observations, create_graph=True)
    deviations = observations.detach().std(0, correction=0)
    return (slopes * deviations).square().sum(1).mean()
