import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode

import loregym
from loregym.wrappers import GAILReward, VecGAILReward

ENV = "EventExtraction-v0"


@pytest.fixture(params=loregym.ENVS)
def env_id(request):
    if request.param.startswith("MiniHack"):
        pytest.importorskip("minihack")
    return request.param


def test_an_env_that_was_never_reset_says_so(env_id):
    with gym.make(env_id, render_mode="ansi") as made:
        for env in (made.unwrapped, made, GAILReward(made)):
            calls = [env.render, lambda env=env: env.step(0), env.get_wrapper_attr("expert_action")]
            if env_id != "CorpseBandit-v0":  # Its actions are always legal.
                calls.append(env.get_wrapper_attr("action_masks"))
            for call in calls:
                with pytest.raises(ResetNeeded, match="reset"):
                    call()


@pytest.mark.parametrize("batched", [ENV, "CorpseBandit-v0"])
def test_a_vector_env_that_was_never_reset_says_so(batched):
    envs = gym.make_vec(batched, 2, render_mode="ansi")
    venv = loregym.make_vec_env(batched, 2)
    actions = np.zeros(2, int)
    for call in (
        envs.render,
        lambda: envs.step(actions),
        lambda: envs.call("expert_action"),
        lambda: venv.step(actions),
        lambda: venv.env_method("expert_action"),
        lambda: VecGAILReward(venv).step(actions),
    ):
        with pytest.raises(ResetNeeded, match="reset"):
            call()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.slow
def test_a_reset_mask_acts_as_in_gymnasiums_own_vector_env(toy, mode):
    batched = gym.make_vec(ENV, 3, autoreset_mode=mode, corpus=toy, text=True)
    singles = gym.make_vec(ENV, 3, "sync", {"autoreset_mode": mode}, corpus=toy, text=True)
    pair = (batched, singles)
    for envs in pair:
        envs.reset(seed=0)
    rng = np.random.default_rng(0)
    for step in range(120):
        actions = np.array(singles.call("expert_action"))
        ours, theirs = (envs.step(actions) for envs in pair)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        mask = rng.random(3) < 0.05
        if mode is AutoresetMode.DISABLED or step % 2:
            mask |= ours[2]
        if mask.any():
            seed = None if step % 3 else step
            ours, theirs = (envs.reset(seed=seed, options={"reset_mask": mask}) for envs in pair)
            assert np.array_equal(ours[0], theirs[0])
            for key in ("action_mask", "_action_mask", "text", "_text"):
                assert np.array_equal(ours[1][key], theirs[1][key])


def test_misuse_of_a_reset_mask_is_explained(toy):
    envs = gym.make_vec(ENV, 2, autoreset_mode=AutoresetMode.DISABLED, corpus=toy)
    with pytest.raises(ResetNeeded, match="first reset"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    for mask in (np.array([1, 0]), np.array([True])):
        with pytest.raises(loregym.LoregymError, match="a bool for each of 2 envs"):
            envs.reset(options={"reset_mask": mask})
    while not envs.step(np.zeros(2, int))[2].any():
        pass
    with pytest.raises(ResetNeeded, match="is over"):
        envs.step(np.zeros(2, int))
