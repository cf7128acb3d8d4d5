"""The interquartile mean, its bootstrap interval, and ranks that respect the intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Interval = tuple[float, float]
RESAMPLES = 2000
MIN_SEEDS = 3


def iqm(values: Any, axis: int = 0) -> Any:
    """Return the interquartile mean: the mean without the lowest and the highest quarter."""
    return stats.trim_mean(values, 0.25, axis)


def over_seeds(scores: Sequence[float]) -> Interval | None:
    """The 95% percentile interval of the interquartile mean."""
    return _interval((np.array(scores),), iqm) if len(scores) >= MIN_SEEDS else None


def over_seeds_and_episodes(parts: NDArray[np.float64]) -> Interval:
    """Return the interval when the test episodes are drawn again too.

    `parts` is (seeds, episodes, 2); see `Outcome`.
    """

    def statistic(seeds: NDArray[np.int64], episodes: NDArray[np.int64]) -> float:
        above, below = parts[seeds][:, episodes].sum(1).T
        return iqm(above / np.maximum(below, 1))

    # SciPy wants two observations or more.
    return _interval([np.arange(max(count, 2)) % count for count in parts.shape[:2]], statistic)


def _interval(samples: Any, statistic: Any) -> Interval:
    found = stats.bootstrap(samples, statistic, n_resamples=RESAMPLES, method="percentile", rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def ranks(intervals: Sequence[Interval]) -> list[tuple[int, int]]:
    """Return the best and worst place of each. Only an interval wholly above another is ahead."""
    lows, highs = np.reshape(intervals, (-1, 2)).T
    ahead = lows[:, None] > highs + 1e-9  # Equal scores can differ by rounding.
    best = 1 + ahead.sum(0)
    worst = len(ahead) - ahead.sum(1)
    return list(zip(best.tolist(), worst.tolist(), strict=True))
