import gymnasium as gym
import numpy as np
import pytest

from loregym import LoregymError
from loregym.agents.scripted import try_and_see
from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.tactics import should_switch
from loregym.envs.nethack.weapon import ATTACK, SWITCH


@pytest.fixture
def level():
    pytest.importorskip("nle", reason="needs the nethack extra")
    with gym.make("MiniHack-WeaponQuery-v0") as env:
        yield env


@pytest.mark.parametrize(
    ("evidence", "action"),
    [
        ({}, ATTACK),
        ({"fire_failed": 1}, SWITCH),
        ({"cold_failed": 1}, ATTACK),
        ({"cold_hurt": 1}, SWITCH),
        ({"fire_hurt": 1, "cold_failed_on_other": 1}, ATTACK),
        ({"cold_failed_on_other": 1}, SWITCH),  # Cold has had its one resistant type.
        ({"fire_failed_on_other": 1}, ATTACK),
        ({"fire_hurt_others": 2 / 3}, ATTACK),
        ({"fire_hurt_others": 1}, SWITCH),  # This is the only type left to resist fire.
    ],
)
def test_try_and_see_eliminates(level, evidence, action):
    fields = dict.fromkeys(Situation._fields, 0) | {"adjacent": 1, "wielding_fire": 1} | evidence
    assert try_and_see(level)(np.float32(Situation(**fields)), {}) == action


def test_try_and_see_learns_only_after_a_first_guess(level):
    policy = try_and_see(level)
    kills = 0
    rates = {}
    for seed in range(300):
        observation, info = level.reset(seed=seed)
        while "rates" not in info:
            observation, reward, _, _, info = level.step(policy(observation, info))
            kills += reward
        rates = {name: rates.get(name, 0) + rate for name, rate in info["rates"].items()}
    assert 3.5 < kills / 300 < 6  # Well above random play, at 2, and far below the expert, at 11.
    assert np.divide(*rates["weapon_choice"]) > 0.7
    assert np.divide(*rates["first_attack_choice"]) < 0.65
    assert rates["query_relevance"][1] == 0


def test_try_and_see_refuses_another_env():
    with pytest.raises(LoregymError, match="not this CorpseBandit-v0"):
        try_and_see(gym.make("CorpseBandit-v0"))


@pytest.mark.parametrize(
    ("facts", "replies", "switches"),
    [
        ({}, {}, False),
        ({}, {"kin": ["fire"]}, True),
        ({}, {"kin": ["fire"], "confers": ["cold"]}, False),
        ({}, {"resists": ["fire", "cold"], "kin": None}, False),
        ({"fire_hurt": 1}, {"resists": ["fire"]}, False),
        ({"fire_hurt_others": 0.5}, {"kin": []}, True),
        ({"fire_hurt_others": 0.5}, {"kin": ["cold"]}, False),
    ],
)
def test_attacks_count_before_a_page_before_kin_before_the_odds(facts, replies, switches):
    fields = dict.fromkeys(Situation._fields, 0) | {"adjacent": 1, "wielding_fire": 1} | facts
    assert should_switch(Situation(**fields), replies) is switches
