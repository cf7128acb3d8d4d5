"""Fitting a rule to windows that the extractor was not trained on, for a price or for a budget."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from loregym.agents.asking.beliefs import BeliefModel, Example
from loregym.agents.asking.rules import (
    REWARD_PER_GAIN,
    Case,
    FixedRule,
    LearnedRule,
    Marking,
    Rule,
    answered,
    fold_of,
)
from loregym.corpora.annotations import Proposal
from loregym.corpora.scoring import keys, rates
from loregym.envs.events.decisions import Kind
from loregym.envs.events.family import f1_points
from loregym.envs.events.oracles import Claim, EventOracle, YesOrNo

RuleName = Literal["learned", "threshold", "random", "never"]

FOLDS = 5
FLOORS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 1.0)  # At 1, only what was found is asked about.
_SHARES = np.linspace(0, 1, 11).tolist()  # of a rival's candidates, which it may ask about
_THRESHOLDS = (0.1, 0.35)  # tried for a weak extractor, and for a good one
_BISECTIONS = 9
_ABOVE_ALL = 2.0  # a ceiling that no score reaches


class Result(NamedTuple):
    """How a rule did on the windows."""

    f1: float  # TC
    questions: int


class Tuner:
    """Holds the held-out windows' candidates, with the gold and the oracle's answer on each."""

    def __init__(self, cases: Sequence[Case], oracle: EventOracle) -> None:
        self._cases = cases
        self._answers: list[dict[Proposal, YesOrNo]] = [{} for _ in cases]
        asked = [(i, each.proposal) for i, case in enumerate(cases) for each in case.candidates]
        claims = [(cases[i].window, Claim(Kind.TYPE, *proposal[:2])) for i, proposal in asked]
        for (i, proposal), answer in zip(asked, oracle.answers(claims), strict=True):
            self._answers[i][proposal] = answer
        self.questions = len(asked)
        windows = [case.window for case in cases]
        self._gold = [keys((*each.events, *each.unreachable))["TC"] for each in windows]
        self._sentences = sum(len(window.sentence_starts) for window in windows)

    def for_price(self, name: RuleName, price: float, seed: int = 0) -> Rule:
        """Return the rule of this name whose F1, less the cost of its questions, is highest."""
        if name == "learned":
            return self._learned  # It plays at any price.
        events = sum(map(len, self._gold))

        def worth(rule: FixedRule) -> float:
            f1, questions = self.play(rule)
            return f1 - f1_points(price * questions, events)

        rules = [
            rule
            for floor in FLOORS
            for rule in self._rivals(name, floor, seed, self._counts(floor, _SHARES))
        ]
        return max(rules, key=worth)

    def for_budget(self, name: RuleName, budget: float, seed: int = 0) -> Rule:
        """Return the best rule of this name that asks at most `budget` questions a sentence.

        It aims two standard deviations lower, so as to keep to the budget on other text too.
        """
        allowed = budget * self._sentences
        allowed = max(0.0, allowed - 2 * math.sqrt(allowed))
        if name != "learned":
            rules = [each for low in FLOORS for each in self._rivals(name, low, seed, [allowed])]
            return max(rules, key=lambda rule: self.play(rule).f1)
        low, high = 0.0, float(REWARD_PER_GAIN)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if self.play(self._learned, middle).questions > allowed:
                low = middle
            else:
                high = middle
        return replace(self._learned, price=high)

    def play(self, rule: Rule, price: float = 0.0) -> Result:
        """Play a rule on the windows."""
        predicted = matched = questions = 0
        for case, answers, gold in zip(self._cases, self._answers, self._gold, strict=True):
            marking = Marking()
            interview = rule.interview(case, marking, price)
            question = next(interview, None)
            while question:
                questions += 1
                question = answered(interview, answers[question])
            predicted += len(marking.kept)
            matched += sum(proposal[:2] in gold for proposal in marking.kept)
        return Result(rates(predicted, sum(map(len, self._gold)), matched)["f1"], questions)

    @cached_property
    def _learned(self) -> LearnedRule:
        by_fold: list[list[Example]] = [[] for _ in range(FOLDS)]
        for case, answers, gold in zip(self._cases, self._answers, self._gold, strict=True):
            for sentence in case.sentences:
                proposals = [candidate.proposal for candidate in sentence.candidates]
                right = [proposal[:2] in gold for proposal in proposals]
                example = Example(sentence, right, [answers[proposal] for proposal in proposals])
                by_fold[fold_of(case, FOLDS)].append(example)
        models = [
            BeliefModel.fit([each for other in by_fold if other is not fold for each in other])
            for fold in by_fold
        ]
        # An event adds to F1 if its probability is over half of the best F1.
        silent = [LearnedRule(models, threshold, price=math.inf) for threshold in _THRESHOLDS]
        best_f1 = max(self.play(rule).f1 for rule in silent)
        return LearnedRule(models, threshold=best_f1 / 200, price=None)

    def _open_scores(self, floor: float) -> list[float]:
        """List, from the lowest, the scores of all that a rival with this floor can ask about."""
        rule = FixedRule(floor)
        opened = (each for case in self._cases for each in rule.open_candidates(case, Marking()))
        return sorted(candidate.probability for candidate in opened)

    def _counts(self, floor: float, shares: Sequence[float]) -> list[float]:
        total = len(self._open_scores(floor))
        return [share * total for share in shares]

    def _rivals(
        self, name: RuleName, floor: float, seed: int, counts: Sequence[float]
    ) -> Iterator[FixedRule]:
        """Yield the rival with this floor that asks about each number of questions."""
        scores = self._open_scores(floor)
        for count in counts:
            if name == "never" or not count:
                yield FixedRule()
            elif count >= len(scores):
                yield FixedRule(floor, _ABOVE_ALL)
            elif name == "random":
                yield FixedRule(floor, _ABOVE_ALL, count / len(scores), seed)
            else:
                yield FixedRule(floor, scores[int(count)])
