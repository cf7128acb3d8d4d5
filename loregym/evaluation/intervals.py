"""Bootstrap intervals, for `evaluate` and the leaderboard alike.

Every score here is a ratio of sums. An episode's *parts* are what it adds to the numerator and to
the denominator: its return and 1, a rate's hits and total, or the counts behind F1.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Interval = tuple[float, float]
RESAMPLES = 2000
MAX_DRAWS = 2**21  # at a time, which bounds the memory


def iqm(values: Any, axis: int = 0) -> Any:
    """Return the interquartile mean: the mean without the lowest and the highest quarter."""
    return stats.trim_mean(values, 0.25, axis)


def ratio_intervals(parts: NDArray[np.float64]) -> list[Interval]:
    """Return each score's interval, when both the seeds and the episodes are drawn again.

    `parts` is (seeds, episodes, scores, 2). Over seeds, a score is the interquartile mean.
    """
    episode_count = parts.shape[1]

    def statistic(seeds: NDArray[np.int64], episodes: NDArray[np.int64], axis: int) -> Any:
        times_drawn = np.array([np.bincount(row, minlength=episode_count) for row in episodes])
        sums = np.tensordot(times_drawn, parts, (1, 1))  # (resamples, seeds, scores, 2)
        # A draw with nothing to count scores 0, as it does with the scorer.
        ratios = sums[..., 0] / np.where(sums[..., 1] == 0, 1, sums[..., 1])
        drawn = np.take_along_axis(ratios, seeds[..., None], axis=1)
        return iqm(drawn, axis=1).T  # (scores, resamples)

    # SciPy wants two observations or more.
    samples = [np.arange(max(count, 2)) % count for count in parts.shape[:2]]
    return bootstrap(samples, statistic)


def bootstrap(samples: Sequence[NDArray[Any]], statistic: Callable[..., Any]) -> list[Interval]:
    """Return the 95% percentile interval of each value that a statistic of the samples has."""
    batch = max(1, MAX_DRAWS // max(map(len, samples)))
    found = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=0
    )
    lows, highs = np.reshape(found.confidence_interval, (2, -1)).tolist()
    return list(zip(lows, highs, strict=True))
