"""`DevCallback` logs the scores that `evaluate` gives on dev, and keeps the best model."""

import csv

import gymnasium as gym
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import loregym
from loregym.wrappers import VecGAILReward

BANDIT = "CorpseBandit-v0"


@pytest.mark.slow
def test_the_best_model_outlasts_a_collapse(tmp_path):
    env = loregym.make_vec_env(BANDIT, 16, representation="truth")
    model = PPO("MlpPolicy", env, seed=0, n_steps=32, batch_size=512, learning_rate=1e-2)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    callback = loregym.DevCallback(tmp_path / "best", every=2048, episodes=100)
    model.learn(4096, callback)
    with torch.no_grad():
        model.policy.action_net.weight.neg_()
    model.learn(0, callback, reset_num_timesteps=False)

    rows = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    scored = [row for row in rows if row["dev/return"]]
    returns = [float(row["dev/return"]) for row in scored]
    assert [int(row["time/total_timesteps"]) for row in scored[:3]] == [0, 2048, 4096]
    assert returns[-1] < 0.2
    best = PPO.load(tmp_path / "best" / "best_model")
    scores = loregym.evaluate(best, BANDIT, episodes=100, representation="truth")
    assert scores["return"] == callback.best_score == max(returns) > 0.8
    with pytest.raises(loregym.LoregymError, match=r"best_model\.zip exists"):
        loregym.DevCallback(tmp_path / "best")


@pytest.mark.slow
def test_it_scores_a_masked_model_under_gail_and_vec_normalize(toy, tmp_path):
    env_id = "EventDetection-v0"
    env = VecNormalize(VecGAILReward(loregym.make_vec_env(env_id, 32, corpus=toy)))
    model = MaskablePPO("MlpPolicy", env, seed=0, **loregym.sb3_settings(env, "ppo"))
    callback = loregym.DevCallback(tmp_path)
    model.learn(8192, callback)

    fresh = loregym.make_vec_env(env_id, corpus=toy)
    normalizer = VecNormalize.load(tmp_path / "best_vec_normalize.pkl", fresh)
    best = MaskablePPO.load(tmp_path / "best_model", normalizer)
    f1 = loregym.evaluate(best, env_id, corpus=toy, split="dev")["TC"]["f1"]
    assert callback.history[8192] == {"TC": f1}
    assert f1 > 50


def test_it_plays_dev_whatever_split_the_training_env_plays(toy, monkeypatch):
    splits = []
    monkeypatch.setattr(
        "loregym.evaluation.callback.dev_score",
        lambda model, env_id, arguments, episodes: (splits.append(arguments["split"]) or {}, 0),
    )
    env = gym.make("EventExtraction-v0", corpus=toy, split="test")
    DQN("MlpPolicy", env, buffer_size=10).learn(4, loregym.DevCallback())
    assert splits == ["dev", "dev"]
    with pytest.raises(loregym.LoregymError, match="dev alone"):
        loregym.DevCallback(split="test")


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.wrappers.NormalizeObservation(gym.make(BANDIT)),
        lambda: VecFrameStack(loregym.make_vec_env(BANDIT), 2),
        lambda: type(gym.make(BANDIT).unwrapped)(),
    ],
)
def test_an_env_that_dev_would_not_match_is_refused_before_training(make):
    model = PPO("MlpPolicy", make())
    with pytest.raises(loregym.LoregymError, match="under an id of its own"):
        model.learn(1, loregym.DevCallback())
    assert model.num_timesteps == 0
