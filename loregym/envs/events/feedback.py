"""What a learner is told of its decisions: the rewards, and what a discriminator needs.

The envs and the extractors share these functions. Each array has an item for each decision.
`on_path` is 1 where the expert's own episode has the decision, and otherwise 0.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loregym.corpora.annotations import Event
from loregym.corpora.scoring import keys
from loregym.envs.events.actions import with_inside_tags
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess, Episode

# numpy is slow to compare with an enum.
_TYPE = int(Kind.TYPE)
_ROLE = int(Kind.ROLE)

DISCOUNT = 0.99  # SB3's default
_METRICS = {"events": ("TC", "AC+"), "triggers": ("TC",), "arguments": ("AC+",)}


def expert_actions(targets: NDArray[np.int64], legal: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the expert's actions: each of its `targets` if that is legal, or else 0.

    Where the agent has missed a span's start, no label beats a span that cannot match.
    """
    return targets * legal


def decision_rewards(
    actions: Any, expert: NDArray[np.int64], on_path: NDArray[np.int64]
) -> NDArray[Any]:
    """Pay 1 for the expert's action and -1 for any other.

    A decision that the expert never faces pays at most 0, or inventing triggers would pay.
    """
    return np.where(actions == expert, on_path, -1.0)


def head_actions(process: DecisionProcess) -> list[list[int]]:
    """List, for each head of a discriminator, the actions that can be legal under it."""
    heads = [with_inside_tags(process.tags.values()), list(process.types.values())]
    strategy = process.strategy
    for event_type in process.schema.roles:
        heads.append(strategy.role_actions(event_type) if strategy else [])
    return [[0, *actions] for actions in heads]


def discriminator_heads(kinds: Any, event_types: Any) -> Any:
    """Return the head that judges a decision, or each of an array of them.

    As in the paper, there is one for tags (0), one for types (1), and one for each event type's
    roles (2 and up).
    """
    return (kinds == _ROLE) * (1 + event_types) + (kinds == _TYPE)


def teaches(process: DecisionProcess, kinds: Any, on_path: Any, after_expert: Any) -> Any:
    """Tell whether the expert's action at each decision is one to learn from.

    A false event or entity has no right roles, and learning "none" there would cost true ones
    theirs. `after_expert` says whether the pass's previous action is the one in the expert's own
    answer. Where roles are tagged, the expert breaks off any other span, which would teach
    fragments.
    """
    right_role = on_path == 1
    if process.schema.strategy == "tagging":
        right_role &= after_expert
    return right_role | (kinds != _ROLE)


def success_info(episode: Episode) -> dict[str, float]:
    """Return a finished episode's F1 as `is_success`, whose mean SB3 logs.

    An episode that rightly finds nothing gets none, which SB3 leaves out of the mean. So the mean
    is 0 for an agent that never finds anything, however many windows are empty.
    """
    f1 = _f1(episode)
    return {} if f1 is None else {"is_success": f1}


class SparseReward:
    """Pays an episode's F1 at its end. `expert` is the expert's episode on the same window."""

    def __init__(self, expert: Episode) -> None:
        self._expert_f1 = _f1_or_1(expert)
        self._expert_steps = expert.steps

    def __call__(self, episode: Episode) -> float:
        """Return the F1, capped so that ending sooner than the expert never beats it."""
        steps_saved = max(0, self._expert_steps - episode.steps)
        return min(_f1_or_1(episode), self._expert_f1 * DISCOUNT**steps_saved)


def _f1_or_1(episode: Episode) -> float:
    f1 = _f1(episode)
    return 1.0 if f1 is None else f1


def _f1(episode: Episode) -> float | None:
    """Return the F1 (0 to 1) of what was found, or None if rightly nothing was."""
    metrics = _METRICS[episode.process.goal]
    gold = _scored_keys(episode.window.events, metrics)
    predicted = _scored_keys(episode.found.events, metrics)
    if not gold and not predicted:
        return None
    return 2 * len(gold & predicted) / (len(gold) + len(predicted))


def _scored_keys(events: Sequence[Event], metrics: Sequence[str]) -> set[Hashable]:
    """Pool the items that the scorer would match, over these metrics."""
    pooled: set[Hashable] = set()
    if events:
        by_metric = keys(events)
        for metric in metrics:
            pooled.update(by_metric[metric])
    return pooled
