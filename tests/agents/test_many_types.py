"""What stands in for a table of labels by labels, once that would be large."""

import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import torch

import loregym
from loregym.agents import buffers
from loregym.agents.dqn import MaskedDQN
from loregym.agents.extractors.layers import TagTransitions
from loregym.corpora import Schema
from loregym.corpora.schema import TRIGGER
from loregym.envs.events import feedback
from loregym.envs.events.process import DecisionProcess
from loregym.wrappers import discriminator

ENV = "EventExtraction-v0"


def schema(count, strategy):
    """A schema with `count` event types, entity types and roles each."""
    roles = [f"R{i}" for i in range(count)]
    entity_roles = {f"E{i}": (roles[i],) for i in range(count)}
    return Schema(
        roles={f"T{i}": (roles[i - 1], roles[i]) for i in range(count)},
        entity_roles=entity_roles,
        multi_type=True,
        strategy=strategy,
        tag_layers=((TRIGGER, *entity_roles),),
        role_layers=(tuple(roles),),
        reach=100,
    )


@pytest.mark.parametrize("strategy", ["entities", "tagging"])
def test_twice_the_labels_take_about_twice_the_memory(strategy):
    def sizes(count):
        tracemalloc.start()
        process = DecisionProcess(schema(count, strategy))
        process_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        heads = feedback.head_actions(process)
        actions = len(process.actions.names)
        judge = discriminator.Discriminator(1, actions, len(heads), [8], 0, head_actions=heads)
        networks = (judge, TagTransitions(process.actions))
        weights = [sum(map(torch.numel, network.parameters())) for network in networks]
        return np.array([process_bytes, *weights])

    assert (sizes(660) < 2.3 * sizes(330)).all()


def test_masks_that_are_built_on_demand_are_the_same_and_lie_within_their_head(monkeypatch):
    whole = gym.make_vec(ENV, 8)
    monkeypatch.setattr("loregym.envs.events.actions.MAX_TABLE", 0)
    on_demand = gym.make_vec(ENV, 8)
    whole.reset(seed=0)
    on_demand.reset(seed=0)
    rng = np.random.default_rng(0)
    for _ in range(200):
        legal = whole.action_masks()
        assert np.array_equal(on_demand.action_masks(), legal)
        for head, mask in zip(whole.discriminator_head(), legal, strict=True):
            assert set(mask.nonzero()[0]) <= set(whole.discriminator_actions[head])
        wild = (rng.random(legal.shape) * legal).argmax(1)
        actions = np.where(rng.random(8) < 0.2, wild, whole.expert_action())
        whole.step(actions)
        on_demand.step(actions)


def test_a_buffer_gives_back_the_observations_that_it_stores_sparsely(toy, monkeypatch):
    def sample():
        venv = loregym.make_vec_env(ENV, 4, corpus=toy)
        model = MaskedDQN("MlpPolicy", venv, buffer_size=40, seed=0).learn(60)
        return model.replay_buffer, model.replay_buffer.sample(50)

    _, dense = sample()
    monkeypatch.setattr(buffers, "MANY_FLAGS", 1)
    buffer, sparse = sample()
    assert isinstance(buffer.observations, buffers.SparseObservations)
    assert torch.equal(sparse.observations, dense.observations)
    assert torch.equal(sparse.next_observations, dense.next_observations)


def test_heads_that_score_only_their_own_actions_put_them_in_place(monkeypatch):
    monkeypatch.setattr(discriminator, "MAX_OUTPUTS", 0)
    judge = discriminator.Discriminator(1, 4, 2, [], 0, head_actions=[[0, 1], [0, 3]])
    judge.heads[1].bias.data[:] = torch.tensor([0.0, np.log(3)])  # D = 0.5 and 0.75
    rewards = judge.reward(np.zeros((4, 1), np.float32), np.ones(4, int), np.arange(4), 1)
    assert rewards == pytest.approx([0, -1, -1, 0.5])
