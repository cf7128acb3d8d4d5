import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv

import loregym
from loregym.wrappers.sb3_adapter import SB3Adapter


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("EventExtraction-v0", {}), ("CartPole-v1", {"max_episode_steps": 12})],
)
def test_it_steps_as_sb3s_own_vec_env(env_id, arguments):
    ours = loregym.make_vec_env(env_id, n_envs=3, seed=4, **arguments)
    theirs = DummyVecEnv([lambda: gym.make(env_id, **arguments)] * 3)
    theirs.seed(4)
    assert np.array_equal(ours.reset(), theirs.reset())
    endings, rng = set(), np.random.default_rng(0)
    for _ in range(300):
        actions = rng.integers(ours.action_space.n, size=3)
        *own, own_infos = ours.step(actions)
        *expected, infos = theirs.step(actions)
        assert all(map(np.array_equal, own, expected))
        for env in np.flatnonzero(own[2]):
            assert np.array_equal(
                own_infos[env]["terminal_observation"], infos[env]["terminal_observation"]
            )
            assert own_infos[env].get("events") == infos[env].get("events")
            assert own_infos[env]["TimeLimit.truncated"] == infos[env]["TimeLimit.truncated"]
            endings.add(infos[env]["TimeLimit.truncated"])
    assert endings == ({True, False} if arguments else {False})


def test_it_answers_for_some_envs_and_says_what_it_lacks():
    venv = loregym.make_vec_env("EventExtraction-v0", n_envs=4, seed=0)
    venv.reset()
    assert venv.env_method("expert_action", indices=[2]) == venv.env_method("expert_action")[2:3]
    assert venv.has_attr("action_masks")
    assert not venv.has_attr("query_actions")


def test_next_step_autoreset_is_refused():
    with pytest.raises(loregym.LoregymError, match="dummy step"):
        SB3Adapter(gym.make_vec("EventExtraction-v0", 2))
