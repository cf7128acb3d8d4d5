"""From scores to legal actions: greedily, with exploration, or as the spans most likely to be right."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.extractors.decisions import Decisions, Ints

Floats = NDArray[np.floating]
_OVERRULES = 1e6  # beyond any score


class Chain(NamedTuple):
    """Scores that depend on a pass's earlier actions only through the last: `own[i] + after[previous]`."""

    own: Floats  # (decisions, actions)
    after: Floats  # (actions, actions)


def exploring_noise(
    shape: tuple[int, int], epsilon: float, sample: bool, rng: np.random.Generator
) -> Floats:
    """Under this noise, the best legal action is uniform at rate `epsilon`, and else greedy or a sample."""
    noise = np.zeros(shape, np.float32)
    if sample:  # Gumbel noise, from a sampler that is several times faster than numpy's own for it.
        noise -= np.log(rng.standard_exponential(shape, np.float32) + 1e-20)
    uniform = (rng.random(shape[0]) < epsilon).nonzero()[0]
    noise[uniform] = _OVERRULES * rng.random((len(uniform), shape[1]))
    return noise


def greedy(decisions: Decisions, chain: Chain) -> Ints:
    """The best legal action after the one before. Only the decisions behind a changed action are redone."""
    own = np.where(decisions.offered, chain.own, -np.inf)
    after = np.where(decisions.process.follows, chain.after, -np.inf)
    actions = (own + after[0]).argmax(1)
    changed, goes_on = actions.nonzero()[0], np.append(decisions.place[1:] > 0, False)
    while len(changed):
        behind = changed[goes_on[changed]] + 1
        best = (own[behind] + after[actions[behind - 1]]).argmax(1)
        changed = behind[best != actions[behind]]
        actions[behind] = best
    return actions


def stepwise(decisions: Decisions, score: Callable[[Ints, Ints], Floats]) -> Ints:
    """As `greedy`, for scores with a memory. `score(which, previous)` takes a step in every running pass."""
    actions = np.zeros(decisions.count, np.int64)
    for place in range(decisions.lengths.max()):
        which = decisions.firsts[decisions.lengths > place] + place
        previous = actions[which - 1] * (place > 0)
        legal = decisions.offered[which] & decisions.process.follows[previous]
        actions[which] = np.where(legal, score(which, previous), -np.inf).argmax(1)
    return actions


def likely_spans(decisions: Decisions, chain: Chain, threshold: float) -> tuple[Ints, Floats]:
    """Actions that mark each span whose probability under the policy is over `threshold`, likeliest first.

    Only exact spans score, so this beats a greedy walk, which gives fragments where the policy is unsure.
    A span's probability is the confidence of its first decision. A choice is a span of one decision.
    """
    used = np.flatnonzero(decisions.offered.any(0))  # Most actions belong to other kinds of pass.
    own = np.where(decisions.offered[:, used], chain.own[:, used].astype(np.float64), -np.inf)
    odds = np.exp(np.maximum(own - own.max(1, keepdims=True), -600)) * decisions.offered[:, used]
    after = (np.exp(chain.after.astype(np.float64)) * decisions.process.follows)[np.ix_(used, used)]
    totals = odds @ after.T  # (decisions, previous action)

    marginals = np.zeros_like(odds)
    marginals[decisions.firsts] = odds[decisions.firsts] * after[0] / totals[decisions.firsts, :1]
    for place in range(1, decisions.lengths.max()):
        which = decisions.firsts[decisions.lengths > place] + place
        marginals[which] = (marginals[which - 1] / totals[which]) @ after * odds[which]

    inside = np.isin(used, decisions.process.actions.inside)
    begins_tag, goes_on = np.append(inside[1:], False), np.append(decisions.place[1:] > 0, False)
    starts, labels = ((marginals > threshold) & ~inside & (used > 0)).nonzero()
    reached, last, previous = marginals[starts, labels], starts, labels
    spans: list[tuple[float, int, int, int]] = []
    while len(starts):
        can = begins_tag[labels] & goes_on[last]
        step, tag = last + can, labels + can
        longer = reached * can * after[previous, tag] * odds[step, tag] / totals[step, previous]
        ends = (reached - longer) > threshold
        columns = (longer - reached, starts, last + 1, used[labels])
        spans += zip(*(column[ends].tolist() for column in columns), strict=True)
        on = longer > threshold
        starts, labels, reached, last, previous = (
            starts[on],
            labels[on],
            longer[on],
            step[on],
            tag[on],
        )

    actions, confidences = np.zeros(decisions.count, np.int64), np.ones(decisions.count)
    for negated, start, end, action in sorted(spans):
        if not actions[start:end].any():
            actions[start], actions[start + 1 : end], confidences[start] = (
                action,
                action + 1,
                -negated,
            )
    return actions, confidences
