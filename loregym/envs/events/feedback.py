"""What the expert's advice comes to, for an array of decisions. Envs and extractors share it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Event
from loregym.corpora.scoring import keys
from loregym.envs.events.actions import with_inside_tags
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import Episode, Process

# numpy is slow to compare with an enum.
_TYPE = int(Kind.TYPE)
_ROLE = int(Kind.ROLE)


def expert_actions(targets: NDArray[np.int64], legal: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Where the agent has missed a span's start, no label beats a span that cannot match."""
    return targets * legal


def decision_rewards(
    actions: Any, expert: NDArray[np.int64], on_path: NDArray[np.int64]
) -> NDArray[Any]:
    """A decision that the expert never faces pays at most 0, or inventing triggers would pay."""
    return np.where(actions == expert, on_path, -1.0)


def head_actions(process: Process) -> list[list[int]]:
    """For each head of a discriminator, the actions that can be legal under it."""
    strategy = process.strategy
    tags = with_inside_tags(process.tags.values())
    roles = [strategy.role_actions(name) if strategy else [] for name in process.schema.roles]
    return [[0, *actions] for actions in (tags, process.types.values(), *roles)]


def discriminator_heads(kinds: Any, event_types: NDArray[np.int64]) -> NDArray[np.int64]:
    """The paper's discriminators: one for tags, one for types, one for each event type's roles."""
    return np.where(kinds == _ROLE, 1 + event_types, kinds == _TYPE)


def teaches(
    process: Process, kinds: Any, on_path: NDArray[np.int64], after_expert: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether the expert's action at each decision is one to learn from.

    A false event or entity has no right roles, and learning "none" there would cost true ones
    theirs. `after_expert` says whether the pass's previous action is the one in the expert's own
    answer. Where roles are tagged, the expert breaks off any other span, which would teach
    fragments.
    """
    right_role = on_path == 1
    if process.schema.strategy == "tagging":
        right_role &= after_expert
    return right_role | (kinds != _ROLE)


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
