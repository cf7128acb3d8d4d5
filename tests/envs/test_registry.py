"""What every id promises. A new id is checked by being registered."""

import importlib.util
import multiprocessing
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common import env_checker, env_util
from stable_baselines3.common.vec_env import SubprocVecEnv

import loregym
from loregym.wrappers import VecGAILReward

NO_ENGINE = pytest.mark.skipif(
    not importlib.util.find_spec("minihack"), reason="needs the nethack extra"
)
pytestmark = pytest.mark.parametrize(
    "env_id",
    [pytest.param(name, marks=[NO_ENGINE] if "MiniHack" in name else []) for name in loregym.ENVS],
)


def test_passes_both_checkers(env_id):
    with gym.make(env_id, render_mode="rgb_array") as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        env_checker.check_env(env, skip_render_check=False)
        check_env(env.unwrapped)
        check_env(env)
        assert isinstance(env.action_space, gym.spaces.Discrete)
        assert len(env.observation_space.shape) == 1


@pytest.mark.parametrize(
    ("algorithm", "arguments"),
    [
        (PPO, {"n_steps": 64, "n_epochs": 1}),
        (MaskablePPO, {"n_steps": 64, "n_epochs": 1}),
        (DQN, {"buffer_size": 200, "learning_starts": 32}),
    ],
)
@pytest.mark.slow
def test_trains_under_unmodified_sb3(env_id, algorithm, arguments):
    for env in (env_id, loregym.make_vec_env(env_id, n_envs=2)):
        model = algorithm("MlpPolicy", env, seed=0, **arguments)
        before = torch.nn.utils.parameters_to_vector(model.policy.parameters())
        after = torch.nn.utils.parameters_to_vector(model.learn(64).policy.parameters())
        model.env.close()
        assert after.isfinite().all()
        assert not torch.equal(before, after)


@pytest.mark.parametrize("mode", [None, "sync"])
def test_episode_statistics_are_the_sum_of_the_rewards(env_id, mode):
    envs = gym.wrappers.vector.RecordEpisodeStatistics(gym.make_vec(env_id, 2, mode))
    envs.reset(seed=0)
    totals, episodes = np.zeros(2), 0
    for _ in range(120):
        _, rewards, terminated, truncated, info = envs.step(
            np.array(envs.unwrapped.call("expert_action"))
        )
        totals += rewards
        for env in np.flatnonzero(terminated | truncated):
            assert info["episode"]["r"][env] == totals[env]
            totals[env], episodes = 0, episodes + 1
    envs.close()
    assert episodes >= 2


def test_masks_text_and_the_expert_agree_in_every_state(env_id):
    rng = np.random.default_rng(0)
    with gym.make(env_id, text=True) as env:
        observation, info = env.reset(seed=0, options={})
        for _ in range(150):
            assert observation in env.observation_space
            assert np.array_equal(info["action_mask"], env.get_wrapper_attr("action_masks")())
            assert info["action_mask"][env.get_wrapper_attr("expert_action")()]
            assert info["text"]
            assert len(info["action_names"]) == env.action_space.n
            observation, _, terminated, truncated, info = env.step(rng.integers(env.action_space.n))
            if terminated or truncated:
                observation, info = env.reset()


@pytest.mark.slow
def test_trains_in_subprocesses(env_id):
    """A new worker has not imported loregym, so the id names it."""

    def make():
        assert "loregym" not in sys.modules
        return gym.make(f"loregym:{env_id}")

    # The workers then do not each import torch.
    multiprocessing.set_forkserver_preload(["stable_baselines3"])
    venv = SubprocVecEnv([make] * 2, start_method="forkserver")
    model = MaskablePPO("MlpPolicy", VecGAILReward(venv), n_steps=64, n_epochs=1, seed=0)
    before = torch.nn.utils.parameters_to_vector(model.policy.parameters())
    after = torch.nn.utils.parameters_to_vector(model.learn(128).policy.parameters())
    venv.close()
    assert after.isfinite().all()
    assert not torch.equal(before, after)


def test_sb3_makes_and_renders_it_by_id(env_id):
    venv = env_util.make_vec_env(env_id, n_envs=1)
    venv.reset()
    frame = venv.get_images()[0]
    venv.close()
    assert frame.dtype == np.uint8
    assert frame.shape[2] == 3
    assert frame.std() > 0


@pytest.mark.parametrize("action", [-1, 9999, 1.5, "tag"])
def test_a_wrong_action_is_named(env_id, action):
    with gym.make(env_id, disable_env_checker=True) as env:
        env.reset(seed=0)
        with pytest.raises(loregym.LoregymError, match=f"action {action!r}"):
            env.step(action)
