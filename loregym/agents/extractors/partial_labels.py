"""Learning from yes-or-no answers, which leave the rest of their sentences unknown.

The loss is -log P for a yes and -log(1 - P) for a no, where P is the policy's probability of the
proposal. An event's P is that of its trigger's tags times that of its type, so a no does not say
which of the two was wrong. An argument's P takes its event for granted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from loregym.agents.extractors.batches import KINDS, TrainingBatch, training_batch
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.forcing import Forced
from loregym.agents.extractors.losses import ILLEGAL
from loregym.agents.extractors.network import texts_of
from loregym.agents.extractors.settings import ExtractorSettings
from loregym.agents.rollouts import new_rollouts
from loregym.corpora.annotations import Argument, Event, Proposal, Span, Window
from loregym.corpora.answers import Answer
from loregym.corpora.schema import TRIGGER
from loregym.encoders.batching import by_length
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import DecisionProcess

_MAX_LOG_PROBABILITY = -1e-30  # Below 0, log(1 - P) stays finite.


class _Run(NamedTuple):
    """The decisions of a batch that mark a row's proposal, from `first` up to `end`."""

    row: int
    first: int
    end: int


class PartialLabels:
    """The answers that an extractor learns from, beside its fully labelled windows."""

    def __init__(
        self, extractor: Extractor, settings: ExtractorSettings, answers: Sequence[Answer]
    ) -> None:
        self._extractor = extractor
        self._event_weight = settings.tag_weight
        lengths = [len(answer.window.tokens) for answer in answers]
        batches = by_length(lengths, settings.batch_tokens)
        self._batches = [[answers[i] for i in indices] for indices in batches]
        windows = [_window_of(answer) for answer in answers]
        extractor.network.precompute(texts_of(extractor.process, windows), to_train_on=True)

    def draw_losses(self, share: float, rng: np.random.Generator) -> list[Tensor]:
        """Draw about this share of the answers, and return the loss of each batch of them."""
        drawn = np.flatnonzero(rng.random(len(self._batches)) < share)
        return [self.loss(self._batches[i]) for i in drawn]

    def loss(self, answers: Sequence[Answer]) -> Tensor:
        """Return the sum of the answers' losses."""
        tensor = self._extractor.network.tensor
        log_yes, is_marked = self.log_probabilities(answers)
        log_no = torch.log(-torch.expm1(log_yes.clamp(max=_MAX_LOG_PROBABILITY)))
        said_yes = tensor([bool(answer.is_right) for answer in answers])
        weights = [1.0 if answer.proposal.argument else self._event_weight for answer in answers]
        return -(torch.where(said_yes, log_yes, log_no) * tensor(weights) * is_marked).sum()

    def log_probabilities(self, answers: Sequence[Answer]) -> tuple[Tensor, Tensor]:
        """Return log P for each answer's proposal, and whether the process could mark it.

        Each answer has an episode in which its proposal is marked, be it right or wrong. The
        extractor makes all other decisions, and nothing is learned from those.
        """
        extractor = self._extractor
        network = extractor.network
        proposals = [answer.proposal for answer in answers]
        rollouts = new_rollouts(extractor.process, [_window_of(answer) for answer in answers])
        decide = Forced(network.decode, [{proposal: True} for proposal in proposals])
        encoding = extractor.roll_out(rollouts, decide)

        totals = network.tensor(np.zeros(len(answers), np.float32))
        is_marked = np.zeros(len(answers), bool)
        for kind in KINDS:
            batch = training_batch(rollouts, kind)
            runs = list(_runs(batch, proposals)) if batch else []
            if batch and runs:
                rows = [run.row for run in runs]
                of_runs = self._run_log_probabilities(encoding, batch, runs)
                totals = totals.index_add(0, network.tensor(rows), of_runs)
                is_marked[rows] = kind is not Kind.TAG  # A trigger is no event without its type.
        return totals, network.tensor(is_marked)

    def _run_log_probabilities(
        self, encoding: Any, batch: TrainingBatch, runs: Sequence[_Run]
    ) -> Tensor:  # (runs,)
        """The log probability of each run's actions, and that its span goes no further."""
        network = self._extractor.network
        decisions = batch.decisions
        scores = network.scores(encoding, decisions, batch.previous).float()
        log_policy = scores.masked_fill(~network.tensor(batch.legal), ILLEGAL).log_softmax(1)
        log_taken = log_policy.gather(1, network.tensor(batch.actions)[:, None])[:, 0]
        is_inside = np.isin(range(scores.shape[1]), decisions.process.actions.inside)
        log_ended = log_policy.masked_fill(network.tensor(is_inside), ILLEGAL).logsumexp(1)
        totals = []
        for _, first, end in runs:
            total = log_taken[first:end].sum()
            totals.append(total + log_ended[end] if decisions.has_next[end - 1] else total)
        return torch.stack(totals)


def _window_of(answer: Answer) -> Window:
    """An answer's window with the proposed event, which only `ArgumentExtraction-v0` reads."""
    event = Event(answer.proposal.trigger, answer.proposal.type)
    return replace(answer.window, events=(event,))


def _runs(batch: TrainingBatch, proposals: Sequence[Proposal]) -> Iterator[_Run]:
    """Find the first run in the batch that marks each row's proposal, or a part of it."""
    decisions = batch.decisions
    actions = decisions.process.actions
    found: set[int] = set()
    passes = zip(decisions.rows, decisions.passes, decisions.split(batch.actions), strict=True)
    for offset, (row, asked, taken) in zip(decisions.firsts.tolist(), passes, strict=True):
        wanted = _wanted(decisions.process, asked, proposals[row])
        for first, end, action in actions.runs(taken) if wanted else ():
            span = Span(asked.starts[first], asked.ends[end - 1])
            if row not in found and (span, actions.labels[action]) == wanted:
                found.add(row)
                yield _Run(row, offset + first, offset + end)


def _wanted(process: DecisionProcess, asked: Pass, proposal: Proposal) -> Argument | None:
    """The labelled span with which this pass takes part in the proposal, if it does."""
    if asked.kind is Kind.ROLE:
        is_its_event = Proposal(asked.trigger, process.event_type(asked)) == proposal.event
        return proposal.argument if is_its_event else None
    if proposal.argument:
        return None
    return Argument(proposal.trigger, TRIGGER if asked.kind is Kind.TAG else proposal.type)
