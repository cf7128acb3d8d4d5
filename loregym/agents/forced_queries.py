"""Forced-query exploration as part of a policy, so that PPO stores true log-probabilities."""

from typing import Any, Self, cast

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import (
    MaskableCategorical,
    MaskableCategoricalDistribution,
)
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

Masks = np.ndarray | Tensor | None  # (batch, actions); None allows every action


class ForcedQueries:
    """With probability `rate`, a legal query replaces the agent's own choice."""

    def __init__(self) -> None:
        self.query_actions: list[int] = []
        self.rate = 0.0

    def mix(self, probabilities: Tensor, masks: Masks) -> Tensor:  # (batch, actions)
        """Move the share `rate` of the probability to the legal queries, where there are any."""
        queries = torch.zeros_like(probabilities)
        queries[:, self.query_actions] = 1
        if masks is not None:
            queries *= torch.as_tensor(masks, device=queries.device).reshape(queries.shape)
        query_count = queries.sum(1, keepdim=True)
        chosen = probabilities * (1 - self.rate * (query_count > 0))
        forced = self.rate * queries / query_count.clamp(min=1)
        return chosen + forced


class _ForcedQueryDistribution(MaskableCategoricalDistribution):
    """Samples from the mixture of the agent's choices and the forced queries.

    Its mode and entropy are those of the agent's choices, so evaluation forces nothing.
    """

    def __init__(self, action_count: int, forced: ForcedQueries) -> None:
        super().__init__(action_count)
        self.forced = forced
        self._masks: Masks = None

    def proba_distribution(self, action_logits: Tensor) -> Self:
        self._masks = None
        logits = action_logits.view(-1, self.action_dim)
        self.distribution = MaskableCategorical(logits=logits, validate_args=False)
        return self

    def apply_masking(self, masks: Masks) -> None:
        super().apply_masking(masks)
        self._masks = masks

    def _mixture(self) -> torch.distributions.Categorical:
        assert self.distribution is not None
        if not self.forced.rate:
            return self.distribution
        mixed = self.forced.mix(self.distribution.probs, self._masks)
        return torch.distributions.Categorical(mixed, validate_args=False)

    def sample(self) -> Tensor:
        return self._mixture().sample()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._mixture().log_prob(actions)


class ForcedQueryPolicy(MaskableActorCriticPolicy):
    """Adds forced queries to `MaskablePPO`'s policy. With `forced.rate` at 0 it adds nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced = ForcedQueries()
        action_count = cast(int, self.action_net.out_features)
        self.action_dist = _ForcedQueryDistribution(action_count, self.forced)
