import re
from importlib.resources import files

import gymnasium as gym
import numpy as np
import pytest

from loregym import LoregymError
from loregym.envs.nethack.level import POOLS
from loregym.envs.nethack.questions import NearestMonster
from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.weapon import APPROACH, ATTACK, SWITCH, WAIT
from loregym.wiki_cache import Answer, monster_table
from loregym.wrappers import QueryAction

nethack = pytest.importorskip("nle.nethack", reason="needs the nethack extra")

PLAIN = "MiniHack-Weapon-v0"
QUERYING = "MiniHack-WeaponQuery-v0"
SHOWN = "MiniHack-WeaponOracle-v0"
QUERY = 4
FOUR = ["fire ant", "yeti", "wolf", "jaguar"]
RESISTS = {"fire ant": {"fire"}, "yeti": {"cold"}, "wolf": set(), "jaguar": set()}


class Told:
    """An oracle that says what it was told to, and knows nothing else."""

    provenance = "told"

    def __init__(self, facts):
        self.facts, self.calls = facts, 0

    def answer(self, monsters, question):
        self.calls += 1
        return [
            Answer(frozenset(self.facts.get(name, ())), name in self.facts) for name in monsters
        ]


@pytest.fixture
def make():
    envs = []

    def make(env_id, **arguments):
        envs.append(gym.make(env_id, **arguments))
        return envs[-1]

    yield make
    for env in envs:
        env.close()


def expert(env):
    return env.get_wrapper_attr("expert_action")()


def play(env, seed, policy=expert):
    """Yields each step's result."""
    env.reset(seed=seed)
    done = False
    while not done:
        result = env.step(policy(env))
        done = result[2] or result[3]
        yield result


def score(env, episodes, policy=expert):
    kills = 0
    rates = {}
    for seed in range(episodes):
        results = list(play(env, seed, policy))
        kills += sum(result[1] for result in results)
        rates = {name: rates.get(name, 0) + rate for name, rate in results[-1][4]["rates"].items()}
    return kills / episodes, {name: hits / max(total, 1) for name, (hits, total) in rates.items()}


def face(env, monster):
    """Walk up to a first monster of this kind; returns the observation and the info."""
    for seed in range(100):
        observation, info = env.reset(seed=seed)
        while env.unwrapped.monster is None:
            observation, *_, info = env.step(APPROACH)
        if env.unwrapped.monster == monster:
            return observation, info
    raise AssertionError(f"no level starts with a {monster}")


def wield(env, observation, wand):
    return (
        observation
        if getattr(Situation.read(observation), f"wielding_{wand}")
        else env.step(SWITCH)[0]
    )


def test_a_level_has_three_each_of_four_types_and_both_are_redrawn(make):
    env, layouts = make(PLAIN, horizon=100), set()
    for seed in range(20):
        met = []
        env.reset(seed=seed)
        while True:
            monster = env.unwrapped.monster
            _, reward, terminated, truncated, _ = env.step(expert(env))
            met += [monster] * int(reward)
            if terminated or truncated:
                break
        if len(met) == 12:
            layouts.add(tuple(met))
            assert sorted(met.count(name) for name in set(met)) == [3, 3, 3, 3]
            resisted = [
                sorted(monster_table()[name].resists & {"fire", "cold"}) for name in set(met)
            ]
            assert sorted(resisted) == [[], [], ["cold"], ["fire"]]
    assert len(layouts) >= 15
    assert {name for layout in layouts for name in layout} == set(POOLS["default"])


def test_rewards_are_the_kills_that_the_engine_pays_experience_for(make):
    env, rng = make(PLAIN, pool="wild", observation_keys=["blstats"]), np.random.default_rng(0)
    kills = deaths = 0
    for seed in range(30):
        points = 0
        for observation, reward, *_ in play(
            env, seed, lambda env: rng.choice([expert(env)] * 3 + [SWITCH, ATTACK])
        ):
            if observation["situation"][3] == 0:
                deaths += 1
                continue
            before = points
            points = observation["blstats"][nethack.NLE_BL_EXP]
            assert (reward > 0) == (points > before)
            kills += reward
    assert kills > 60
    assert deaths > 5


@pytest.mark.parametrize("action", [SWITCH, WAIT, ATTACK, QUERY, APPROACH])
def test_an_action_takes_one_game_turn_and_an_illegal_one_only_waits(make, action):
    env = make(QUERYING, observation_keys=["blstats"])
    before, info = env.reset(seed=0)
    assert info["action_mask"].tolist() == [False, True, True, True, False]
    after = env.step(action)[0]
    change = after["blstats"] - before["blstats"]
    assert change[nethack.NLE_BL_TIME] == 1
    assert change[nethack.NLE_BL_X] == (action == APPROACH)
    assert (after["situation"][1] != before["situation"][1]) == (action == SWITCH)
    assert not after["answers"].any()


def test_knowledge_matters(make):
    def stubborn(env):
        return ATTACK if env.unwrapped.monster else APPROACH

    kills, rates = score(make(PLAIN), 40)
    assert kills > 10.5
    assert rates == {"weapon_choice": 1, "first_attack_choice": 1}
    kills, rates = score(make(PLAIN), 40, stubborn)
    assert kills < 4
    assert rates["first_attack_choice"] < 0.5


def test_the_wrong_wand_shows_as_failed_and_is_counted(make):
    env = make(PLAIN, pool=FOUR, horizon=4)
    wield(env, face(env, "yeti")[0], "cold")
    observation, reward, terminated, truncated, info = env.step(ATTACK)
    now = Situation.read(observation)
    assert (reward, now.cold_failed, now.cold_hurt, now.fire_failed) == (0, 1, 0, 0)
    while not (terminated or truncated):
        *_, terminated, truncated, info = env.step(WAIT)
    assert {name: rate.tolist() for name, rate in info["rates"].items()} == {
        "weapon_choice": [0, 1],
        "first_attack_choice": [0, 1],
    }


def test_what_attacks_show_agrees_with_the_game_table(make):
    env, rng, seen = make(PLAIN, pool=FOUR), np.random.default_rng(0), set()
    for seed in range(40):
        list(
            play(
                env, seed, lambda env: rng.choice([expert(env), ATTACK, SWITCH], p=[0.7, 0.2, 0.1])
            )
        )
        seen |= set(env.unwrapped.trials.items())
    assert seen == {
        ((name, wand), wand not in RESISTS[name]) for name in FOUR for wand in ("fire", "cold")
    }


def test_death_terminates_and_the_horizon_truncates(make):
    env = make(PLAIN, pool=FOUR, horizon=200)
    wield(env, face(env, "fire ant")[0], "fire")
    result = env.step(ATTACK)
    while not result[2]:
        result = env.step(WAIT)
    assert not result[3]
    assert Situation.read(result[0]).health == 0
    with pytest.raises(LoregymError, match="call reset"):
        env.step(WAIT)

    results = list(play(make(PLAIN, horizon=5), 0, lambda env: WAIT))
    assert [result[2:4] for result in results] == [(False, False)] * 4 + [(False, True)]
    assert ["rates" in result[4] for result in results] == [False] * 4 + [True]
    assert len(list(play(make(PLAIN, max_episode_steps=3), 0))) == 3


@pytest.mark.parametrize("env_id", [PLAIN, QUERYING])
def test_every_monster_looks_the_same_before_it_is_attacked_or_asked_about(make, env_id):
    env, views = make(env_id, pool=FOUR, text=True), set()
    for monster in FOUR:
        wield(env, face(env, monster)[0], "fire")
        observation, *_, info = env.step(WAIT)
        views.add((observation.tobytes(), repr(info)))
    assert len(views) == 1


@pytest.mark.parametrize("env_id", [PLAIN, QUERYING, SHOWN])
def test_text_names_no_monster_and_adds_nothing_to_the_observation(make, env_id):
    env, texts = make(env_id, pool="wild", hint=True, text=True), {}
    names = re.compile(
        "|".join(rf"\b{re.escape(name)}\b" for name in monster_table()), re.IGNORECASE
    )
    for seed in range(10):
        for observation, *_, info in play(env, seed):
            assert texts.setdefault(observation.tobytes(), info["text"]) == info["text"]
            assert len(info["action_names"]) == env.action_space.n
    assert not names.search(" ".join(texts.values()))


@pytest.mark.parametrize("monster", FOUR)
def test_privileged_settings_reveal_what_they_say_and_no_more(make, monster):
    def revealed(env):
        return tuple(face(env, monster)[0][-3:])

    fire = "fire" in RESISTS[monster]
    cold = "cold" in RESISTS[monster]
    assert revealed(make(PLAIN, pool=FOUR)) == (0, 0, 0)
    assert revealed(make(PLAIN, pool=FOUR, hint=True)) == (fire or cold, 0, 0)
    assert revealed(make(SHOWN, pool=FOUR)) == (0, fire, cold)


def test_answers_come_from_the_oracle_even_when_it_is_wrong(make):
    oracle = Told({"yeti": {"fire", "poison"}, "wolf": set()})
    env = make(QUERYING, pool=FOUR, oracle=oracle)
    for monster, answer in {
        "yeti": [1, 1, 1, 0],
        "wolf": [1, 1, 0, 0],
        "jaguar": [1, 0, 0, 0],
    }.items():
        face(env, monster)
        assert env.step(QUERY)[0][-4:].tolist() == answer
    assert oracle.calls == 1
    assert env.get_wrapper_attr("oracle_provenance") == "told"


def test_any_question_about_the_nearest_monster_can_be_asked_on_the_level(make):
    question = NearestMonster("confers", Told({"yeti": {"cold"}, "wolf": set()}))
    env = QueryAction(make(PLAIN, pool=FOUR), [question])
    for monster, labels in {"yeti": ["cold"], "wolf": []}.items():
        face(env, monster)
        assert question.subject(env.unwrapped) == monster
        asked, known, *said = env.step(QUERY)[0][len(Situation._fields) :]
        assert asked == known == 1
        assert [
            label for label, holds in zip(question.labels, said, strict=True) if holds
        ] == labels


def test_the_querying_expert_is_as_good_as_its_answers(make):
    kills, rates = score(make(QUERYING, pool=FOUR, oracle=Told(RESISTS)), 30)
    assert kills > 10
    assert rates["first_attack_choice"] == 1
    assert rates["query_relevance"] == pytest.approx(0.5, abs=0.03)
    assert (
        score(make(QUERYING, pool=FOUR, oracle=Told(RESISTS), hint=True), 10)[1]["query_relevance"]
        == 1
    )

    lies = Told({"fire ant": {"cold"}, "yeti": {"fire"}})
    _, rates = score(make(QUERYING, pool=FOUR, oracle=lies), 30)
    assert rates["first_attack_choice"] == 0
    assert rates["weapon_choice"] > 0  # It believes a failed attack over the answer.


def test_packaged_answers_are_right_about_the_default_pool_but_not_the_wild_one(make):
    assert score(make(QUERYING), 40)[1]["first_attack_choice"] >= 0.97
    assert score(make(QUERYING, pool="wild"), 40)[1]["first_attack_choice"] < 0.9


def test_with_free_movement_the_expert_finds_the_monsters_from_anywhere(make):
    env = make(
        QUERYING, free_movement=True, oracle=Told(RESISTS), pool=FOUR, horizon=120, text=True
    )
    observation, info = env.reset(seed=1)
    assert observation["glyphs_crop"].shape == (9, 9)
    assert observation["chars_crop"][4, 4] == ord("@")
    legal = {
        name for name, legal in zip(info["action_names"], info["action_mask"], strict=True) if legal
    }
    assert legal == {"switch", "wait", "east"}
    for _ in range(13):
        moved = env.step(info["action_names"].index("east"))[0]
    assert (
        moved["blstats"][0] == observation["blstats"][0] + 13
    )  # Also: the first array was not overwritten.
    kills = 0
    done = False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(expert(env))
        assert observation in env.observation_space
        kills += reward
        done = terminated or truncated
    assert kills == 12


def test_any_of_minihacks_arrays_can_be_observed(make):
    env = make(PLAIN, observation_keys=["pixel_crop", "tty_chars_crop", "screen_descriptions_crop"])
    env.reset(seed=0)
    observation = env.step(APPROACH)[0]
    assert observation in env.observation_space
    assert observation["pixel_crop"].any()
    assert observation["tty_chars_crop"][4, 4] == ord("@")
    assert b"rogue" in observation["screen_descriptions_crop"][4, 4].tobytes()


def test_frames_show_the_level_until_after_death(make):
    env = make(PLAIN, render_mode="ansi")
    env.reset(seed=0)
    assert "|@....." in env.render()
    env = make(PLAIN, render_mode="rgb_array")
    frames = [
        env.render()
        for _ in play(env, 0, lambda env: ATTACK if env.unwrapped.monster else APPROACH)
    ]
    assert env.unwrapped.game.over
    assert {(frame.shape, frame.dtype) for frame in frames} == {
        (frames[0].shape, np.dtype(np.uint8))
    }
    assert 0 < (frames[0][:100] != frames[-1][:100]).mean() < 0.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pool": [*FOUR, "salamandr"]}, "unknown monster 'salamandr'; did you mean 'salamander'"),
        ({"pool": [*FOUR, "master lich"]}, "neither wand can kill master lich"),
        ({"pool": FOUR[:3]}, "it has 1 for 'neither'"),
        ({"pool": "tame"}, "pool must be one of"),
        ({"horizon": 0}, "horizon must be"),
        ({"observation_keys": ["glyph"]}, r"unknown observation_keys \['glyph'\]"),
        ({"des_file": "absent.des"}, "absent.des: No such file"),
        ({"des_file": "MAZE: mylevel\nMAP\n"}, "des_file does not compile: line 1"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(LoregymError, match=message):
        gym.make(PLAIN, **arguments)


@pytest.fixture
def edited_level(tmp_path):
    def edit(pattern, replacement):
        path = tmp_path / "my level.des"
        path.write_text(
            re.sub(pattern, replacement, (files("loregym.envs.nethack") / "weapon.des").read_text())
        )
        return str(path)

    return edit


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"SHUFFLE: \$cold", "SHUFFEL: $cold", "my level.des does not compile: line 22"),
        (r"\$fire\[0\]", '"jabberwook"', "does not compile: line 27"),
        ('"mylevel"', '"other"', 'must define the level "mylevel"'),
        ('name: "cold"', 'name: "ice"', "without an object named 'cold'"),
    ],
)
def test_a_broken_des_file_is_refused(make, edited_level, pattern, replacement, message):
    with pytest.raises(LoregymError, match=message):
        make(PLAIN, des_file=edited_level(pattern, replacement)).reset(seed=0)


def test_a_des_file_of_ones_own_is_played(make, edited_level):
    env = make(
        PLAIN, des_file=edited_level(r"(MONSTER.*\n)+", 'MONSTER: "newt", (6,1), hostile, asleep\n')
    )
    results = list(play(env, 0))
    assert [result[1] for result in results] == [0] * (len(results) - 1) + [1]
    assert results[-1][2]
