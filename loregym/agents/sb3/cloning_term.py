"""Cloning within GAIL: it gives the policy a start, and then holds it near the demonstrations."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.policies import BasePolicy

from loregym.agents.sb3 import cloning
from loregym.wrappers.states import LabelledStates

_BATCH_SIZE = 64
_PRETRAINING_RATE = 1e-3


class CloningTerm:
    """Adds `weight` times the cloning loss to every update of a policy, by any algorithm."""

    def __init__(self, policy: BasePolicy, demonstrations: LabelledStates) -> None:
        self.weight = 0.0
        self._policy = policy
        self._states = demonstrations
        self._action_weights = cloning.action_weights(demonstrations)
        # SB3 has no hook for a loss, so this adds its gradient just before the optimiser's step.
        policy.optimizer.register_step_pre_hook(self._add_gradient)
        self.restart(0)

    def restart(self, seed: int) -> None:
        """Draw the batches that follow from this seed."""
        self._rng = np.random.default_rng(seed)

    def pretrain(self, updates: int) -> None:
        """Take some updates of cloning alone."""
        policy = self._policy
        weights = self._action_weights
        cloning.fit(policy, self._states, self._rng, updates, _PRETRAINING_RATE, weights=weights)

    def _add_gradient(self, *_: Any) -> None:
        if not self.weight:
            return
        batch = self._states.select(self._rng.integers(self._states.size, size=_BATCH_SIZE))
        with torch.enable_grad():
            loss = cloning.cloning_loss(self._policy, batch, self._action_weights)
            (self.weight * loss).backward()
