"""Played episodes as one set of arrays for each kind of decision, and the expert's labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.rollouts import Rollout
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Kind
from loregym.envs.events.expert import Expert


class TrainingBatch(NamedTuple):
    """The decisions of one kind that were made in some episodes, and the actions taken."""

    decisions: Decisions
    actions: Ints
    previous: Ints
    legal: NDArray[np.bool_]  # (decisions, actions)


class DecisionLabels(NamedTuple):
    """What the expert says of a batch's decisions. It serves rewards, and no learning rule."""

    actions: Ints
    on_path: Ints  # whether the expert's own episode has the decision
    teaching: NDArray[np.bool_]  # whether the right action there is one to learn from

    def rewards(self, action_count: int) -> NDArray[np.float32]:  # (decisions, actions)
        """What the env would pay for each action."""
        every_action = np.arange(action_count)
        paid = feedback.decision_rewards(every_action, self.actions[:, None], self.on_path[:, None])
        return paid.astype(np.float32)


LabelledBatch = tuple[TrainingBatch, DecisionLabels]


def labelled_batches(rollouts: Sequence[Rollout], experts: Sequence[Expert]) -> list[LabelledBatch]:
    """A batch for each kind of decision that the rollouts have. Each rollout has its expert."""
    process = rollouts[0].episode.process
    batches = []
    for kind in (Kind.TAG, Kind.TYPE, Kind.ROLE):
        made = [
            (row, move)
            for row, rollout in enumerate(rollouts)
            for move in rollout.moves
            if move.asked.kind is kind
        ]
        if not made:
            continue
        rows, moves = zip(*made, strict=True)
        decisions = Decisions(process, rows, [move.asked for move in moves])
        actions = decisions.join([move.actions for move in moves])
        previous = decisions.previous(actions)
        batch = TrainingBatch(decisions, actions, previous, decisions.legal(previous))
        batches.append((batch, _expert_labels(batch, experts)))
    return batches


def _expert_labels(batch: TrainingBatch, experts: Sequence[Expert]) -> DecisionLabels:
    decisions = batch.decisions
    passes = zip(decisions.rows, decisions.passes, strict=True)
    advice = [experts[row].advise(asked) for row, asked in passes]
    targets, on_path = map(decisions.join, zip(*advice, strict=True))
    actions = feedback.expert_actions(targets, batch.legal[np.arange(decisions.count), targets])
    after_expert = batch.previous == decisions.previous(targets)
    teaching = feedback.teaches(decisions.process, decisions.kind, on_path, after_expert)
    return DecisionLabels(actions, on_path, teaching)
