"""PPO's memory of a rollout. With wide observations, SB3's own spends much time on copies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sb3_contrib.common.maskable.buffers import MaskableDictRolloutBuffer, MaskableRolloutBuffer
from torch import Tensor

from loregym.agents.decision_horizon import HorizonRolloutBuffer


class BonusRolloutBuffer(HorizonRolloutBuffer):
    """With `action_bonuses`, adds the bonus of the action taken to each reward."""

    action_bonuses: NDArray[np.float32] | None = None  # (actions,)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        """Add the bonuses to the finished rollout's rewards, and go on as SB3 does."""
        if self.action_bonuses is not None:
            self.rewards += self.action_bonuses[self.actions[:, :, 0].astype(np.int64)]
        super().compute_returns_and_advantage(last_values, dones)


class BonusDictRolloutBuffer(BonusRolloutBuffer, MaskableDictRolloutBuffer):
    """sb3-contrib's buffer for Dict observations, with action bonuses."""


class LeanRolloutBuffer(BonusRolloutBuffer, MaskableRolloutBuffer):
    """Gives the same batches as `MaskableRolloutBuffer`, with fewer copies of the observations."""

    _by_env: NDArray[Any] | None = None  # (envs, steps, ...)

    def reset(self) -> None:
        super().reset()
        # SB3 flattens the rollout env by env before it trains. In this layout that is no copy.
        if self._by_env is None:
            self._by_env = self.observations.swapaxes(0, 1).copy()
        self.observations = self._by_env.swapaxes(0, 1)

    def to_torch(self, array: np.ndarray, copy: bool = False) -> Tensor:
        """Share the array's memory: a batch is picked by indices, so it is a copy already."""
        return super().to_torch(array, copy)
