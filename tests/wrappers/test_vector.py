import runpy
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import vector as gym_wrappers
from stable_baselines3.common.vec_env import SubprocVecEnv

import loregym
from loregym.wrappers import Demonstrations, GAILReward, VecGAILReward, vector

ENV = "EventExtraction-v0"
NEXT_STEP, SAME_STEP, DISABLED = (
    AutoresetMode.NEXT_STEP,
    AutoresetMode.SAME_STEP,
    AutoresetMode.DISABLED,
)


class Countdown(gym.Env):
    """Shows and pays the steps left. It fails if it is asked about a finished episode."""

    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.Discrete(2, start=5)

    def __init__(self, length, truncates=False):
        self.length, self.truncates, self.left = length, truncates, 0

    def reset(self, *, seed=None, options=None):
        self.left = self.length
        return np.float32([self.left]), {}

    def step(self, action):
        self.left -= 1
        ends = (not self.left and not self.truncates, not self.left and self.truncates)
        return np.float32([self.left]), self.left + 1.0, *ends, {}

    def expert_action(self):
        assert self.left, "the episode is over"
        return 5 + self.left % 2

    def action_masks(self):
        assert self.left, "the episode is over"
        return np.ones(2, bool)


def countdowns(kind, mode):
    return kind([lambda: Countdown(2), lambda: Countdown(3, True)], autoreset_mode=mode)


def step_and_restart(envs, actions):
    """Step, and where autoreset is disabled restart the envs that ended."""
    step = envs.step(np.array(actions))
    ended = step[2] | step[3]
    if envs.metadata["autoreset_mode"] is DISABLED and ended.any():
        envs.reset(options={"reset_mask": ended})
    return step


def learned_states(envs, monkeypatch):
    """Return a list that fills with the batches of states that the adversary learns from."""
    batches = []
    monkeypatch.setattr(envs.adversary, "_learn", batches.append)
    return batches


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", [SyncVectorEnv, AsyncVectorEnv])
def test_only_real_steps_are_paid_and_teach(kind, mode, monkeypatch):
    envs = vector.GAILReward(countdowns(kind, mode), hidden=(4,))
    envs.discriminator.heads[0].weight.data.zero_()
    envs.discriminator.heads[0].bias.data[:] = torch.tensor([3, 0.25]).log()  # D = 0.75 and 0.2
    batches = learned_states(envs, monkeypatch)
    envs.reset()
    steps = [step_and_restart(envs, [5, 6]) for _ in range(12)]
    envs.close()

    episodes = ([2, 1], [3, 2, 1])
    reset_step = [0] if mode is NEXT_STEP else []
    left = np.stack([np.resize([*steps_left, *reset_step], 12) for steps_left in episodes], 1)
    for (_, rewards, _, _, info), expected in zip(steps, left, strict=True):
        assert rewards == pytest.approx(np.where(expected, [0.5, -0.6], 0))
        assert info["true_reward"].tolist() == expected.tolist()
        assert info["_true_reward"].tolist() == (expected > 0).tolist()
        assert ("final_info" in info) == (mode is SAME_STEP and 1 in expected)
        if "final_info" in info:
            assert info["final_info"]["true_reward"].tolist() == (expected == 1).tolist()
            assert info["final_info"]["_true_reward"].tolist() == (expected == 1).tolist()
    learned = type(batches[0]).joined(batches)
    real = left[left > 0]
    second_env = (left > 0).nonzero()[1]
    assert learned.observations[:, 0].tolist() == real.tolist()
    assert learned.expert_actions.tolist() == (real % 2).tolist()
    assert learned.agent_actions.tolist() == second_env.tolist()
    assert learned.terminated.tolist() == ((real == 1) & (second_env == 0)).tolist()
    assert learned.truncated.tolist() == ((real == 1) & (second_env == 1)).tolist()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("kind", ["sync", "async", "vector_entry_point"])
@pytest.mark.parametrize("live", [False, True])
def test_each_env_earns_what_it_would_under_the_single_wrapper(toy, kind, mode, live):
    """With a learning rate of 0 the weights stay, while a live expert caps the rewards."""
    autoreset = {"autoreset_mode": mode}
    options = autoreset if kind == "vector_entry_point" else {"vector_kwargs": autoreset}
    inner = gym.make_vec(ENV, 2, kind, corpus=toy, **options)
    envs = vector.GAILReward(gym.vector.VectorWrapper(inner), learning_rate=0, hidden=(8,))
    envs.training = live
    for head in envs.discriminator.heads:
        head.bias.data += 1  # so that a cap at 0 shows
    shared = {"discriminator": envs.discriminator, "training": live, "learning_rate": 0}
    singles = [GAILReward(gym.make(ENV, corpus=toy), **shared) for _ in range(2)]
    envs.reset(seed=3)
    for env, single in enumerate(singles):
        single.reset(seed=3 + env)

    rng = np.random.default_rng(0)
    waiting = [False, False]
    ceilings = set()
    for _ in range(60):
        legal = [rng.choice(one.unwrapped.action_masks().nonzero()[0]) for one in singles]
        actions = np.where(rng.random(2) < 0.8, legal, rng.integers(inner.single_action_space.n))
        _, rewards, _, _, info = step_and_restart(envs, actions)
        for env, single in enumerate(singles):
            if waiting[env]:
                waiting[env] = False
                assert rewards[env] == 0
                continue
            _, reward, over, _, single_info = single.step(actions[env])
            assert rewards[env] == pytest.approx(reward, abs=1e-5)
            assert info["true_reward"][env] == single_info["true_reward"]
            assert tuple(info["gail_state"][env]) == single_info["gail_state"]
            ceilings.add(single_info["gail_state"][1])
            if over:
                single.reset()
                waiting[env] = mode is NEXT_STEP
    envs.close()
    assert ceilings == ({-1, 0, 1} if live else {-1, 1})


@pytest.mark.parametrize("mode", [NEXT_STEP, DISABLED])
def test_a_partial_reset_leaves_the_other_finished_envs_alone(mode):
    envs = vector.GAILReward(SyncVectorEnv([lambda: Countdown(1)] * 2, autoreset_mode=mode))
    envs.reset()
    envs.step(np.array([5, 5]))
    options = {"reset_mask": np.array([True, False])}
    envs.reset(options=options)
    if mode is DISABLED:
        envs.reset(options={"reset_mask": ~options["reset_mask"]})
    info = envs.step(np.array([5, 5]))[4]
    assert info["_true_reward"].tolist() == [True, mode is DISABLED]
    envs.reset()
    assert envs.step(np.array([5, 5]))[4]["_true_reward"].all()


def test_a_later_vector_env_of_the_same_class_does_not_change_the_mode():
    inner = countdowns(SyncVectorEnv, SAME_STEP)
    countdowns(SyncVectorEnv, NEXT_STEP)
    envs = vector.GAILReward(inner)
    envs.reset()
    assert all(envs.step(np.array([5, 5]))[4]["_true_reward"].all() for _ in range(4))


def test_gymnasiums_batched_cartpole_learns_from_demonstrations_between_other_wrappers():
    recorded = Demonstrations.record(gym.make("CartPole-v1"), 3, lambda _: 1)
    statistics = gym_wrappers.RecordEpisodeStatistics(gym.make_vec("CartPole-v1", 8))
    gail = vector.GAILReward(statistics, recorded, hidden=(8,), batch_size=32, learning_rate=0.02)
    envs = gym_wrappers.ClipReward(gail, -1, 1)
    envs.reset(seed=0), envs.action_space.seed(0)
    ended = np.zeros(8, bool)
    for _ in range(200):
        _, rewards, terminated, truncated, info = envs.step(envs.action_space.sample())
        assert info["true_reward"].tolist() == info["_true_reward"].tolist() == (~ended).tolist()
        assert (rewards == 0).tolist() == ended.tolist()
        ended = terminated | truncated
    assert list(statistics.return_queue) == list(statistics.length_queue)
    envs.reset(seed=0)
    rewards = envs.step(np.arange(8) % 2)[1]
    assert rewards[::2].max() < rewards[1::2].min()


@pytest.mark.parametrize("env_id", ["FrozenLake-v1", "Blackjack-v1"])
def test_observations_that_are_no_box_are_read_as_the_single_wrapper_reads_them(env_id):
    single = GAILReward(gym.make(env_id), Demonstrations.record(gym.make(env_id), 1, lambda _: 1))
    single.training = False
    envs = vector.GAILReward(gym.make_vec(env_id, 3), None, single.discriminator, training=False)
    envs.reset(seed=0)
    expected = [single.reset(seed=seed) and single.step(1)[1] for seed in range(3)]
    assert envs.step(np.ones(3, int))[1] == pytest.approx(expected, abs=1e-6)


def test_misuse_is_explained():
    listed = gym_wrappers.DictInfoToList(countdowns(SyncVectorEnv, NEXT_STEP))
    for attempt, named in (
        (lambda: vector.GAILReward(Countdown(1)), "wrappers.GAILReward"),
        (lambda: vector.GAILReward(loregym.make_vec_env("CartPole-v1")), "VecGAILReward"),
        (lambda: GAILReward(gym.make_vec("CartPole-v1", 2)), "vector.GAILReward"),
        (lambda: vector.GAILReward(gym.make_vec("CartPole-v1", 2)), "needs demonstrations"),
        (lambda: vector.GAILReward(gym.make_vec("Pendulum-v1", 2)), "Discrete"),
        (lambda: vector.GAILReward(listed), "outside"),
        (lambda: vector.GAILReward(listed.env).step([5, 5]), "reset"),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            attempt()


@pytest.mark.slow
def test_the_example_ppo_learns(toy):
    example = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "vector_ppo.py"))
    settings = example["Settings"](env_arguments={"corpus": toy}, steps=40_000, hidden=64)
    scores = loregym.evaluate(example["train"](settings).act, ENV, split="dev", corpus=toy)
    assert scores["TC"]["f1"] >= 90
    assert scores["AC"]["f1"] >= 90


@pytest.mark.parametrize("kind", ["sync", "async", "vector_entry_point"])
def test_demonstrations_of_the_same_task_fit_and_held_out_ones_do_not(toy, kind):
    envs = gym.vector.VectorWrapper(gym.make_vec(ENV, 2, kind, corpus=toy))
    fitting = Demonstrations.record(gym.make(ENV, corpus=toy), 2)
    taught = vector.GAILReward(envs, fitting)  # Once it is collected, it closes the envs.
    assert taught.reset()
    held_out = Demonstrations.record(gym.make(ENV, corpus=toy, split="test"), 2)
    with pytest.raises(loregym.LoregymError, match="windows of the test split"):
        vector.GAILReward(envs, held_out)
    envs.close()


def test_held_out_demonstrations_are_refused_in_sb3s_processes_too(toy):
    with closing(SubprocVecEnv([lambda: gym.make(ENV, corpus=toy)], "fork")) as venv:
        assert VecGAILReward(venv, Demonstrations.record(gym.make(ENV, corpus=toy), 2))
        held_out = Demonstrations.record(gym.make(ENV, corpus=toy, split="test"), 2)
        with pytest.raises(loregym.LoregymError, match="on the test split"):
            VecGAILReward(venv, held_out)
