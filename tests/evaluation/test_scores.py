import shutil

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import loregym
from loregym.corpora import load_corpus, score
from loregym.corpora.formats.textee import read_textee

ENV = "EventDetection-v0"


def reader(observation, info):
    """Knows one of the toy corpus's two verbs, from the text alone."""
    names = info["action_names"]
    text = info["text"]
    if "[[hired]]" not in text:
        return 0
    return names.index("B-trigger" if "Which tag" in text else "type:Hire")


def test_a_function_of_the_text_gets_the_official_scores(toy, tmp_path):
    windows = load_corpus(toy).windows("test")
    hires = sum("hired" in window.tokens for window in windows)
    events = sum(len(window.events) for window in windows)
    scores = loregym.evaluate(
        reader, ENV, corpus=toy, split="test", text=True, predictions=tmp_path / "out.jsonl"
    )
    assert list(scores) == ["TI", "TC", "AI", "AC", "AI+", "AC+"]
    assert scores["TC"]["precision"] == 100
    assert scores["TC"]["recall"] == pytest.approx(100 * hires / events)
    written = read_textee(tmp_path / "out.jsonl", windows)
    assert score(windows, {window.id: window.events for window in written}) == scores


def test_each_dev_window_is_played_once(toy):
    seen = []
    loregym.evaluate(lambda observation: seen.append(observation) or 0, ENV, corpus=toy)
    assert len(seen) == sum(len(window.tokens) for window in load_corpus(toy).windows("dev"))


def test_batched_and_one_by_one_evaluation_agree():
    model = PPO("MlpPolicy", gym.make(ENV), seed=0)
    batched = loregym.evaluate(model, ENV, episodes=100)
    assert batched["TI"]["predicted"] > 0
    assert batched == loregym.evaluate(
        lambda o: model.predict(o, deterministic=True)[0], ENV, episodes=100
    )


def test_a_factory_gets_the_env_that_is_played(toy, tmp_path, monkeypatch):
    (tmp_path / "copycat.py").write_text(
        "def make(env):\n    return lambda _: env.get_wrapper_attr('expert_action')()\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert loregym.evaluate("copycat:make", ENV, corpus=toy)["TC"]["f1"] == 100


def test_a_models_normalisation_is_applied(toy):
    venv = VecNormalize(loregym.make_vec_env(ENV, n_envs=4, corpus=toy))
    model = PPO("MlpPolicy", venv, n_steps=16, seed=1).learn(64)
    by_hand = loregym.evaluate(
        lambda o: model.predict(venv.normalize_obs(o), deterministic=True)[0], ENV, corpus=toy
    )
    assert (
        loregym.evaluate(model, ENV, corpus=toy)
        == by_hand
        != loregym.evaluate(model.policy, ENV, corpus=toy)
    )


def test_info_goes_to_the_parameter_of_that_name(toy):
    scores = loregym.evaluate(
        lambda o, greedy=True, *, info: reader(o, info), ENV, corpus=toy, text=True
    )
    assert scores["TC"]["precision"] == 100


def test_an_output_replaces_no_file_unasked_and_never_the_corpus(toy, tmp_path):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    notes = tmp_path / "notes"
    notes.write_text("mine")
    for outputs, named in (
        ({"predictions": notes}, "--overwrite"),
        ({"gif": notes}, "--overwrite"),
        ({"predictions": corpus / "dev.jsonl", "overwrite": True}, "would change the input"),
        ({"predictions": corpus / "dev.predicted.jsonl"}, "part of the corpus"),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            loregym.evaluate("random", ENV, corpus=corpus, **outputs)
    assert notes.read_text() == "mine"
    loregym.evaluate("expert", "CorpseBandit-v0", episodes=1, gif=notes, overwrite=True)
    with Image.open(notes) as film:
        assert film.n_frames == 2  # the question, and the outcome


def test_a_result_names_what_was_revealed():
    result = loregym.evaluate("random", "CorpseBandit-v0", episodes=1, representation="truth")
    assert result["reveals"] == ["truth"]
    pytest.importorskip("minihack", reason="needs the nethack extra")
    result = loregym.evaluate("random", "MiniHack-Weapon-v0", episodes=1, hint=True)
    assert result["reveals"] == ["hint"]
    with pytest.raises(loregym.LoregymError, match="hint must be True or False"):
        loregym.evaluate("random", "MiniHack-Weapon-v0", hint="no")


def test_random_repeats_by_seed():
    first, again, other = (loregym.evaluate("random", ENV, seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert 0 < first["TI"]["f1"] < 25


def test_other_envs_give_their_own_return_and_pooled_rates(tmp_path):
    assert loregym.evaluate("expert", "CorpseBandit-v0", episodes=20)["return"] == 1
    pytest.importorskip("minihack", reason="needs the nethack extra")
    result = loregym.evaluate(
        "expert", "MiniHack-WeaponQuery-v0", episodes=5, gif=tmp_path / "film.gif"
    )
    assert result["weapon_choice"] == 1
    assert 0.4 <= result["query_relevance"] <= 0.7
    with Image.open(tmp_path / "film.gif") as film:
        assert 10 < film.n_frames <= 43


@pytest.mark.parametrize(
    ("policy", "arguments", "named"),
    [
        ("exprt", {}, "'exprt' is neither"),
        ("nowhere:make", {}, "nowhere"),
        (3, {}, "predict"),
        (lambda _: 99, {}, "action 99"),
        (lambda _: np.zeros(3), {}, "action"),
        ("expert", {"episodes": 0}, "episodes"),
        ("expert", {"env_id": "EventExtraction-v9"}, "EventExtraction-v9"),
        ("expert", {"env_id": "CorpseBandit-v0", "corpus": "phee"}, "corpus"),
        ("expert", {"env_id": "CartPole-v1"}, "no expert"),
    ],
)
def test_a_wrong_request_is_named(policy, arguments, named):
    with pytest.raises(loregym.LoregymError, match=named):
        loregym.evaluate(policy, **arguments)


def test_a_model_for_other_arguments_is_refused(toy):
    with pytest.raises(loregym.LoregymError, match="arguments that it was trained with"):
        loregym.evaluate(PPO("MlpPolicy", gym.make(ENV, corpus=toy)), ENV)


def test_random_plays_an_env_with_continuous_actions():
    scores = loregym.evaluate("random", "Pendulum-v1", episodes=2)
    assert -200 * 16.3 < scores["return"] < 0  # 200 steps, each of which costs up to 16.3


def test_a_run_acts_in_an_env_without_masks(tmp_path):
    settings = {"steps": 64, "n_envs": 2, "n_steps": 32, "checkpoints": 1, "dev_episodes": 1}
    loregym.train("CartPole-v1", tmp_path, settings=settings)
    env = gym.make("CartPole-v1")
    assert loregym.load_policy(tmp_path, env)(env.reset(seed=0)[0]) in (0, 1)
