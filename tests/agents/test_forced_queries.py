import gymnasium as gym
import numpy as np
import pytest
import torch

from loregym.agents.dqn import MaskedDQNPolicy
from loregym.agents.forced_queries import ForcedQueryPolicy

OBSERVATIONS = torch.zeros(4000, 1)
LEGAL = np.ones((4000, 3), bool)
NO_QUERY = np.tile([True, True, False], (4000, 1))


def make(policy_class):
    """A policy that all but always takes action 0, with action 2 forced a quarter of the time."""
    torch.manual_seed(0)
    policy = policy_class(
        gym.spaces.Box(0, 1, (1,)), gym.spaces.Discrete(3), lambda _: 0.0, net_arch=[]
    )
    output = policy.action_net if policy_class is ForcedQueryPolicy else policy.q_net.q_net[0]
    output.bias.data[:] = torch.tensor([30.0, 0, 0])
    policy.forced.query_actions = [2]
    policy.forced.rate = 0.25
    return policy


@pytest.mark.parametrize("policy_class", [ForcedQueryPolicy, MaskedDQNPolicy])
def test_queries_are_forced_only_in_training_and_only_where_legal(policy_class):
    def queries(**arguments):
        return (make(policy_class).predict(OBSERVATIONS.numpy(), **arguments)[0] == 2).mean()

    assert queries(deterministic=False, action_masks=LEGAL) == pytest.approx(0.25, abs=0.02)
    assert queries(deterministic=False, action_masks=NO_QUERY) == 0
    assert queries(deterministic=True, action_masks=LEGAL) == 0


def test_ppo_stores_and_trains_on_the_true_log_probability():
    policy = make(ForcedQueryPolicy)
    actions, _, stored = policy(OBSERVATIONS, action_masks=LEGAL)
    assert torch.allclose(stored.exp(), torch.where(actions == 2, 0.25, 0.75))
    assert torch.allclose(
        policy.evaluate_actions(OBSERVATIONS, actions, action_masks=LEGAL)[1], stored
    )
