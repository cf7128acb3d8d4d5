"""What each of an env's aids is worth to a policy: the return that it loses without that aid."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.envs.family import EpisodeResult
from loregym.evaluation.evaluator import Evaluator


def worth_of_aids(
    evaluator: Evaluator,
    played: Sequence[EpisodeResult],
    evaluator_with: Callable[[Mapping[str, Any]], Evaluator],
) -> dict[str, NDArray[np.float64]]:
    """Play the same episodes again without each aid.

    Each aid's worth comes back in parts, (episodes, 2): the return lost in that episode, and 1.
    `evaluator_with(changes)` gives `evaluator` again, with those env arguments changed.
    """
    returns = np.array([episode.total for episode in played])
    losses = {}
    for aid, changes in evaluator.family.ablations(evaluator.env).items():
        without = [episode.total for episode in evaluator_with(changes).play()]
        losses[f"worth_{aid}"] = np.column_stack([returns - without, np.ones(len(played))])
    return losses
