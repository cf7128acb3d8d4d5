"""Policies that keep a history, and policies that play in text."""

import gymnasium as gym
import numpy as np
import pytest

import loregym
from loregym import LoregymError
from loregym.wrappers import TextGame

BANDIT = "CorpseBandit-v0"


def returns_of(scores):
    return [episode["return"] for episode in scores["per_episode"]]


class Model:
    def __init__(self, seen):
        self.seen = seen

    def predict(self, observations, episode_start, reward):
        self.seen.append((episode_start[0], reward[0]))
        return np.zeros(1, int)


def function(seen):
    def policy(observation, episode_start, reward):
        seen.append((episode_start, reward))
        return 0

    return policy


def text_function(seen):
    def policy(text, info, reward, episode_start):
        assert info["instructions"]
        seen.append((episode_start, reward))
        return '{"triggers": [{"text": ".", "type": "Life:Die"}], "arguments": []}'

    policy.plays_text = True
    return policy


@pytest.mark.parametrize("make_policy", [Model, function, text_function])
def test_a_policy_learns_of_each_start_and_of_what_each_step_earned(make_policy):
    seen = []
    scores = loregym.evaluate(make_policy(seen), "EventDetection-v0", episodes=3, per_episode=True)
    starts, rewards = map(np.array, zip(*seen, strict=True))
    first, second, third = starts.nonzero()[0]
    assert (first, rewards[0]) == (0, 0)
    earned = [rewards[1 : second + 1].sum(), rewards[second + 1 : third + 1].sum()]
    assert earned == returns_of(scores)[:2]
    assert "comes from the gold" in scores["unverified"]


def test_only_a_reward_from_the_gold_is_flagged():
    assert "unverified" not in loregym.evaluate(function([]), BANDIT, episodes=2)
    assert "unverified" not in loregym.evaluate(lambda _, episode_start: 0, episodes=2)


@pytest.mark.parametrize("env_id", [BANDIT, "MiniHack-BestiaryQuery-v0", "EventExtraction-v0"])
def test_episodes_side_by_side_are_those_of_one_env(env_id, tmp_path):
    if "MiniHack" in env_id:
        pytest.importorskip("minihack", reason="needs the nethack extra")

    def in_text(text, info):
        replies = info["legal_replies"] or ['{"triggers": []}']
        return replies[-1 if "No monster" in text else 0]

    def by_number(observation, info):
        return 3 if "MiniHack" in env_id and not observation[0] else 0

    in_text.plays_text = True
    in_text.concurrency = 3
    options = {"episodes": 7, "per_episode": True, "seed": 4}
    gif = tmp_path / "film.gif" if env_id == BANDIT else None
    scores = loregym.evaluate(in_text, env_id, gif=gif, **options)
    assert scores.pop("text_play")["unreadable_replies"] == 0
    assert scores == loregym.evaluate(by_number, env_id, worth=False, **options)
    assert gif is None or gif.exists()


def test_an_id_that_is_a_text_game_scores_as_its_env(monkeypatch):
    spec = gym.envs.registration.EnvSpec(
        "Words-v0", lambda **arguments: TextGame(gym.make("EventExtraction-v0", **arguments))
    )
    monkeypatch.setitem(gym.registry, spec.id, spec)
    scores = loregym.evaluate("expert", spec.id, episodes=20)
    assert scores == loregym.evaluate("expert", episodes=20)


def test_only_an_agent_that_has_settings_takes_them():
    with pytest.raises(LoregymError, match="expert takes no settings"):
        loregym.evaluate("expert", settings={"model": "x"})
