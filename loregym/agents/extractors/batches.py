"""The decisions of many windows as flat arrays, so that a network scores them all at once.

`advance` plays windows in such batches. `labelled_batches` gathers what was played, for training.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.rollouts import Move, Rollout
from loregym.envs.events import feedback
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess

Ints = NDArray[np.int64]
Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]
Answers = tuple[Ints, Floats]  # for each decision, the action and its confidence

KINDS = (Kind.TAG, Kind.TYPE, Kind.ROLE)  # in the order in which an episode asks for them


class Decisions:
    """Holds passes of one kind from a batch of windows, laid end to end.

    `passes[i]` is about the window in row `rows[i]` of the batch. An array has one value for each
    decision, unless its comment says otherwise. `Pass` explains the fields that come from it.
    """

    def __init__(
        self, process: DecisionProcess, rows: Sequence[int], passes: Sequence[Pass]
    ) -> None:
        self.process = process
        self.rows = rows
        self.passes = passes
        self.kind = passes[0].kind

        self.lengths = np.array([len(asked.starts) for asked in passes])  # (passes,)
        self.firsts = self.lengths.cumsum() - self.lengths  # (passes,): where each begins
        self.count = int(self.lengths.sum())

        self.pass_index = self.repeat(range(len(passes)))
        self.place = np.arange(self.count) - self.firsts[self.pass_index]  # from 0 in each pass
        self.row = self.repeat(rows)
        self.layer = self.repeat([asked.layer for asked in passes])
        self.event_type = self.repeat([asked.event_type for asked in passes])
        self.start = self.join([asked.starts for asked in passes])
        self.end = self.join([asked.ends for asked in passes])

    @cached_property
    def mark(self) -> Ints:
        """The entity or trigger that is known to stand at each decision."""
        return self.join([asked.marks for asked in self.passes])

    @cached_property
    def earlier(self) -> Ints:
        """The action that an earlier pass for the same event took at each decision."""
        return self.join([asked.earlier for asked in self.passes])

    @cached_property
    def offered(self) -> Bools:  # (decisions, actions)
        """The actions on each decision's menu, whatever action comes before it."""
        return self.process.offered[self._menus]

    @cached_property
    def unseen(self) -> Bools:  # (decisions, actions)
        """The offered actions that give a role to types that never have it in training."""
        return self.process.unseen[self._menus]

    @cached_property
    def _menus(self) -> Ints:
        return self.join([asked.menus for asked in self.passes])

    @cached_property
    def has_next(self) -> Bools:
        """Whether each decision's pass goes on after it."""
        return np.append(self.place[1:] > 0, False)

    def at(self, place: int) -> Ints:
        """Return the index of the decision at this place in each pass that is long enough."""
        return self.firsts[self.lengths > place] + place

    def legal(self, previous: Ints) -> Bools:  # (decisions, actions)
        """Return the offered actions that may follow each decision's `previous` action."""
        return self.offered & self.process.follows[previous]

    def previous(self, actions: Ints) -> Ints:
        """Return the action before each decision in its pass, and 0 before the first."""
        return np.roll(actions, 1) * (self.place > 0)

    def repeat(self, values: Sequence[int]) -> Ints:
        """Turn a value for each pass into a value for each decision."""
        return np.repeat(np.asarray(values, np.int64), self.lengths)

    def join(self, values: Sequence[Sequence[int]]) -> Ints:
        """Turn a list for each pass into a value for each decision."""
        return np.fromiter(chain.from_iterable(values), np.int64, self.count)

    def split(self, values: np.ndarray) -> list[list]:
        """Turn a value for each decision into a list for each pass."""
        flat = values.tolist()
        extents = zip(self.firsts.tolist(), self.lengths.tolist(), strict=True)
        return [flat[first : first + length] for first, length in extents]


def advance(
    rollouts: Sequence[Rollout], kind: Kind, decide: Callable[[Decisions], Answers]
) -> None:
    """Answer every pass of this kind, in all windows together. Call it for the kinds in order."""
    rows = list(range(len(rollouts)))
    while True:
        pending = {}
        for row in rows:
            asked = rollouts[row].episode.asked
            if asked and asked.kind is kind:
                pending[row] = asked
        if not pending:
            return
        rows = list(pending)
        passes = list(pending.values())
        decisions = Decisions(rollouts[0].episode.process, rows, passes)
        actions, confidences = decide(decisions)
        moves = map(Move, passes, decisions.split(actions), decisions.split(confidences))
        for row, move in zip(rows, moves, strict=True):
            rollouts[row].episode.answer(move.actions)
            rollouts[row].moves.append(move)


class TrainingBatch(NamedTuple):
    """Holds the decisions of one kind that were made in some episodes, and the actions taken."""

    decisions: Decisions
    actions: Ints
    previous: Ints  # the action before each decision in its pass
    legal: Bools  # (decisions, actions)


class DecisionLabels(NamedTuple):
    """Holds what the expert says of a batch's decisions. A learning rule sees only rewards."""

    actions: Ints
    on_path: Ints  # whether the expert's own episode has the decision
    teaching: Bools  # whether the right action there is one to learn from

    def rewards(self, action_count: int) -> NDArray[np.float32]:  # (decisions, actions)
        """Return what the env would pay for each action."""
        expert_actions = self.actions[:, None]
        on_path = self.on_path[:, None]
        rewards = feedback.decision_rewards(np.arange(action_count), expert_actions, on_path)
        return rewards.astype(np.float32)


LabelledBatch = tuple[TrainingBatch, DecisionLabels]


def labelled_batches(rollouts: Sequence[Rollout], experts: Sequence[Expert]) -> list[LabelledBatch]:
    """Return a batch for each kind of decision in the rollouts. Each rollout has its expert."""
    labelled = []
    for kind in KINDS:
        batch = training_batch(rollouts, kind)
        if batch is not None:
            labelled.append((batch, _expert_labels(batch, experts)))
    return labelled


def training_batch(rollouts: Sequence[Rollout], kind: Kind) -> TrainingBatch | None:
    """Return the decisions of one kind in the rollouts, if they have any."""
    rows = []
    moves = []
    for row, rollout in enumerate(rollouts):
        for move in rollout.moves:
            if move.asked.kind is kind:
                rows.append(row)
                moves.append(move)
    if not moves:
        return None
    process = rollouts[0].episode.process
    decisions = Decisions(process, rows, [move.asked for move in moves])
    actions = decisions.join([move.actions for move in moves])
    previous = decisions.previous(actions)
    return TrainingBatch(decisions, actions, previous, decisions.legal(previous))


def _expert_labels(batch: TrainingBatch, experts: Sequence[Expert]) -> DecisionLabels:
    decisions = batch.decisions
    passes = zip(decisions.rows, decisions.passes, strict=True)
    advice = [experts[row].advise(asked) for row, asked in passes]
    targets = decisions.join([actions for actions, _ in advice])
    on_path = decisions.join([flags for _, flags in advice])

    target_is_legal = batch.legal[np.arange(decisions.count), targets]
    actions = feedback.expert_actions(targets, target_is_legal)
    after_expert = batch.previous == decisions.previous(targets)
    teaching = feedback.teaches(decisions.process, decisions.kind, on_path, after_expert)
    return DecisionLabels(actions, on_path, teaching)
