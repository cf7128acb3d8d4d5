"""How likely each set of a sentence's candidates is to be its events, before and after answers.

The prior is log-linear in the extractor's scores, in the number of events, and in the number of
rivals that are taken together. An answer updates it by Bayes' rule, through a table of how the
oracle answers about true candidates and false ones. Both are learned.
"""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loregym.agents.extractors.candidates import Candidate, overlap
from loregym.corpora.annotations import Span, Window
from loregym.envs.events.oracles import YesOrNo

Floats = NDArray[np.float64]

MAX_DOUBTFUL = 7  # Only so many candidates of a sentence are doubted, as their subsets are listed.
MAX_COUNT = 3  # More events than this in one sentence count as this many.
ANSWERS = (True, False, None)
# The weights that take the extractor's scores at their word, in the order of `_features`.
_PRIOR = np.array([0, 1, -1, 0, -4, -4, *[0] * (MAX_COUNT + 1)], float)
_PRIOR_DEVIATION = 2.0
_SMOOTHING = 0.1  # added to the count of each answer


class Sentence:
    """One sentence's candidate events, and the worlds that could be true.

    A *world* is a set of the candidates, taken as all that are right.
    """

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.candidates = candidates
        self.spans = [candidate.proposal.trigger for candidate in candidates]
        scores = np.array([candidate.probability for candidate in candidates])
        self._doubted = np.argsort(abs(scores - 0.5), kind="stable")[:MAX_DOUBTFUL]
        subsets = _subsets(len(self._doubted))
        found = [candidate.found for candidate in candidates]
        self.worlds = np.tile(np.array(found, float), (len(subsets), 1))  # (worlds, candidates)
        self.worlds[:, self._doubted] = subsets
        self.features = _features(self.worlds, scores, self.spans)  # (worlds, features)

    def world_of(self, right: Sequence[bool]) -> int:
        """Return the world that has these of the doubted candidates right."""
        return int((self.worlds == right)[:, self._doubted].all(1).argmax())


def sentences_of(window: Window, candidates: Sequence[Candidate]) -> list[Sentence]:
    """Group a window's candidate events by sentence. A span across two sentences joins them."""
    groups: list[list[Candidate]] = []
    next_sentence = 0  # the first token at which a new group can start
    starts = [*window.sentence_starts, len(window.tokens)]
    for candidate in candidates:
        start, end = candidate.proposal.trigger
        if start >= next_sentence:
            groups.append([])
        groups[-1].append(candidate)
        next_sentence = max(next_sentence, starts[bisect_right(starts, end - 1)])
    return list(map(Sentence, groups))


@cache
def _subsets(count: int) -> Floats:
    return np.array(list(product((0.0, 1.0), repeat=count)))


def _features(worlds: Floats, scores: Floats, spans: Sequence[Span]) -> Floats:
    scores = scores.clip(1e-4, 1 - 1e-4)
    is_long = [span.end - span.start > 1 for span in spans]
    own = np.column_stack((np.ones(len(scores)), np.log(scores), np.log1p(-scores), is_long))
    same = np.triu([[one == other for other in spans] for one in spans], 1)
    crossing = np.triu([[one != other and overlap(one, other) for other in spans] for one in spans])
    pairs = [((worlds @ rivals) * worlds).sum(1) for rivals in (same, crossing)]
    counts = np.eye(MAX_COUNT + 1)[worlds.sum(1).clip(max=MAX_COUNT).astype(int)]
    return np.column_stack((worlds @ own, *pairs, counts))


class Example(NamedTuple):
    """A sentence that the extractor was not trained on, with its gold and the oracle's answers."""

    sentence: Sentence
    right: Sequence[bool]  # for each candidate
    answers: Sequence[YesOrNo]


class BeliefModel(NamedTuple):
    """All that the learned rule learns."""

    weights: Floats  # of a world's features
    reliability: Floats  # the chance of each answer: (whether the candidate is right, answers)

    @classmethod
    def fit(cls, examples: Sequence[Example]) -> "BeliefModel":
        """Return the likeliest model, given these examples."""
        counts = np.full((2, len(ANSWERS)), _SMOOTHING)
        for example in examples:
            for is_right, answer in zip(example.right, example.answers, strict=True):
                counts[int(is_right), ANSWERS.index(answer)] += 1
        return cls(_likeliest_weights(examples), counts / counts.sum(1, keepdims=True))


def _likeliest_weights(examples: Sequence[Example]) -> Floats:
    from scipy import optimize  # SciPy is slow to import.

    if not examples:
        return _PRIOR
    features = np.concatenate([example.sentence.features for example in examples])
    sizes = [len(example.sentence.worlds) for example in examples]
    firsts = np.cumsum([0, *sizes[:-1]])
    true_worlds = [example.sentence.world_of(example.right) for example in examples]
    observed = features[firsts + true_worlds].sum(0)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores = features @ weights
        log_totals = np.logaddexp.reduceat(scores, firsts)
        expected = np.exp(scores - log_totals.repeat(sizes)) @ features
        shift = (weights - _PRIOR) / _PRIOR_DEVIATION
        loss = log_totals.sum() - observed @ weights + shift @ shift / 2
        return loss, expected - observed + shift / _PRIOR_DEVIATION

    return optimize.minimize(loss_and_gradient, _PRIOR, jac=True, method="L-BFGS-B").x


class Belief:
    """The probability of each world of one sentence, given the answers so far."""

    def __init__(self, model: BeliefModel, sentence: Sentence) -> None:
        self._worlds = sentence.worlds
        scores = sentence.features @ model.weights
        odds = np.exp(scores - scores.max())
        self._chances = odds / odds.sum()
        # The chance of each answer about each candidate: (candidates, answers, worlds).
        self._likelihoods = model.reliability[self._worlds.T.astype(int)].transpose(0, 2, 1)

    def update(self, candidate: int, answer: YesOrNo) -> None:
        """Take in the answer about the candidate with this index."""
        odds = self._chances * self._likelihoods[candidate, ANSWERS.index(answer)]
        self._chances = odds / odds.sum()

    def marginals(self) -> Floats:  # (candidates,)
        """Return the probability that each candidate is right."""
        return self._chances @ self._worlds

    def gains(self, threshold: float) -> Floats:  # (asked, helped)
        """Return what an answer about each candidate is expected to add to the choice on each.

        Keeping a candidate is worth its probability less `threshold`, and dropping it is worth 0.
        """
        worths = self._chances[:, None] * (self._worlds - threshold)  # (worlds, candidates)
        by_answer = self._likelihoods @ worths  # (asked, answers, helped)
        return by_answer.clip(min=0).sum(1) - worths.sum(0).clip(min=0)
