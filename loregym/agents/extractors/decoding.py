"""From scores to legal actions: greedily, with exploration, or as the likeliest spans."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.extractors.decisions import Decisions, Ints

Floats = NDArray[np.floating]
_OVERRULES = 1e6  # beyond any score
_LEAST_LOG_ODDS = -600  # A legal action's odds stay above 0.


class TransitionTable(NamedTuple):
    """What an action adds to the scores of the next. Several actions may share a row."""

    scores: Floats  # (rows, actions)
    rows: Ints  # (actions,)

    def after(self, previous: Ints | int) -> Floats:  # (decisions, actions)
        return self.scores[self.rows[previous]]


class Chain(NamedTuple):
    """Scores that depend on a pass's earlier actions only through the last."""

    emissions: Floats  # (decisions, actions)
    transitions: TransitionTable


def exploring_noise(
    shape: tuple[int, int], epsilon: float, sample: bool, rng: np.random.Generator
) -> Floats:
    """Noise that makes the best action uniform at rate `epsilon`, and else greedy or a sample."""
    noise = np.zeros(shape, np.float32)
    if sample:  # Gumbel noise, several times faster than from numpy's sampler for it.
        noise -= np.log(rng.standard_exponential(shape, np.float32) + 1e-20)
    uniform = (rng.random(shape[0]) < epsilon).nonzero()[0]
    noise[uniform] = _OVERRULES * rng.random((len(uniform), shape[1]))
    return noise


def greedy(decisions: Decisions, chain: Chain) -> Ints:
    """The best legal action after the one before, at each decision.

    All are first chosen as if after "none". Then only those behind a changed action are redone.
    """
    emissions = np.where(decisions.offered, chain.emissions, -np.inf)

    def best(scores: Floats, previous: Ints | int) -> Ints:
        allowed = decisions.process.follows[previous]
        return np.where(allowed, scores + chain.transitions.after(previous), -np.inf).argmax(1)

    actions = best(emissions, 0)
    changed = actions.nonzero()[0]
    while len(changed):
        behind = changed[decisions.has_next[changed]] + 1
        redone = best(emissions[behind], actions[behind - 1])
        changed = behind[redone != actions[behind]]
        actions[behind] = redone
    return actions


def stepwise(decisions: Decisions, score: Callable[[Ints, Ints], Floats]) -> Ints:
    """As `greedy`, for scores with a memory. `score(which, previous)` steps every running pass."""
    actions = np.zeros(decisions.count, np.int64)
    for place in range(decisions.lengths.max()):
        which = decisions.at(place)
        previous = actions[which - 1] * (place > 0)
        legal = decisions.offered[which] & decisions.process.follows[previous]
        actions[which] = np.where(legal, score(which, previous), -np.inf).argmax(1)
    return actions


def likely_spans(decisions: Decisions, chain: Chain, threshold: float) -> tuple[Ints, Floats]:
    """Actions that mark each span whose probability is over `threshold`, likeliest first.

    Only exact spans score, so this beats a greedy walk, which gives fragments where the policy is
    unsure. A span's probability is the confidence of its first decision. A choice is a span of one
    decision.
    """
    actions = np.zeros(decisions.count, np.int64)
    confidences = np.ones(decisions.count)
    for negated, start, end, action in sorted(_MarkovPolicy(decisions, chain).spans(threshold)):
        if not actions[start:end].any():
            actions[start] = action
            actions[start + 1 : end] = action + 1
            confidences[start] = -negated
    return actions, confidences


class _MarkovPolicy:
    """The policy that takes each action by a softmax over a chain's legal scores.

    Its arrays have a column only for each action that some decision offers. An I tag can follow
    only its own B or I tag, and any other action can follow all. The two cases are kept apart, so
    that no array has a row and a column for every action.
    """

    def __init__(self, decisions: Decisions, chain: Chain) -> None:
        self._decisions = decisions
        self._actions = actions = np.flatnonzero(decisions.offered.any(0))
        offered = decisions.offered[:, actions]
        scores = np.where(offered, chain.emissions[:, actions].astype(np.float64), -np.inf)
        scores -= scores.max(1, keepdims=True)
        self._odds = np.exp(np.maximum(scores, _LEAST_LOG_ODDS)) * offered  # (decisions, actions)

        self._is_inside = np.isin(actions, decisions.process.actions.inside)
        self._is_begin = np.append(self._is_inside[1:], False)
        inside_tags = np.arange(len(actions)) + self._is_begin
        rows, self._rows = np.unique(chain.transitions.rows[actions], return_inverse=True)
        factors = np.exp(chain.transitions.scores[np.ix_(rows, actions)].astype(np.float64))
        self._to_others = factors * ~self._is_inside  # (rows, actions)
        self._to_inside = factors[self._rows, inside_tags] * (self._is_inside | self._is_begin)

        # The softmax's denominator: (decisions, previous action).
        self._totals = (self._odds @ self._to_others.T)[:, self._rows]
        self._totals += self._odds[:, inside_tags] * self._to_inside

    def marginals(self) -> Floats:  # (decisions, actions)
        """The probability of each action at each decision, by the forward algorithm."""
        decisions = self._decisions
        odds = self._odds
        in_row = np.eye(len(self._to_others))[self._rows]  # (actions, rows)
        from_inside = self._to_inside * self._is_inside
        from_begin = (self._to_inside * self._is_begin)[:-1]

        marginals = np.zeros_like(odds)
        firsts = decisions.firsts
        after_none = self._to_others[self._rows[0]]
        marginals[firsts] = odds[firsts] * after_none / self._totals[firsts, :1]
        for place in range(1, decisions.lengths.max()):
            which = decisions.at(place)
            shares = marginals[which - 1] / self._totals[which]
            reached = shares @ in_row @ self._to_others + shares * from_inside
            reached[:, 1:] += shares[:, :-1] * from_begin
            marginals[which] = reached * odds[which]
        return marginals

    def spans(self, threshold: float) -> list[tuple[float, int, int, int]]:
        """For each span over the threshold: minus its probability, start, end and first action."""
        marginals = self.marginals()
        opens_span = ~self._is_inside & (self._actions > 0)
        starts, labels = ((marginals > threshold) & opens_span).nonzero()
        # Each span grows a decision at a time. `reached` is the probability that it gets this far.
        reached = marginals[starts, labels]
        lasts = starts
        previous = labels
        spans: list[tuple[float, int, int, int]] = []
        while len(starts):
            can_grow = self._is_begin[labels] & self._decisions.has_next[lasts]
            nexts = lasts + can_grow
            tags = labels + can_grow
            inside_odds = self._to_inside[previous] * self._odds[nexts, tags]
            longer = reached * can_grow * inside_odds / self._totals[nexts, previous]

            ends_here = reached - longer > threshold
            columns = (longer - reached, starts, lasts + 1, self._actions[labels])
            spans += zip(*(column[ends_here].tolist() for column in columns), strict=True)
            grows = longer > threshold
            starts, labels, reached, lasts, previous = (
                column[grows] for column in (starts, labels, longer, nexts, tags)
            )
        return spans
