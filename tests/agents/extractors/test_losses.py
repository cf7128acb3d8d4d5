from math import log

import numpy as np
import pytest
import torch

from loregym.agents.extractors.batches import Decisions, TrainingBatch
from loregym.agents.extractors.losses import decision_losses
from loregym.corpora import Event, Schema, Span, Window
from loregym.envs.events.process import DecisionProcess, Episode

WINDOW = Window("w", "d", ("a", "b"), (), (Event(Span(1, 2), "Attack"),))


@pytest.fixture
def training_batch():
    """Two tokens are tagged none and B. Of none, B, I and a type, the first two are legal."""
    process = DecisionProcess(Schema.from_windows([WINDOW]), "triggers")
    decisions = Decisions(process, [0], [Episode(process, WINDOW).asked])
    previous = np.array([0, 0])
    return TrainingBatch(decisions, np.array([0, 1]), previous, decisions.legal(previous))


POLICY = torch.tensor([[0.8, 0.2, 9, 9], [0.4, 0.6, 9, 9]]).log()
REWARDS = torch.tensor([[0.5, 0.0, 1, 1], [1.0, -1.0, 1, 1]])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("paper", [-0.5 * log(0.8), log(0.6)]),
        ("bounded", [-0.5 * log(0.8), -log(0.4)]),
        ("weighted", [-0.75 * log(0.8) - 0.25 * log(0.2), -log(0.4)]),  # R = 0.5 is odds of 3
    ],
)
def test_policy_rules(training_batch, rule, expected):
    losses = decision_losses(rule, POLICY, training_batch, REWARDS, gamma=0.01, ent_coef=0)
    assert losses.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_bellman_error_looks_one_legal_step_ahead(training_batch):
    q = torch.tensor([[0.2, 0.0, 9, 9], [0.4, 0.6, 9, 9]])
    losses = decision_losses("q", q, training_batch, REWARDS, gamma=0.5, ent_coef=0)
    assert losses.tolist() == pytest.approx([(0.2 - 0.5 - 0.3) ** 2, 1.6**2])


def test_the_entropy_bonus(training_batch):
    bonus = decision_losses("paper", POLICY, training_batch, 0 * REWARDS, 0, 1.0)
    assert bonus[0].item() == pytest.approx(0.8 * log(0.8) + 0.2 * log(0.2))


@pytest.mark.parametrize("rule", ["q", "paper", "bounded"])
def test_sampled_rules_read_only_the_reward_of_the_action_taken(training_batch, rule):
    others = torch.tensor([[0.5, -1, -1, -1], [-0.3, -1.0, 0, 0]])
    losses = decision_losses(rule, POLICY, training_batch, REWARDS, gamma=0.01, ent_coef=0.1)
    with_others = decision_losses(rule, POLICY, training_batch, others, gamma=0.01, ent_coef=0.1)
    assert torch.equal(losses, with_others)
