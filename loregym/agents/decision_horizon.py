"""For a learner on `EventExtractionQuery-v0`: each decision, with its queries, as an episode.

Any discount below 1 charges a query for delaying all of an episode's later rewards, which costs
about as much as an answer can gain. A discount of 1 buries that gain in the noise of the later
decisions. So the learner's return runs, undiscounted, to the end of the pending decision.
"""

from typing import Any

import numpy as np
from gymnasium.spaces import Space, flatdim
from numpy.typing import NDArray
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from loregym.envs.events.questions import first_query


def ends_decision(actions: NDArray[Any], space: Space) -> NDArray[np.bool_]:
    """Flag the actions that are no queries."""
    return actions < first_query(flatdim(space))


class HorizonRolloutBuffer(RolloutBuffer):
    """With `per_decision`, ends each return at the first action that is no query."""

    def __init__(self, *args: Any, per_decision: bool = False, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._per_decision = per_decision

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        """Mark where the decisions end, and go on as SB3 does."""
        if self._per_decision:
            ends = ends_decision(self.actions[:, :, 0], self.action_space)  # (steps, envs)
            self.episode_starts[1:][ends[:-1]] = 1
            dones = dones | ends[-1]
        super().compute_returns_and_advantage(last_values, dones)
