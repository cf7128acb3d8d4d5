"""A rollout buffer under which PPO keeps learning about rare actions."""

from typing import Any

import numpy as np
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer

from loregym.agents.decision_horizon import HorizonRolloutBuffer

MISTAKE = -0.5  # A reward below this says that the action was wrong.
MOST_FOR_A_MISTAKE = 50
MOST_FOR_A_FIND = 4


class SurpriseRolloutBuffer(HorizonRolloutBuffer, MaskableRolloutBuffer):
    """Scales up the advantages of confident mistakes, and of unlikely actions that paid.

    An action's gradient shrinks with 1 - p, for its probability p. So an agent that is sure of
    "none" learns almost nothing from a trigger that it misses. Dividing by 1 - p undoes that.

    It is for rewards from -1 to 1 that judge one decision, and serves `PPO` and `MaskablePPO`.
    """

    def compute_returns_and_advantage(self, *args: Any, **kwargs: Any) -> None:
        """Work out both as SB3 does, then weight the advantages alone."""
        super().compute_returns_and_advantage(*args, **kwargs)
        doubt = 1 - np.exp(self.log_probs)  # (steps, envs)
        for_mistakes = 1 / (doubt + 1 / MOST_FOR_A_MISTAKE)
        for_finds = 1 + (MOST_FOR_A_FIND - 1) * doubt
        self.advantages *= np.where(self.rewards < MISTAKE, for_mistakes, 1)
        self.advantages *= np.where(self.rewards > 0, for_finds, 1)
