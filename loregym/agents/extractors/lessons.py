"""A batch of played episodes as one set of arrays for each kind of decision, beside the expert's advice."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.rollouts import Rollout
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Kind
from loregym.envs.events.expert import Expert


class Lesson(NamedTuple):
    decisions: Decisions
    actions: Ints
    previous: Ints
    legal: NDArray[np.bool_]  # (decisions, actions)


class Advised(NamedTuple):
    """For rewards only: a learning rule never sees this."""

    expert: Ints
    on_path: Ints
    teaching: NDArray[np.bool_]  # whether the right action there is one to learn from

    def rewards(self, actions: int) -> NDArray[np.float32]:  # (decisions, actions)
        """What the env would pay for each action."""
        paid = feedback.decision_rewards(
            np.arange(actions), self.expert[:, None], self.on_path[:, None]
        )
        return paid.astype(np.float32)


def lessons(rollouts: Sequence[Rollout], experts: Sequence[Expert]) -> list[tuple[Lesson, Advised]]:
    found, process = [], rollouts[0].episode.process
    for kind in (Kind.TAG, Kind.TYPE, Kind.ROLE):
        made = [
            (row, m) for row, own in enumerate(rollouts) for m in own.moves if m.asked.kind is kind
        ]
        if not made:
            continue
        rows, moves = zip(*made, strict=True)
        decisions = Decisions(process, rows, [move.asked for move in moves])
        actions = decisions.join([move.actions for move in moves])
        previous = decisions.previous(actions)
        legal = decisions.legal(previous)
        advice = [experts[row].advise(move.asked) for row, move in made]
        targets, on_path = map(decisions.join, zip(*advice, strict=True))
        expert = feedback.expert_actions(targets, legal[np.arange(decisions.count), targets])
        after_expert = previous == decisions.previous(targets)
        teaching = feedback.teaches(process, kind, on_path, after_expert)
        found.append(
            (Lesson(decisions, actions, previous, legal), Advised(expert, on_path, teaching))
        )
    return found
