"""Bootstrap intervals and the paired test, for `evaluate`, `compare` and the leaderboard alike.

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
PERMUTATIONS = 9999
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
        times_drawn = _times_drawn(episodes, episode_count)
        sums = np.tensordot(times_drawn, parts, (1, 1))  # (resamples, seeds, scores, 2)
        drawn = np.take_along_axis(_ratio(sums), seeds[..., None], axis=1)
        return iqm(drawn, axis=1).T  # (scores, resamples)

    # SciPy wants two observations or more.
    samples = [np.arange(max(count, 2)) % count for count in parts.shape[:2]]
    return bootstrap(samples, statistic)


def difference_intervals(first: NDArray[np.float64], second: NDArray[np.float64]) -> list[Interval]:
    """Return the interval of each score's gain from `first` to `second`.

    Both are (units, scores, 2), and each draw takes the same units from both.
    """
    count = len(first)

    def statistic(units: NDArray[np.int64], axis: int) -> Any:
        times_drawn = _times_drawn(units, count)
        before = _ratio(np.tensordot(times_drawn, first, 1))  # (resamples, scores)
        after = _ratio(np.tensordot(times_drawn, second, 1))
        return (after - before).T

    return bootstrap([np.arange(count)], statistic)


def paired_p_value(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Return the two-sided p-value of a paired permutation test on one score's parts: (units, 2).

    If neither side is better, it is chance which of them gave which result on each unit.
    """
    # Swapping a unit on which the two agree changes nothing.
    changes = (second - first)[(first != second).any(axis=1)]
    if len(changes) < 2:
        return 1.0

    def statistic(signs: NDArray[np.float64], axis: int) -> Any:
        moved = (signs < 0) @ changes  # (permutations, 2)
        return _ratio(second.sum(0) - moved) - _ratio(first.sum(0) + moved)

    # Given a single sample, SciPy flips its signs. Here a minus swaps that unit.
    found = stats.permutation_test(
        [np.ones(len(changes))],
        statistic,
        permutation_type="samples",
        n_resamples=PERMUTATIONS,
        batch=max(1, MAX_DRAWS // len(changes)),
        rng=0,
    )
    return float(found.pvalue)


def _times_drawn(draws: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """How often each of `count` units is in each draw: (resamples, units)."""
    return np.array([np.bincount(row, minlength=count) for row in draws])


def _ratio(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """A draw with nothing to count scores 0, as it does with the scorer."""
    return sums[..., 0] / np.where(sums[..., 1] == 0, 1, sums[..., 1])


def bootstrap(samples: Sequence[NDArray[Any]], statistic: Callable[..., Any]) -> list[Interval]:
    """Return the 95% percentile interval of each value that a statistic of the samples has."""
    batch = max(1, MAX_DRAWS // max(map(len, samples)))
    found = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=0
    )
    lows, highs = np.reshape(found.confidence_interval, (2, -1)).tolist()
    return list(zip(lows, highs, strict=True))
