"""The rules that choose which of a window's candidate events to ask about, and which to keep.

A rule's *interview* is a generator that yields events and is sent the answers. It first tags the
triggers. It then goes through them from left to right, as the env's decisions on types do.
"""

import hashlib
import json
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from loregym.agents.asking.beliefs import Belief, BeliefModel, Sentence, sentences_of
from loregym.agents.extractors.candidates import Candidate, are_rivals, overlap
from loregym.corpora.annotations import Proposal, Span, Window
from loregym.envs.events.oracles import YesOrNo

# A sure event is worth about 1/2 in `Belief.gains`, and 2 in reward: +1 in place of -1.
REWARD_PER_GAIN = 4
MIN_TO_TAG = 0.03  # The learned rule tags no trigger that is less likely.
_ROUNDING = 1e-9  # Even a free question must gain more than this.

Interview = Generator[Proposal, YesOrNo, None]


def answered(interview: Interview, answer: YesOrNo) -> Proposal | None:
    """Give an interview its answer, and return its next question, if it has one."""
    try:
        return interview.send(answer)
    except StopIteration:
        return None


@dataclass
class Case:
    """A window, of which a rule reads only the text, and the extractor's candidate events in it."""

    window: Window
    candidates: list[Candidate]
    multi_type: bool  # whether a trigger can have several types

    @cached_property
    def sentences(self) -> list[Sentence]:
        """The candidates of each sentence that has any."""
        return sentences_of(self.window, self.candidates)

    def draw(self, *salt: object) -> float:
        """Return a number from 0 to 1 that is fixed for this text and this salt."""
        text = json.dumps([self.window.tokens, salt])
        return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=4).digest()) / 2**32


@dataclass
class Marking:
    """What a rule has decided on one window. A trigger with no kept event is withdrawn."""

    triggers: list[Span] = field(default_factory=list)
    kept: list[Proposal] = field(default_factory=list)

    def tag(self, candidates: Iterable[Candidate]) -> None:
        """Tag these candidates' triggers in turn, but for those that overlap an earlier one."""
        for candidate in candidates:
            span = candidate.proposal.trigger
            if not any(overlap(span, other) for other in self.triggers):
                self.triggers.append(span)

    def can_keep(self, proposal: Proposal, multi_type: bool) -> bool:
        """Tell whether no rival of an event is kept."""
        return not any(are_rivals(proposal, kept, multi_type) for kept in self.kept)


@dataclass(frozen=True)
class FixedRule:
    """Asks about some candidates and believes each answer. Elsewhere the extractor decides.

    It can ask about a candidate that was found, or that has a score of at least `floor`. It does so
    if that score is below `ceiling`, and then only in the random `share` of cases. So it is each of
    the rivals: never asking, asking at random, and asking below a threshold.
    """

    floor: float = 1.0
    ceiling: float = 0.0
    share: float = 1.0
    seed: int = 0

    def interview(self, case: Case, marking: Marking, price: float) -> Interview:
        """Ask about a window's candidates and mark its events, whatever the price."""
        for candidate in self.open_candidates(case, marking):
            if not marking.can_keep(candidate.proposal, case.multi_type):
                continue
            answer = None
            if candidate.probability < self.ceiling and self._is_drawn(case, candidate):
                answer = yield candidate.proposal
            if candidate.found if answer is None else answer:
                marking.kept.append(candidate.proposal)

    def open_candidates(self, case: Case, marking: Marking) -> list[Candidate]:
        """Tag all that can be asked about, and return that in the order of asking."""
        wanted = [each for each in case.candidates if each.found or each.probability >= self.floor]
        wanted.sort(key=lambda each: (not each.found, -each.probability))
        marking.tag(wanted)
        tagged = [each for each in wanted if each.proposal.trigger in marking.triggers]
        return sorted(tagged, key=lambda each: each.proposal.trigger)

    def _is_drawn(self, case: Case, candidate: Candidate) -> bool:
        return self.share >= 1 or case.draw(self.seed, candidate.proposal) < self.share


@dataclass(frozen=True)
class LearnedRule:
    """Asks where an answer is expected to gain more than it costs, and weighs it as evidence.

    It keeps an event that ends up likelier than `threshold`. Each text belongs to one fold, whose
    model was fitted on the other folds, so no text is ever played by a model that has seen it.
    """

    models: Sequence[BeliefModel]
    threshold: float
    price: float | None  # in place of the env's, to keep to a budget

    def interview(self, case: Case, marking: Marking, price: float) -> Interview:
        """Ask about a window's candidates and mark its events."""
        model = self.models[fold_of(case, len(self.models))]
        beliefs = [(sentence, Belief(model, sentence)) for sentence in case.sentences]
        for sentence, belief in beliefs:
            marking.tag(_likelier_than(MIN_TO_TAG, sentence, belief))
        least_gain = (price if self.price is None else self.price) / REWARD_PER_GAIN + _ROUNDING
        for sentence, belief in beliefs:
            undecided = np.array([span in marking.triggers for span in sentence.spans])
            for trigger in sorted(set(sentence.spans).intersection(marking.triggers)):
                here = np.array([span == trigger for span in sentence.spans])
                yield from self._questions(sentence, belief, here.copy(), undecided, least_gain)
                undecided &= ~here
                for proposal, _, _ in _likelier_than(self.threshold, sentence, belief):
                    if proposal.trigger == trigger and marking.can_keep(proposal, case.multi_type):
                        marking.kept.append(proposal)

    def _questions(
        self,
        sentence: Sentence,
        belief: Belief,
        askable: np.ndarray,
        undecided: np.ndarray,
        least_gain: float,
    ) -> Interview:
        """Ask the best question, while one gains enough for the candidates that are undecided."""
        while askable.any():
            gains = belief.gains(self.threshold)[:, undecided].sum(1) * askable
            best = int(gains.argmax())
            if gains[best] <= least_gain:
                return
            askable[best] = False
            answer = yield sentence.candidates[best].proposal
            belief.update(best, answer)


Rule = FixedRule | LearnedRule


def _likelier_than(least: float, sentence: Sentence, belief: Belief) -> list[Candidate]:
    """List the candidates that are likelier than this, from the likeliest."""
    chances = belief.marginals()
    order = np.argsort(-chances, kind="stable")
    return [sentence.candidates[i] for i in order if chances[i] > least]


def fold_of(case: Case, folds: int) -> int:
    """Return the fold of a window, which depends only on its text."""
    return int(case.draw() * folds)
