"""Forced-query exploration as part of a policy, so that PPO stores true log-probabilities."""

from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import (
    MaskableCategorical,
    MaskableCategoricalDistribution,
)
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor


class ForcedQueries:
    """With probability `rate`, a legal query replaces the agent's own choice."""

    def __init__(self) -> None:
        self.query_actions: list[int] = []
        self.rate = 0.0

    def mix(self, probabilities: Tensor, masks: Any) -> Tensor:  # (batch, actions)
        queries = torch.zeros_like(probabilities)
        queries[:, self.query_actions] = 1
        if masks is not None:
            queries *= torch.as_tensor(masks, device=queries.device).reshape(queries.shape)
        legal = queries.sum(1, keepdim=True)
        return probabilities * (1 - self.rate * (legal > 0)) + self.rate * queries / legal.clamp(
            min=1
        )


class _Distribution(MaskableCategoricalDistribution):
    """Samples from the mixture. Its mode and entropy are the agent's own, so evaluation forces nothing."""

    def __init__(self, actions: int, forced: ForcedQueries) -> None:
        super().__init__(actions)
        self.forced = forced
        self._masks: Any = None

    def proba_distribution(self, action_logits: Tensor) -> "_Distribution":
        self._masks = None
        self.distribution = MaskableCategorical(
            logits=action_logits.view(-1, self.action_dim), validate_args=False
        )
        return self

    def apply_masking(self, masks: Any) -> None:
        super().apply_masking(masks)
        self._masks = masks

    def _acting(self) -> torch.distributions.Categorical:
        assert self.distribution is not None
        if not self.forced.rate:
            return self.distribution
        return torch.distributions.Categorical(
            self.forced.mix(self.distribution.probs, self._masks), validate_args=False
        )

    def sample(self) -> Tensor:
        return self._acting().sample()

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._acting().log_prob(actions)


class ForcedQueryPolicy(MaskableActorCriticPolicy):
    """`MaskablePPO`'s policy; with `forced.rate` at 0 it is no different."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced = ForcedQueries()
        self.action_dist = _Distribution(self.action_net.out_features, self.forced)  # type: ignore[arg-type]
