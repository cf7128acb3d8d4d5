"""The decoders against enumeration of every sequence of actions."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from loregym.agents.extractors.batches import Decisions
from loregym.agents.extractors.decoding import (
    ChainScores,
    TransitionTable,
    exploring_noise,
    greedy,
    likely_spans,
    stepwise,
)
from loregym.agents.extractors.layers import LabelCompetition
from loregym.corpora import Entity, Event, Schema, Span, Window
from loregym.envs.events.process import DecisionProcess, Episode

WINDOW = Window(
    "w", "d", tuple("abc"), (Entity(Span(0, 1), "PER"),), (Event(Span(1, 2), "Attack"),)
)
PROCESS = DecisionProcess(Schema.from_windows([WINDOW]))
ACTIONS = len(PROCESS.actions.names)
cases = given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 10**6))


def tagging(lengths):
    passes = [Episode(PROCESS, Window("w", "d", ("x",) * n)).asked for n in lengths]
    return Decisions(PROCESS, range(len(passes)), passes)


def random_chain(decisions, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, size=ACTIONS) if seed % 2 else np.arange(ACTIONS)
    transitions = TransitionTable(rng.normal(0, 1.5, (ACTIONS, ACTIONS)), rows)
    return ChainScores(rng.normal(0, 2.5, (decisions.count, ACTIONS)), transitions)


def span_probabilities(decisions, chain, first, length):
    found = Counter()
    for tags in product(decisions.offered[first].nonzero()[0].tolist(), repeat=length):
        probability = 1.0
        for i, (previous, tag) in enumerate(zip((0, *tags), tags, strict=False), first):
            odds = (
                np.exp(chain.emissions[i] + chain.transitions.after(previous))
                * decisions.offered[i]
                * PROCESS.follows[previous]
            )
            probability *= odds[tag] / odds.sum()
        for span in PROCESS.actions.spans(tags) if probability else ():
            found[span] += probability
    return found


@pytest.mark.parametrize("threshold", [0.2, 0.5])
@cases
@pytest.mark.slow
def test_likely_spans_are_those_of_enumeration(threshold, lengths, seed):
    decisions = tagging(lengths)
    chain = random_chain(decisions, seed)
    actions, confidences = likely_spans(decisions, chain, threshold)
    assert decisions.legal(decisions.previous(actions))[np.arange(decisions.count), actions].all()
    for first, length in zip(decisions.firsts, lengths, strict=True):
        expected = {}
        for (span, label), p in span_probabilities(decisions, chain, first, length).most_common():
            if p > threshold and all(
                span.end <= other.start or other.end <= span.start for other, _ in expected
            ):
                expected[span, label] = p
        spans = PROCESS.actions.spans(actions[first : first + length].tolist())
        found = {
            (s, label): confidences[first + s.start : first + s.end].prod() for s, label in spans
        }
        assert found == pytest.approx(expected)
        every_span = span_probabilities(decisions, chain, first, length).items()
        for place in np.flatnonzero(actions[first : first + length] == 0):
            marked = sum(p for (span, _), p in every_span if span.start <= place < span.end)
            assert confidences[first + place] == pytest.approx(1 - marked, abs=1e-6)


@cases
def test_the_greedy_shortcut_equals_a_walk(lengths, seed):
    decisions = tagging(lengths)
    chain = random_chain(decisions, seed)
    walked = stepwise(
        decisions,
        lambda which, previous: chain.emissions[which] + chain.transitions.after(previous),
    )
    assert greedy(decisions, chain).tolist() == walked.tolist()


@pytest.mark.parametrize(
    ("epsilon", "sample", "shares"),
    [(0.0, False, [1, 0, 0]), (0.3, False, [0.8, 0.1, 0.1]), (0.0, True, [0.6, 0.3, 0.1])],
)
def test_exploration_takes_actions_at_the_stated_rates(epsilon, sample, shares):
    noise = exploring_noise((20_000, 3), epsilon, sample, np.random.default_rng(0))
    taken = (np.log([0.6, 0.3, 0.1]) + noise).argmax(1)
    assert np.bincount(taken, minlength=3) / len(taken) == pytest.approx(shares, abs=0.012)


def test_competition_at_full_strength_is_a_softmax_over_places():
    decisions = tagging([3, 2])
    trigger = PROCESS.actions.names.index("B-trigger")
    logits = torch.zeros(5, ACTIONS)
    logits[:, trigger] = torch.tensor([1.0, 2, 6, 1e6, 3]).log()
    competing = LabelCompetition(PROCESS)(logits, decisions, decisions.pass_index)
    chances = competing[:, [0, trigger]].softmax(1)[:, 1]
    expected = [0.1, 0.2, 0.6, 1e6 / (1e6 + 4), 3 / (1e6 + 4)]  # The odds of "nowhere" are 1.
    assert chances.tolist() == pytest.approx(expected, rel=1e-4)
