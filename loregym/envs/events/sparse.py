"""The sparse reward: the episode's F1."""

from collections.abc import Hashable, Sequence

from loregym.corpora.annotations import Event
from loregym.corpora.scoring import keys
from loregym.envs.events.episode import Episode

DISCOUNT = 0.99  # SB3's default


def sparse_reward(episode: Episode, expert: Episode) -> float:
    """F1 from 0 to 1, capped so that leaving an event out to be paid sooner never beats the expert."""
    return min(_f1(episode), _f1(expert) * DISCOUNT ** max(0, expert.steps - episode.steps))


def _f1(episode: Episode) -> float:
    def pooled(events: Sequence[Event]) -> set[Hashable]:
        found = keys(events)
        goal = episode.process.goal
        return (set() if goal == "arguments" else found["TC"]) | (
            set() if goal == "triggers" else found["AC+"]
        )

    gold, predicted = pooled(episode.window.events), pooled(episode.found.events)
    return 2 * len(gold & predicted) / (len(gold) + len(predicted)) if gold or predicted else 1.0
