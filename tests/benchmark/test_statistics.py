import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loregym.benchmark.leaderboard.statistics import iqm, over_seeds, over_seeds_and_episodes, ranks


def test_the_interquartile_mean_ignores_a_quarter_at_each_end():
    assert iqm([-1000, 1, 2, 3, 4, 5, 6, 1000]) == 3.5


def test_an_interval_over_seeds_needs_three():
    assert over_seeds([1.0, 2.0]) is None
    assert over_seeds([1.0, 2.0, 6.0]) == (
        1,
        6,
    )  # Each extreme has a chance of 1 in 27, above 2.5%.


@pytest.mark.slow
def test_an_interval_over_episodes_is_the_binomial_one_however_often_a_run_is_repeated():
    parts = np.array([[(i % 2, 1) for i in range(400)]], float)
    for seeds in (1, 5):
        assert over_seeds_and_episodes(parts.repeat(seeds, 0)) == pytest.approx(
            (0.451, 0.549), abs=0.006
        )


def test_a_wide_interval_does_not_tie_the_others():
    assert ranks([(0.97, 0.99), (0.4, 0.98), (0.48, 0.5), (0, 0.1)]) == [
        (1, 2),
        (1, 3),
        (2, 3),
        (4, 4),
    ]


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), max_size=8))
def test_only_intervals_that_lie_apart_are_ranked_apart(intervals):
    placed = list(zip(intervals, ranks(intervals), strict=True))
    for (low, _), (first, last) in placed:
        assert 1 <= first <= last <= len(placed)
        assert all(high < low for (_, high), (other, _) in placed if other > last)
