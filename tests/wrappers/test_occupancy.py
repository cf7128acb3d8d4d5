from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch

import loregym
from loregym.errors import LoregymError
from loregym.runs.folder import RunFolder
from loregym.wrappers import Demonstrations, GAILReward, VecGAILReward, occupancy


def balance(observation):
    return int(observation @ [0.05, 0.2, 3, 1] > 0)


def cartpole(policy, episodes=1):
    return Demonstrations.record(gym.make("CartPole-v1"), episodes, policy)


@pytest.mark.parametrize(
    ("expert_rate", "expected"), [(0.0, -3.0), (0.1, 1.0), (0.3, 3.0), (None, 1.0)]
)
def test_the_absorbing_state_is_as_good_as_the_expert_s_endings_say(expert_rate, expected):
    logit = occupancy.absorbing_logit(torch.tensor(1.0), expert_rate, agent_rate=0.1)
    assert logit.item() == pytest.approx(expected)


def test_the_rate_of_endings_counts_the_steps_that_subsampling_dropped():
    ends = {"episode_lengths": [60, 40], "terminated": [True, False]}
    whole = Demonstrations(np.zeros((100, 1)), np.zeros(100, int), **ends)
    assert occupancy.termination_rate(whole) == 0.01
    assert occupancy.termination_rate(whole.subsampled(10)) == 0.01


def test_the_penalty_is_the_squared_slope_for_a_standard_deviation():
    observations = torch.tensor([[-1.0, -10.0], [1.0, 10.0]], requires_grad=True)
    logits = observations @ torch.tensor([3.0, 0.4])
    assert occupancy.gradient_penalty(logits, observations).item() == pytest.approx(3**2 + 4**2)


def late_rewards(recorded, **settings):
    """The rewards of random play on CartPole, whose episodes last about 22 steps."""
    venv = loregym.make_vec_env("CartPole-v1", 16, seed=0)
    venv = VecGAILReward(venv, recorded, **{"hidden": (16,), "batch_size": 64} | settings)
    venv.reset()
    actions = np.random.default_rng(0).integers(2, size=(120, 16))
    return np.array([venv.step(step)[1] for step in actions])[-40:]


def test_the_demonstrations_decide_whether_living_on_pays():
    survivor = cartpole(balance)
    faller = cartpole(lambda _: 1, episodes=5)  # about 9 steps each
    assert late_rewards(survivor).mean() == pytest.approx(0.5, abs=0.1)
    assert late_rewards(faller).mean() == pytest.approx(-0.22, abs=0.1)
    assert late_rewards(replace(survivor, terminated=None)).mean() == pytest.approx(0, abs=0.1)


def test_a_wide_discriminator_takes_the_penalty_in_either_precision():
    recorded = cartpole(balance)
    for precision in ("fp32", "bf16"):
        settings = {"hidden": (256, 256), "batch_size": 256, "train_every": 1024}
        assert late_rewards(recorded, precision=precision, **settings).mean() > 0.3


def test_a_frozen_or_reloaded_discriminator_pays_as_it_did():
    recorded = cartpole(balance)
    trained = GAILReward(gym.make("CartPole-v1"), recorded, train_every=2)
    trained.reset(seed=0)
    for action in (0, 1, 0, 1):
        trained.step(action)
    trained.training = False
    shared = GAILReward(gym.make("CartPole-v1"), None, trained.discriminator, training=False)
    reloaded = GAILReward(gym.make("CartPole-v1"), recorded, seed=1)
    weights = trained.discriminator.state_dict()
    reloaded.discriminator.load_state_dict(weights)
    rewards = {env.reset(seed=3) and env.step(1)[1] for env in (trained, shared, reloaded)}
    assert len(rewards) == 1

    del weights["absorbing_logit"]  # as in a run of format 1
    assert not reloaded.discriminator.load_state_dict(weights).missing_keys


@pytest.mark.slow
def test_gail_from_one_episode_of_the_weapon_level_learns_what_a_clone_cannot(tmp_path):
    """A clone of this episode kills 4 or 5, and the expert 10.2."""
    pytest.importorskip("minihack")
    env_id = "MiniHack-WeaponQuery-v0"
    Demonstrations.record(gym.make(env_id), 1, seed=2).save(tmp_path / "one.safetensors")
    settings = {"demonstrations": tmp_path / "one.safetensors", "checkpoints": 1}
    curve = loregym.train(env_id, tmp_path / "run", reward="gail", settings=settings)
    assert curve[-1].dev["return"] >= 9


@pytest.mark.slow
def test_a_run_from_demonstrations_resumes_as_if_undisturbed(tmp_path):
    def interrupt(done, total, point):
        if done > 1500:
            raise KeyboardInterrupt

    def train(name, **arguments):
        settings = {"steps": 2048, "checkpoints": 2, "dev_episodes": 1, "cloning_updates": 5}
        settings["demonstrations"] = tmp_path / "one.safetensors"
        loregym.train("CartPole-v1", tmp_path / name, reward="gail", settings=settings, **arguments)
        return RunFolder(tmp_path / name).checkpoint()[0]

    cartpole(balance).save(tmp_path / "one.safetensors")
    whole = train("whole")
    with pytest.raises(KeyboardInterrupt):
        train("stopped", progress=interrupt)
    cartpole(balance, episodes=2).save(tmp_path / "one.safetensors")
    with pytest.raises(LoregymError, match="demonstrations have changed"):
        train("stopped", resume=True)
    cartpole(balance).save(tmp_path / "one.safetensors")
    resumed = train("stopped", resume=True)
    assert all(torch.equal(tensor, resumed[name]) for name, tensor in whole.items())


def test_a_cloning_term_needs_demonstrations(tmp_path):
    with pytest.raises(LoregymError, match="need --set demonstrations"):
        loregym.train("CartPole-v1", tmp_path / "run", settings={"cloning_weight": 1})
