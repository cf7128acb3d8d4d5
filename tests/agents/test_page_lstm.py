import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from loregym import LoregymError
from loregym.agents.page_lstm import PageLSTM


@pytest.fixture
def extractor():
    torch.manual_seed(0)
    return PageLSTM(gym.spaces.Box(0, 8191, (5 + 2 * 12,), np.float32))


@pytest.fixture
def batch():
    """200 rounds over 100 pages of 1 to 12 words."""
    rng = np.random.default_rng(0)
    pages = rng.integers(1, 8192, (100, 12)) * (np.arange(12) < rng.integers(1, 13, (100, 1)))
    words = pages[rng.integers(100, size=400)].reshape(200, -1)
    return torch.tensor(
        np.hstack([np.eye(5)[rng.integers(5, size=200)], words]), dtype=torch.float32
    )


def page_by_page(extractor, batch):
    def read(page):
        return extractor.lstm(extractor.embedding(page[page > 0].long()))[0].max(dim=0).values

    return torch.stack([torch.cat([row[:5], read(row[5:17]), read(row[17:])]) for row in batch])


def test_values_and_gradients_are_those_of_reading_every_page(extractor, batch):
    fast = extractor(batch)
    slow = page_by_page(extractor, batch)
    torch.testing.assert_close(fast, slow)
    gradients = [
        torch.autograd.grad(output.square().mean(), [*extractor.parameters()])
        for output in (fast, slow)
    ]
    torch.testing.assert_close(*gradients)


@torch.no_grad()
def test_a_page_is_read_once_until_the_weights_change(extractor, batch):
    read = []
    extractor.lstm.register_forward_pre_hook(lambda _, inputs: read.append(len(inputs[0])))
    extractor(batch)
    extractor(batch[:50])
    assert sum(read) == len(batch[:, 5:].reshape(400, -1).unique(dim=0))
    extractor.lstm.bias_ih_l0.data += 1
    torch.testing.assert_close(extractor(batch), page_by_page(extractor, batch))


@pytest.mark.slow
def test_ppo_learns_the_training_monsters_through_it(shared):
    arguments = {"representation": "tokens", "max_tokens": 16}
    envs = make_vec_env("CorpseBandit-v0", 8, seed=0, env_kwargs=arguments)
    policy = {"features_extractor_class": PageLSTM, "net_arch": [32, 32]}
    model = PPO(
        "MlpPolicy",
        envs,
        0.01,
        n_steps=64,
        batch_size=512,
        n_epochs=4,
        policy_kwargs=policy,
        seed=0,
    )
    assert evaluate_policy(model.learn(15_000), envs, 800)[0] > 0.8


def test_another_representation_is_refused():
    with pytest.raises(LoregymError, match="representation='tokens'"):
        PageLSTM(gym.make("CorpseBandit-v0").observation_space)
