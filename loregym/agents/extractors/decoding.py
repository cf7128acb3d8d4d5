"""From scores to legal actions: greedily, with exploration, or as the likeliest spans."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from loregym.agents.extractors.batches import Decisions, Floats, Ints

_BEYOND_ANY_SCORE = 1e6
_MIN_LOG_ODDS = -600  # A legal action's odds stay above 0.

# A span that could be marked: its probability, its first decision, the decision after its last,
# and its first action.
Option = tuple[float, int, int, int]


class TransitionTable(NamedTuple):
    """Holds what an action adds to the scores of the next. Several actions may share a row."""

    scores: Floats  # (rows, actions)
    rows: Ints  # (actions,)

    def after(self, previous: Ints | int) -> Floats:  # (decisions, actions)
        """Return what each previous action adds to the scores of the next."""
        return self.scores[self.rows[previous]]


class ChainScores(NamedTuple):
    """Holds scores that depend on a pass's earlier actions only through the last, as in a CRF."""

    emissions: Floats  # (decisions, actions)
    transitions: TransitionTable


def exploring_noise(
    shape: tuple[int, int], epsilon: float, sample: bool, rng: np.random.Generator
) -> Floats:
    """Draw noise to add to (decisions, actions) scores before the best action is taken.

    The action is then uniform at the rate `epsilon`. Otherwise it is the greedy one or, with
    `sample`, a sample from the softmax.
    """
    noise = np.zeros(shape, np.float32)
    if sample:  # Gumbel noise, several times faster than from numpy's sampler for it.
        noise -= np.log(rng.standard_exponential(shape, np.float32) + 1e-20)
    uniform = (rng.random(shape[0]) < epsilon).nonzero()[0]
    noise[uniform] = _BEYOND_ANY_SCORE * rng.random((len(uniform), shape[1]))
    return noise


def greedy(decisions: Decisions, chain: ChainScores) -> Ints:
    """Choose the best legal action at each decision, given the action before it.

    All are first chosen as if after "none". Then only those after a changed action are redone.
    """
    emissions = np.where(decisions.offered, chain.emissions, -np.inf)

    def best(scores: Floats, previous: Ints | int) -> Ints:
        allowed = decisions.process.follows[previous]
        totals = scores + chain.transitions.after(previous)
        return np.where(allowed, totals, -np.inf).argmax(1)

    actions = best(emissions, 0)
    changed = actions.nonzero()[0]
    while len(changed):
        following = changed[decisions.has_next[changed]] + 1
        redone = best(emissions[following], actions[following - 1])
        changed = following[redone != actions[following]]
        actions[following] = redone
    return actions


def stepwise(decisions: Decisions, score: Callable[[Ints, Ints], Floats]) -> Ints:
    """Choose as `greedy` does, for scores that depend on all of a pass's earlier actions.

    `score(indices, previous)` is called once for each place, with that place's decision in every
    pass that is still running.
    """
    actions = np.zeros(decisions.count, np.int64)
    for place in range(decisions.lengths.max()):
        indices = decisions.at(place)
        previous = actions[indices - 1] * (place > 0)
        legal = decisions.offered[indices] & decisions.process.follows[previous]
        actions[indices] = np.where(legal, score(indices, previous), -np.inf).argmax(1)
    return actions


def likely_spans(decisions: Decisions, chain: ChainScores, threshold: float) -> tuple[Ints, Floats]:
    """Mark each span whose probability is over `threshold`, likeliest first, without overlaps.

    Only exact spans score, so this beats a greedy walk, which gives fragments where the policy is
    unsure. A choice of type or role counts as a span of one decision. Returns the actions and their
    confidences: a span's probability at its first decision, 1 in the rest of it, and the
    probability of "none" where nothing is marked.
    """
    actions = np.zeros(decisions.count, np.int64)
    policy = _MarkovPolicy(decisions, chain)
    marginals = policy.marginals()
    confidences = marginals[:, 0].copy()
    spans = policy.spans(marginals, threshold)
    likeliest_first = sorted(spans, key=lambda span: (-span[0], span[1:]))
    for probability, start, end, action in likeliest_first:
        if not actions[start:end].any():
            actions[start] = action
            actions[start + 1 : end] = action + 1  # Each I tag comes right after its B tag.
            confidences[start] = probability
            confidences[start + 1 : end] = 1
    return actions, confidences


def spans_over(decisions: Decisions, chain: ChainScores, floor: float) -> list[Option]:
    """List each span whose probability is over `floor`, whether or not it overlaps another."""
    policy = _MarkovPolicy(decisions, chain)
    return policy.spans(policy.marginals(), floor)


class _MarkovPolicy:
    """The policy that takes each action by a softmax over a chain's legal scores.

    Its arrays have a column only for each action that some decision offers. An I tag can follow
    only its own B or I tag, and any other action can follow all. The two cases are kept apart, so
    that no array has a row and a column for every action.
    """

    def __init__(self, decisions: Decisions, chain: ChainScores) -> None:
        self._decisions = decisions
        actions = np.flatnonzero(decisions.offered.any(0))
        self._actions = actions
        offered = decisions.offered[:, actions]
        scores = np.where(offered, chain.emissions[:, actions].astype(np.float64), -np.inf)
        scores -= scores.max(1, keepdims=True)
        self._odds = np.exp(np.maximum(scores, _MIN_LOG_ODDS)) * offered  # (decisions, actions)

        self._is_inside = np.isin(actions, decisions.process.actions.inside)
        self._is_begin = np.append(self._is_inside[1:], False)
        # The column of the I tag that can follow each B or I tag.
        inside_tags = np.arange(len(actions)) + self._is_begin
        rows, self._rows = np.unique(chain.transitions.rows[actions], return_inverse=True)
        transition_scores = chain.transitions.scores[np.ix_(rows, actions)]
        factors = np.exp(transition_scores.astype(np.float64))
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
            indices = decisions.at(place)
            shares = marginals[indices - 1] / self._totals[indices]
            reached = shares @ in_row @ self._to_others + shares * from_inside
            reached[:, 1:] += shares[:, :-1] * from_begin
            marginals[indices] = reached * odds[indices]
        return marginals

    def spans(self, marginals: Floats, threshold: float) -> list[Option]:
        """For each span over the threshold: its probability, start, end and first action."""
        opens_span = ~self._is_inside & (self._actions > 0)
        starts, labels = ((marginals > threshold) & opens_span).nonzero()
        # Each span grows a decision at a time. `reached` is the probability that it gets this far.
        reached = marginals[starts, labels]
        lasts = starts
        previous = labels
        spans: list[Option] = []
        while len(starts):
            can_grow = self._is_begin[labels] & self._decisions.has_next[lasts]
            nexts = lasts + can_grow
            tags = labels + can_grow
            inside_odds = self._to_inside[previous] * self._odds[nexts, tags]
            longer = reached * can_grow * inside_odds / self._totals[nexts, previous]

            ending = reached - longer  # the probability that the span ends here
            ends_here = ending > threshold
            columns = (ending, starts, lasts + 1, self._actions[labels])
            spans += zip(*(column[ends_here].tolist() for column in columns), strict=True)
            grows = longer > threshold
            starts = starts[grows]
            labels = labels[grows]
            reached = longer[grows]
            lasts = nexts[grows]
            previous = tags[grows]
        return spans
