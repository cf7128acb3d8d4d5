"""Each episode's own result, and its parts: what it adds above and below a score's fraction bar."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Event, Window
from loregym.corpora.scoring import METRICS, Scores, score
from loregym.envs.family import EpisodeResult, Family
from loregym.errors import LoregymError


class Parts(NamedTuple):
    """Scores taken apart into the units that an interval draws again."""

    unit: str  # "episodes", "windows" or "documents"
    by_score: dict[str, NDArray[np.float64]]  # (units, 2); a score is the ratio of the two sums


def window_scores(gold: Sequence[Window], found: Mapping[str, Sequence[Event]]) -> list[Scores]:
    """Return the six scores of each window by itself."""
    return [score([window], {window.id: found[window.id]}) for window in gold]


def f1_parts(gold: Sequence[Window], each: Sequence[Scores]) -> Parts:
    """Take F1 apart by document, since a document's windows tend to be hard or easy together.

    A single document is taken apart by window.
    """
    numbers: dict[str, int] = {}
    units = [numbers.setdefault(window.doc_id, len(numbers)) for window in gold]
    by_document = len(numbers) > 1
    if not by_document:
        units = list(range(len(gold)))
    by_score = {}
    for metric in METRICS:
        counts = [scores[metric] for scores in each]
        above = np.bincount(units, [200 * count["matched"] for count in counts])
        below = np.bincount(units, [count["predicted"] + count["gold"] for count in counts])
        by_score[metric] = np.column_stack((above, below)).astype(float)
    return Parts("documents" if by_document else "windows", by_score)


def episode_parts(
    family: Family, episodes: Sequence[EpisodeResult], scores: Mapping[str, Any]
) -> Parts:
    """Take apart each of the scores that is the ratio of its family's parts."""
    by_score = {}
    for name, value in scores.items():
        try:
            parts = np.array([family.score_parts(name, episode) for episode in episodes], float)
        except LoregymError:  # The family has no parts for it.
            continue
        above, below = parts.sum(0)
        if below and math.isclose(above / below, value, abs_tol=1e-9):
            by_score[name] = parts
    return Parts("episodes", by_score)


def describe_intervals(parts: Parts) -> dict[str, Any]:
    """Return the keys that `evaluate` adds for its intervals. A single unit gives none."""
    from loregym.evaluation.intervals import ratio_intervals  # SciPy is slow to import.

    count = max(map(len, parts.by_score.values()), default=0)
    intervals = {}
    if count > 1:
        of_one_seed = np.stack(list(parts.by_score.values()), axis=1)[None]
        intervals = dict(zip(parts.by_score, map(list, ratio_intervals(of_one_seed)), strict=True))
    return {"intervals": intervals, "resampled": {"unit": parts.unit, "count": count}}


def describe_episodes(episodes: Sequence[EpisodeResult]) -> list[dict[str, Any]]:
    """Return each episode's return and length, with the hits and total of each of its rates."""
    results = []
    for episode in episodes:
        rates = episode.info.get("rates", {})
        counts = {name: np.asarray(pair).tolist() for name, pair in rates.items()}
        results.append({"return": episode.total, "steps": len(episode.actions), **counts})
    return results


def describe_windows(
    gold: Sequence[Window], each: Sequence[Scores], episodes: Sequence[EpisodeResult]
) -> list[dict[str, Any]]:
    """Return each window's scores, in the split's order. An extractor's have no return."""
    totals = {episode.info.get("window_id"): episode.total for episode in episodes}
    results = []
    for window, scores in zip(gold, each, strict=True):
        total = totals.get(window.id, math.nan)
        names = {"window": window.id, "document": window.doc_id}
        results.append({**names, "return": None if math.isnan(total) else total, **scores})
    return results
