"""The intervals of a leaderboard's rows, and ranks that respect them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from loregym.evaluation.intervals import Interval, bootstrap, iqm, ratio_intervals

MIN_SEEDS = 3


def over_seeds(scores: Sequence[float]) -> Interval | None:
    """The 95% percentile interval of the interquartile mean."""
    return bootstrap([np.array(scores)], iqm)[0] if len(scores) >= MIN_SEEDS else None


def over_seeds_and_episodes(parts: NDArray[np.float64]) -> Interval:
    """Return the interval when the test episodes are drawn again too.

    `parts` is (seeds, episodes, 2); see `Outcome`.
    """
    return ratio_intervals(parts[:, :, None])[0]


def ranks(intervals: Sequence[Interval]) -> list[tuple[int, int]]:
    """Return the best and worst place of each. Only an interval wholly above another is ahead."""
    lows, highs = np.reshape(intervals, (-1, 2)).T
    ahead = lows[:, None] > highs + 1e-9  # Equal scores can differ by rounding.
    best = 1 + ahead.sum(0)
    worst = len(ahead) - ahead.sum(1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
