"""The sparse reward: the episode's F1."""

from collections.abc import Hashable, Sequence

from loregym.corpora.annotations import Event
from loregym.corpora.scoring import keys
from loregym.envs.events.episode import Episode

DISCOUNT = 0.99  # SB3's default
_METRICS = {"events": ("TC", "AC+"), "triggers": ("TC",), "arguments": ("AC+",)}


class SparseReward:
    """Pays the episodes on the window of `expert`, the expert's finished episode."""

    def __init__(self, expert: Episode) -> None:
        self._metrics = _METRICS[expert.process.goal]
        self._gold = self._pooled(expert.window.events)
        self._expert_f1 = self._f1(expert)
        self._expert_steps = expert.steps

    def __call__(self, episode: Episode) -> float:
        """F1 from 0 to 1, capped so that ending sooner than the expert never beats it."""
        f1 = self._f1(episode)
        return f1 and min(
            f1, self._expert_f1 * DISCOUNT ** max(0, self._expert_steps - episode.steps)
        )

    def _f1(self, episode: Episode) -> float:
        gold = self._gold
        predicted = self._pooled(episode.found.events)
        return (
            2 * len(gold & predicted) / (len(gold) + len(predicted)) if gold or predicted else 1.0
        )

    def _pooled(self, events: Sequence[Event]) -> set[Hashable]:
        return set().union(*map(keys(events).__getitem__, self._metrics)) if events else set()
