import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO

import loregym
from loregym import LoregymError
from loregym.agents.scripted import never_ask
from loregym.agents.wand_order import WandOrder
from loregym.envs.nethack.situation import Situation
from loregym.envs.nethack.species import default_pool, monsters_of
from loregym.envs.nethack.weapon import APPROACH, ATTACK, WAIT
from loregym.evaluation.evaluator import Evaluator
from loregym.evaluation.recording import record
from loregym.wiki_cache import Answer, load_pages, monster_table
from loregym.wiki_cache.page_groups import page_flags
from loregym.wiki_cache.rationales import Rationale
from loregym.wrappers import Demonstrations, GAILReward

pytest.importorskip("nle.nethack", reason="needs the nethack extra")

PLAIN = "MiniHack-Bestiary-v0"
QUERYING = "MiniHack-BestiaryQuery-v0"
SHOWN = "MiniHack-BestiaryOracle-v0"
RESISTS, CONFERS, ATTACKS, KIN = range(4, 8)
SPLITS = ("train", "dev", "test")


class Told:
    """An oracle with a page on every monster but those in `pageless`."""

    provenance = "told"

    def __init__(self, pageless=(), **facts):
        self.pageless = pageless
        self.facts = facts

    def answer(self, monsters, question):
        facts = self.facts.get(question, {})
        return [Answer(frozenset(facts.get(m, ())), m not in self.pageless) for m in monsters]

    def explain(self, monster, question):
        kinds = self.facts.get(question, {}).get(monster, ())
        return [Rationale(frozenset({kind}), "stated", f'{monster}: "{kind}".') for kind in kinds]


def wands(monster):
    return tuple(sorted(monster_table()[monster].resists & {"fire", "cold"}))


def beside(env, monster):
    """Start games until this monster is the first, and walk up to it."""
    for seed in range(1000):
        env.reset(seed=seed)
        env.step(APPROACH)
        observation, *_, info = env.step(APPROACH)
        if env.unwrapped.monster == monster:
            return observation, info
    raise AssertionError(f"no game starts with {monster}")


def test_the_pool_follows_the_games_table_and_not_the_wiki():
    pool = default_pool()
    assert Counter(map(wands, pool)) == {(): 85, ("cold",): 23, ("fire",): 16}
    # The giants have the wrong page, and the zombies' page is silent.
    assert {"fire giant", "frost giant", "ettin zombie", "wolf"} <= set(pool)
    unfit = {"xorn", "troll", "chameleon", "small mimic", "ice vortex", "leprechaun", "stalker"}
    assert not set(pool) & (unfit | {"newt", "red dragon", "shopkeeper", "cobra"})


@pytest.mark.parametrize("split_seed", range(15))
def test_splits_share_no_monster_and_no_page(split_seed):
    splits = [monsters_of("default", split, split_seed) for split in SPLITS]
    assert sorted(name for split in splits for name in split) == sorted(default_pool())
    titles = [
        {
            page["title"]
            for page in map(page_flags().get, split)
            if "wrong_page" not in page["flags"]
        }
        for split in splits
    ]
    assert sum(map(len, titles)) == len(set().union(*titles))
    assert all(min(Counter(map(wands, split)).values()) >= 2 for split in splits)


def test_the_first_five_tests_hold_each_monster_once():
    tests = [monsters_of("default", "test", seed) for seed in range(6)]
    assert sorted(name for test in tests[:5] for name in test) == sorted(default_pool())
    assert tests[5] not in tests[:5]
    # Scores are compared across releases, so a split must never move.
    assert set(filter(wands, tests[0])) == {
        *("hell hound pup", "hell hound", "barbed devil", "nalfeshnee"),
        *("winter wolf cub", "winter wolf", "lich", "yeti"),
    }


def test_splits_share_no_text_of_the_real_pages(shared):
    pages = load_pages()
    texts = [{pages[m] for m in monsters_of("default", s, 0) if m in pages} for s in SPLITS]
    assert sum(map(len, texts)) == len(set().union(*texts))


@pytest.mark.parametrize("split", SPLITS)
def test_an_episode_has_two_each_of_six_types_of_its_split(split):
    seen = set()
    with gym.make(SHOWN, split=split, split_seed=2) as env:
        for seed in range(30):
            env.reset(seed=seed)
            met = []
            done = False
            while not done:
                monster = env.unwrapped.monster
                _, kills, done, _, info = env.step(env.unwrapped.expert_action())
                met += [monster] * int(kills)
            if info["is_success"] and set(met) <= set(default_pool()):  # A demon may summon others.
                types = Counter(met)
                assert set(types.values()) == {2}
                assert Counter(map(wands, types)) == {(): 2, ("fire",): 2, ("cold",): 2}
                seen |= set(met)
    assert len(seen) > 15
    assert seen <= set(monsters_of("default", split, 2))


def test_by_default_all_monsters_look_alike():
    views = {}
    with gym.make(QUERYING, text=True) as env:
        for seed in range(40):
            env.reset(seed=seed)
            env.step(APPROACH)
            observation, *_, info = env.step(APPROACH)
            view = (observation.tobytes(), info["text"], info["action_mask"].tobytes())
            views.setdefault(view, set()).add(env.unwrapped.monster)
        assert env.unwrapped.reveals == []
    assert len(views) == 2  # one for each wand in hand
    assert len(set().union(*views.values())) > 20


def test_the_turns_run_out_in_sight_and_end_the_episode():
    with gym.make(PLAIN, horizon=4, text=True) as env:
        observation, info = env.reset(seed=0)
        assert observation[16] == 1
        assert info["text"].startswith("Turns left: 4. You wield")
        steps = [env.step(WAIT) for _ in range(4)]
    assert [step[0][16] for step in steps] == [0.75, 0.5, 0.25, 0]
    assert [step[2:4] for step in steps] == [(False, False)] * 3 + [(True, False)]


def test_appearance_shows_the_class_and_the_colour():
    with gym.make(PLAIN, split="test", appearance=True, text=True) as env:
        assert not env.reset(seed=0)[0][17:].any()
        observation, info = beside(env, "hell hound")
        assert env.unwrapped.reveals == ["appearance"]
    assert np.flatnonzero(observation[17:]).tolist() == [4, 61 + 1]  # S_DOG and CLR_RED
    assert info["text"].endswith('Its class is "dog or other canine", and it is red.')


def test_each_question_costs_a_turn_and_has_its_own_answer():
    oracle = Told(
        resists={"yeti": ["poison"], "ape": ["cold"], "owlbear": ["cold"], "monkey": ["fire"]},
        confers={"yeti": ["cold"]},
        attacks={"yeti": ["fire"]},
    )
    with gym.make(QUERYING, split="test", horizon=10, oracle=oracle, text=True) as env:
        beside(env, "yeti")
        for question in (RESISTS, CONFERS, ATTACKS, KIN):
            observation, *_, info = env.step(question)
            assert not info["action_mask"][question]
    assert observation[16] == pytest.approx(0.4)
    assert observation[17:].reshape(4, 4).tolist() == [
        [1, 1, 0, 0],
        [1, 1, 0, 1],
        [1, 1, 1, 0],
        [1, 1, 0, 1],  # two of its kin against one
    ]
    assert 'The answer to "confers" is: cold.' in info["text"]
    assert "yeti" not in info["text"]


def test_kin_are_the_others_of_a_class():
    apes = ("monkey", "ape", "owlbear", "carnivorous ape", "sasquatch")
    cases = [
        (Told(resists={"yeti": ["cold"], "wolf": ["cold"]}), set()),
        (Told(resists={"ape": ["cold"], "monkey": ["fire"]}), {"fire", "cold"}),
        (Told(pageless=["yeti"], resists={"ape": ["fire"]}), {"fire"}),
        (Told(pageless=apes, resists={"yeti": ["cold"]}), None),
    ]
    for oracle, expected in cases:
        with gym.make(PLAIN, oracle=oracle) as env:
            assert env.unwrapped.questions[-1].answer("yeti") == expected


def test_monsters_of_one_page_are_not_each_others_kin():
    oracle = Told(resists={"human zombie": ["cold"], "giant zombie": ["cold"], "ghoul": ["fire"]})
    with gym.make(PLAIN, oracle=oracle) as env:
        kin = env.unwrapped.questions[-1]
        assert kin.answer("ettin zombie") == {"fire"}  # The zombies have one page.
        assert kin.answer("skeleton") == {"cold"}


def test_evidence_quotes_the_sentences_behind_an_answer():
    oracle = Told(resists={"yeti": ["cold"], "ape": ["fire"], "monkey": ["poison"]})
    with gym.make(QUERYING, split="test", oracle=oracle, evidence=True) as env:
        _, info = beside(env, "yeti")
        assert "yeti" not in info["text"]
        for question in (RESISTS, CONFERS, KIN):
            *_, info = env.step(question)
        assert env.unwrapped.reveals == ["evidence"]
    quoted = info["text"].split("The source says on ")[1:]
    assert [text.partition(": ")[0] for text in quoted] == ['"resists"', '"kin"']
    assert [json.loads(text.partition(": ")[2]) for text in quoted] == [
        ['yeti: "cold".'],
        ['ape: "fire".'],
    ]


def test_the_packaged_answers_quote_the_real_pages(shared):
    pages = load_pages()
    with gym.make(QUERYING, evidence=True) as env:
        pool = env.unwrapped.level.pool
        for question in env.unwrapped.questions[:3]:
            answered = [monster for monster in pool if question.answer(monster)]
            assert answered
            for monster in answered:
                assert any(sentence in pages[monster] for sentence in question.evidence(monster))


def test_the_packaged_answers_are_as_the_manual_counts_them():
    """Scores are compared across releases, so these answers must never change."""
    counts = {}
    with gym.make(PLAIN) as env:
        for question in env.unwrapped.questions:
            answers = {name: tuple(sorted(question.answer(name) or ())) for name in default_pool()}
            right = sum(answer == wands(name) for name, answer in answers.items() if answer)
            alarms = sum(not wands(name) for name, answer in answers.items() if answer)
            counts[question.name] = (right, alarms)
    assert counts == {"resists": (12, 7), "confers": (7, 7), "attacks": (4, 0), "kin": (15, 15)}


def test_evidence_without_pages_says_how_to_get_them():
    with pytest.raises(LoregymError, match="loregym wiki fetch"):
        gym.make(QUERYING, evidence=True)


def test_a_masked_question_is_illegal_and_tells_nothing():
    oracle = Told(resists={"yeti": ["cold"]})
    with gym.make(QUERYING, split="test", oracle=oracle, questions=["kin"]) as env:
        _, info = beside(env, "yeti")
        assert info["action_mask"][RESISTS:].tolist() == [False, False, False, True]
        observation, *_ = env.step(RESISTS)
        assert observation[17:21].tolist() == [1, 0, 0, 0]
        assert env.expert_action() == KIN
        env.step(KIN)
        assert env.expert_action() == ATTACK


def test_failures_on_other_types_are_counted_out_of_two():
    texts = {}
    with gym.make(PLAIN, text=True) as env:
        policy = never_ask(env)
        for seed in range(60):
            observation, info = env.reset(seed=seed)
            while "rates" not in info:
                observation, *_, info = env.step(policy(observation, info))
                texts[Situation.read(observation).fire_failed_on_other] = info["text"]
    assert set(texts) == {0, 0.5, 1}
    assert "fire has failed on another type" in texts[0.5]
    assert "fire has failed on 2 other types" in texts[1]


def test_a_frame_shows_the_answers_and_keeps_its_size():
    oracle = Told(resists={"yeti": ["cold"]})
    frames = {}
    for mode in ("ansi", "rgb_array"):
        with gym.make(QUERYING, split="test", oracle=oracle, render_mode=mode) as env:
            beside(env, "yeti")
            before = env.render()
            env.step(RESISTS)
            frames[mode] = before, env.render()
    assert frames["ansi"][1].endswith('\nThe answer to "resists" is: cold.')
    before, after = frames["rgb_array"]
    assert before.shape == after.shape
    assert len(np.unique(before[-100:])) == 1 < len(np.unique(after[-100:]))


def test_evaluate_counts_the_questions_and_values_each_by_masking_it():
    truth = {name: monster.resists for name, monster in monster_table().items()}
    arguments = {"oracle": Told(confers=truth), "episodes": 30}
    scores = loregym.evaluate("ask-confers", QUERYING, intervals=True, **arguments)
    blind = loregym.evaluate("ask-confers", QUERYING, questions=[], **arguments)
    assert 3 < scores["asked_confers"] <= 6
    assert scores["worth_confers"] == pytest.approx(scores["return"] - blind["return"])
    assert 0 < scores["intervals"]["worth_confers"][0] < scores["worth_confers"]
    for other in ("resists", "attacks", "kin"):
        assert scores[f"asked_{other}"] == scores[f"worth_{other}"] == 0
    assert not [name for name in blind if name.startswith("worth")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"split": "all"}, r"split must be one of \['train', 'dev', 'test'\], not 'all'"),
        ({"split": ["dev"]}, "split must be one of"),
        ({"split_seed": -1}, "split_seed must be a whole number of at least 0, not -1"),
        ({"split_seed": "0"}, "split_seed must be a whole number"),
        ({"pool": 5}, "pool must be one of .* not 5"),
        ({"pool": "wild"}, r"pool must be one of \['default'\]"),
        ({"pool": ["yeti", "wolff"]}, "unknown monster 'wolff'; did you mean 'wolf'"),
        ({"pool": ["xorn"]}, "neither wand can kill xorn"),
        ({"pool": ["yeti", "lich", "vrock", "ape", "wolf"]}, "needs two .* it has 1 for 'fire'"),
        (
            {"pool": ["yeti", "lich", "vrock", "hezrou", "ape", "wolf"], "split": "test"},
            "the test split of the pool, at split_seed=0, needs .* pages of their own",
        ),
        ({"questions": ["resists", "weighs"]}, "questions must be a list of some of .*'weighs'"),
        ({"questions": "kin"}, "questions must be a list"),
        ({"appearance": "no"}, "appearance must be True or False"),
        ({"evidence": "no"}, "evidence must be True or False"),
    ],
)
def test_bad_arguments_get_a_clear_error(arguments, message):
    with pytest.raises(LoregymError, match=message):
        gym.make(QUERYING, **arguments)


def test_the_asking_scripts_refuse_another_env():
    with pytest.raises(
        LoregymError, match="play MiniHack-BestiaryQuery-v0, not MiniHack-Bestiary-"
    ):
        loregym.evaluate("ask-kin", PLAIN)


@pytest.mark.slow
def test_a_run_is_scored_only_on_monsters_that_it_never_met(tmp_path):
    settings = {"steps": 64, "n_envs": 1, "n_steps": 64, "batch_size": 64, "checkpoints": 1}
    settings["dev_episodes"] = 1
    run = tmp_path / "run"
    loregym.train(QUERYING, run, env_arguments={"split_seed": 3}, settings=settings)
    assert loregym.evaluate(run, split="test", episodes=1)["episodes"] == 1
    for change in ({"split_seed": 4}, {"pool": list(default_pool()[1:])}):
        with pytest.raises(LoregymError, match="is not held out from it"):
            loregym.evaluate(run, split="test", episodes=1, **change)
    with pytest.raises(LoregymError, match="is not held out from it"):
        record(QUERYING, tmp_path / "other", agent=run, env_arguments={"split_seed": 0})
    with pytest.raises(LoregymError, match="training on the test split"):
        loregym.train(QUERYING, tmp_path / "other", env_arguments={"split": "test"})


@pytest.mark.parametrize("env_id", [QUERYING, "CorpseBandit-v0"])
def test_an_sb3_model_is_scored_on_the_split_that_it_trained_on(env_id):
    with gym.make(env_id, split_seed=2) as env:
        model = PPO("MlpPolicy", env)
        evaluator = Evaluator(model, env_id, "test", {}, episodes=1)
        list(evaluator.play())
        assert evaluator.env.unwrapped.split_seed == 2
        with pytest.raises(LoregymError, match=r"with split_seed=2, .* split_seed=0 is not"):
            loregym.evaluate(model, env_id, split="test", split_seed=0)


def test_only_legal_questions_are_counted():
    scores = loregym.evaluate(lambda _: KIN, QUERYING, episodes=1, worth=False)
    assert scores["asked_kin"] == 0  # It never reaches a monster.
    assert "worth_kin" not in scores


def test_stock_classes_get_the_wands_in_order_only_where_the_observation_is_the_plain_one():
    def extractor(env):
        settings = loregym.sb3_settings(env, "dqn")
        DQN("MlpPolicy", env, **settings | {"buffer_size": 10})
        return settings["policy_kwargs"].get("features_extractor_class")

    with gym.make(QUERYING, observation_keys=[]) as env, gym.make(PLAIN, appearance=True) as seen:
        stacked = gym.wrappers.FlattenObservation(gym.wrappers.FrameStackObservation(env, 2))
        assert [extractor(each) for each in (env, stacked, seen)] == [WandOrder, None, None]


def test_another_tools_minari_dataset_of_another_split_is_refused(tmp_path):
    pytest.importorskip("minari", reason="needs the minari extra")
    folder = tmp_path / "theirs-v0"
    record(QUERYING, folder, episodes=1, format="minari", env_arguments={"split_seed": 2})
    path = folder / "data" / "metadata.json"
    metadata = json.loads(path.read_bytes())
    path.write_text(json.dumps({key: metadata[key] for key in metadata if "loregym" not in key}))
    with (
        gym.make(QUERYING) as env,
        pytest.raises(LoregymError, match="split_seed=2, another split"),
    ):
        GAILReward(env, demonstrations=Demonstrations.load(folder))
