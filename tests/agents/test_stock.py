"""`sb3_settings`: SB3's own classes learn with it, however the env is wrapped and batched."""

import csv
import importlib.util
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env as sb3_make_vec_env
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecNormalize

import loregym
from loregym.agents.buffers import BalancedReplayBuffer
from loregym.agents.dqn import MaskedDQN
from loregym.agents.surprise import SurpriseRolloutBuffer
from loregym.agents.token_focus import TokenFocus
from loregym.wrappers import Demonstrations, GAILReward, VecGAILReward

ENV = "EventExtraction-v0"
CLASSES = {PPO: "ppo", MaskablePPO: "ppo", DQN: "dqn", MaskedDQN: "dqn"}


def build(algorithm, env):
    return algorithm("MlpPolicy", env, seed=0, **loregym.sb3_settings(env, CLASSES[algorithm]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "n_envs", "gail", "steps"),
    [
        (DQN, 1, False, 8192),
        (MaskablePPO, 32, True, 10_240),
        (DQN, 32, True, 8192),
        (MaskedDQN, 32, False, 6144),
    ],
)
def test_a_stock_class_learns_extraction_and_its_log_shows_it(
    algorithm, n_envs, gail, steps, toy, tmp_path
):
    if n_envs == 1:
        env = gym.make(ENV, corpus=toy)
    else:
        env = loregym.make_vec_env(ENV, n_envs, corpus=toy)
    model = build(algorithm, VecGAILReward(env) if gail else env)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(steps)
    assert loregym.evaluate(model, ENV, corpus=toy)["TC"]["f1"] >= 80
    rows = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    success = [float(row["rollout/success_rate"]) for row in rows]
    assert success[0] < 0.2 < success[-1]


@pytest.mark.slow
def test_stock_dqn_learns_the_bandit():
    model = build(DQN, loregym.make_vec_env("CorpseBandit-v0", 16)).learn(16_000)
    assert loregym.evaluate(model, "CorpseBandit-v0", episodes=300)["return"] >= 0.75


@pytest.mark.parametrize("env_id", [*loregym.ENVS, "CartPole-v1", "FrozenLake-v1"])
def test_every_class_takes_the_settings_without_a_warning(env_id):
    if "MiniHack" in env_id and not importlib.util.find_spec("minihack"):
        pytest.skip("needs the nethack extra")
    env = loregym.make_vec_env(env_id, 3)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        for algorithm in CLASSES:
            build(algorithm, env)
    env.close()


def test_the_settings_see_through_wrappers_and_batches(toy):
    single = GAILReward(gym.wrappers.RecordEpisodeStatistics(gym.make(ENV, corpus=toy)))
    batch = VecGAILReward(sb3_make_vec_env(ENV, 2, env_kwargs={"corpus": toy}))
    for env, gail in [(single, single), (VecNormalize(batch), batch)]:
        settings = loregym.sb3_settings(env, "dqn")
        assert settings["gamma"] == 0
        assert settings["replay_buffer_kwargs"]["discriminator"] is gail.discriminator


@pytest.mark.parametrize(
    ("n_envs", "train_freq", "updates"), [(1, 128, 1), (8, 16, 1), (512, 1, 4)]
)
def test_a_step_is_trained_on_as_often_in_a_batch_of_any_size(n_envs, train_freq, updates, toy):
    env = loregym.make_vec_env(ENV, n_envs, corpus=toy)
    ppo = loregym.sb3_settings(env, "ppo")
    assert ppo["n_steps"] * n_envs == ppo["batch_size"] == max(256, n_envs)
    dqn = loregym.sb3_settings(env, "dqn")
    assert (dqn["train_freq"], dqn["gradient_steps"]) == (train_freq, updates)


@pytest.mark.parametrize("reward", ["sparse", lambda predicted, gold: 0.0])
def test_a_reward_at_the_episodes_end_gets_a_high_discount(reward, toy):
    sparse = loregym.make_vec_env(ENV, 2, corpus=toy, reward=reward)
    assert loregym.sb3_settings(sparse, "ppo")["gamma"] == 0.99


def test_a_reward_from_demonstrations_has_its_own_settings():
    env = gym.make("CartPole-v1")
    recorded = Demonstrations.record(env, 1, lambda observation: 0)
    logit = GAILReward(env, recorded)
    frozen = GAILReward(env, discriminator=logit.discriminator, training=False)
    paper = GAILReward(env, recorded, objective="paper")
    assert [build(PPO, gail).gamma for gail in (logit, frozen, paper)] == [0.97, 0.97, 0.99]


def test_a_foreign_env_keeps_sb3s_rollout_and_discount():
    model = build(PPO, gym.make("Pendulum-v1"))
    assert (model.n_steps, model.batch_size, model.gamma) == (2048, 64, 0.99)


@pytest.mark.parametrize(
    ("env", "algorithm", "message"),
    [
        (gym.make("CartPole-v1"), "sac", "'ppo' and 'dqn', not 'sac'"),
        ("CartPole-v1", "ppo", "not a str"),
        (gym.make_vec("CartPole-v1", 2), "ppo", "loregym.make_vec_env"),
    ],
)
def test_wrong_arguments_are_explained(env, algorithm, message):
    with pytest.raises(loregym.LoregymError, match=message):
        loregym.sb3_settings(env, algorithm)


def test_a_balanced_buffer_replays_outcomes_by_the_root_of_their_counts():
    buffer = BalancedReplayBuffer(98, gym.spaces.Box(-1, 1), gym.spaces.Discrete(2), "cpu")
    state = np.zeros((1, 1))
    overwritten = [(1, 1)] * 50
    for action, reward in overwritten + [(0, 1)] * 81 + [(1, -1)] * 16 + [(1, 1)]:
        buffer.add(state, state, np.array([action]), np.array([reward]), np.zeros(1), [{}])
    torch.manual_seed(0)
    batch = buffer.sample(14_000)
    found = (batch.actions == 1) & (batch.rewards == 1)
    assert (batch.actions == 0).sum().item() == pytest.approx(9000, rel=0.05)
    assert found.sum().item() == pytest.approx(1000, rel=0.1)


def test_token_focus_finds_the_parts_of_an_observation(toy):
    space = gym.make(ENV, corpus=toy).observation_space
    (scaled,) = TokenFocus(space, 0.25, 3)(torch.ones(1, *space.shape)).tolist()
    assert scaled == [1] * 128 + [0.25] * 384 + [3] * (space.shape[0] - 512)
    (scaled,) = TokenFocus(space, 0.25, 3, token_scale=2)(torch.ones(1, *space.shape)).tolist()
    assert scaled[:129] == [2] * 128 + [0.25]


def test_confident_mistakes_and_unlikely_finds_weigh_more():
    buffer = SurpriseRolloutBuffer(1, gym.spaces.Box(-1, 1), gym.spaces.Discrete(2), n_envs=4)
    rewards = np.array([-1.0, -1.0, 1.0, 1.0])
    chances = torch.tensor([0.97, 0.02, 1.0, 1 / 3])
    buffer.add(np.zeros((4, 1)), np.zeros(4), rewards, np.zeros(4), torch.zeros(4), chances.log())
    buffer.compute_returns_and_advantage(torch.zeros(4), np.ones(4))
    assert buffer.advantages[0] == pytest.approx([-20, -1, 1, 3], rel=1e-4)
    assert buffer.returns[0].tolist() == rewards.tolist()
