"""Demonstrations keep whole episodes, and a part of them can be taken."""

import gymnasium as gym
import numpy as np
import pytest
from safetensors.numpy import save_file

from loregym import LoregymError
from loregym.wrappers import Demonstrations

RIGHT, DOWN = 2, 1


def lake(actions, episodes):
    """On the 4x4 lake, DOWN three times falls into the hole at 12, and 7 steps is the limit."""
    script = iter(actions)
    env = gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=7)
    return Demonstrations.record(env, episodes, lambda _: next(script), seed=5)


@pytest.fixture
def three():
    to_the_goal = [RIGHT, RIGHT, DOWN, DOWN, DOWN, RIGHT]
    return lake([DOWN] * 3 + [RIGHT] * 7 + to_the_goal, 3)


def test_a_file_keeps_rewards_and_how_each_episode_ended(three, tmp_path):
    three.save(tmp_path / "lake")
    loaded = Demonstrations.load(tmp_path / "lake")
    squares = [0, 4, 8] + [0, 1, 2, 3, 3, 3, 3] + [0, 1, 2, 6, 10, 14]  # noqa: RUF005
    assert loaded.observations.argmax(1).tolist() == squares
    assert loaded.episode_lengths.tolist() == [3, 7, 6]
    assert loaded.rewards.tolist() == [0] * 15 + [1]
    assert loaded.terminated.tolist() == [True, False, True]
    assert loaded.truncated.tolist() == [False, True, False]
    assert loaded.final_observations.argmax(1).tolist() == [12, 3, 15]
    assert (loaded.origin.env, loaded.origin.starts[0].seed) == ("FrozenLake-v1", 5)


def test_the_first_episodes_are_those_of_a_shorter_recording():
    env = gym.make("EventExtraction-v0")
    first = Demonstrations.record(env, 5).first(2)
    np.testing.assert_equal(vars(first), vars(Demonstrations.record(env, 2)))
    assert len(first.origin.starts) == 2


def test_subsampling_keeps_every_kth_step_from_a_random_start(tmp_path):
    steps = np.arange(22)
    whole = Demonstrations(steps[:, None], steps, episode_lengths=[10, 2, 10])
    starts = set()
    for seed in range(30):
        kept = whole.subsampled(5, seed)
        a, b, short, c, d = kept.actions.tolist()
        assert (b - a, d - c) == (5, 5)
        assert short in (10, 11)
        assert kept.observations.ravel().tolist() == kept.actions.tolist()
        starts.add(a)
    assert starts == {0, 1, 2, 3, 4}
    kept.first(2).save(tmp_path / "kept")
    loaded = Demonstrations.load(tmp_path / "kept")
    assert (loaded.stride, loaded.episode_lengths.tolist()) == (5, [2, 1])


def test_states_and_actions_alone_are_enough(tmp_path):
    Demonstrations([[0.5], [1.5]], np.array([[1], [0]])).save(tmp_path / "bare")
    loaded = Demonstrations.load(tmp_path / "bare")
    assert loaded.actions.tolist() == [1, 0]
    with pytest.raises(LoregymError, match="where their episodes end"):
        loaded.first(1)


@pytest.mark.parametrize(
    ("arrays", "metadata", "cause"),
    [
        ({}, {"format": "loregym demonstrations 3"}, "its format is 'loregym demonstrations 3'"),
        ({"actions": None}, {}, "no `actions`"),
        ({"stride": [1]}, {}, "unknown array `stride`"),
        ({"rewards": [0.0]}, {}, r"`rewards` has the shape \(1,\)"),
        ({"observations": [0.0, 0.0]}, {}, r"`observations` has the shape \(2,\)"),
        ({"observations": [[0.0], [np.nan]]}, {}, "nan in row 1"),
        ({"actions": [0.5, 1]}, {}, "0.5 in row 0"),
        ({"episode_lengths": [1, 2]}, {}, "add up to the 2 steps"),
        ({}, {"origin": '{"split": 1}'}, "origin: split"),
    ],
)
def test_a_damaged_file_is_named_with_its_fault(arrays, metadata, cause, tmp_path):
    arrays = {"observations": [[0.0], [1.0]], "actions": [0, 1]} | arrays
    stored = {name: np.array(values) for name, values in arrays.items() if values}
    save_file(stored, tmp_path / "damaged", {"format": "loregym demonstrations 2"} | metadata)
    with pytest.raises(LoregymError, match=f"damaged: .*{cause}"):
        Demonstrations.load(tmp_path / "damaged")
