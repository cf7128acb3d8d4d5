"""Forced-query exploration as part of a policy, so that PPO stores true log-probabilities."""

import math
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

_ILLEGAL = -1e8  # the logit of a masked action, as in sb3-contrib


class ForcedQueries:
    """With probability `rate`, a legal query replaces the agent's own choice.

    In training, each query's odds are also multiplied by `weight`. Below 1, that keeps many cheap
    queries from taking up all of the exploration.
    """

    def __init__(self) -> None:
        self.query_actions: list[int] = []
        self.rate = 0.0
        self.weight = 1.0

    def log_prior(self, logits: Tensor) -> Tensor | float:  # (actions,)
        """Return what `weight` adds to each action's logit."""
        if self.weight == 1:
            return 0.0
        prior = logits.new_zeros(logits.shape[1])
        prior[self.query_actions] = math.log(self.weight)
        return prior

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

    Its mode and entropy are those of the agent's choices, so evaluation forces nothing. The mode
    leaves out the queries' weight, and the entropy is relative to it.
    It normalises the logits once. sb3-contrib's distribution would do so three times.
    """

    def __init__(self, action_count: int, forced: ForcedQueries) -> None:
        self.action_dim = action_count
        self.forced = forced

    def proba_distribution(self, action_logits: Tensor) -> Self:
        self._logits = action_logits.view(-1, self.action_dim)
        self.apply_masking(None)
        return self

    def apply_masking(self, masks: Masks) -> None:
        if masks is not None:
            masks = torch.as_tensor(masks, dtype=torch.bool, device=self._logits.device)
            masks = masks.reshape(self._logits.shape)
        self._masks = masks
        self._normalised: Tensor | None = None

    @property
    def distribution(self) -> MaskableCategorical:  # type: ignore[override]
        """The agent's own choices, in sb3-contrib's form."""
        return MaskableCategorical(logits=self._logits, validate_args=False, masks=self._masks)

    def _choices(self) -> Tensor:
        """Return the log-probabilities of the agent's own choices: (batch, actions)."""
        if self._normalised is None:
            logits = self._logits + self.forced.log_prior(self._logits)
            if self._masks is not None:
                logits = logits.where(self._masks, _ILLEGAL)
            self._normalised = logits.log_softmax(1)
        return self._normalised

    def _mixture(self) -> Tensor:
        """Return the probabilities with which actions are taken: (batch, actions)."""
        probabilities = self._choices().exp()
        return self.forced.mix(probabilities, self._masks) if self.forced.rate else probabilities

    def sample(self) -> Tensor:
        return self._mixture().multinomial(1)[:, 0]

    def log_prob(self, actions: Tensor) -> Tensor:
        if self.forced.rate:
            mixture = torch.distributions.Categorical(self._mixture(), validate_args=False)
            return mixture.log_prob(actions)
        return self._choices().gather(1, actions.long().reshape(-1, 1))[:, 0]

    def entropy(self) -> Tensor:
        choices = self._choices()
        return -(choices.exp() * (choices - self.forced.log_prior(choices))).sum(1)

    def mode(self) -> Tensor:
        choices = self._choices()
        return (choices - self.forced.log_prior(choices)).argmax(1)


class ForcedQueryPolicy(MaskableActorCriticPolicy):
    """Adds forced queries to `MaskablePPO`'s policy. With `forced.rate` at 0 it adds nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.forced = ForcedQueries()
        action_count = cast(int, self.action_net.out_features)
        self.action_dist = _ForcedQueryDistribution(action_count, self.forced)
