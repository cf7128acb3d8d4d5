"""The agent `asker`: its rules on made-up candidates, and a run of it over a weak extractor."""

import gymnasium as gym
import numpy as np
import pytest

import loregym
from loregym import LoregymError
from loregym.agents.asking.beliefs import Belief
from loregym.agents.asking.rules import Case, fold_of
from loregym.agents.asking.tuning import FOLDS, Tuner
from loregym.agents.extractors import candidates
from loregym.agents.extractors.candidates import Candidate
from loregym.corpora import Event, Span, Window
from loregym.corpora.annotations import Proposal
from loregym.envs.events.oracles import Annotator

ENV = "EventExtractionQuery-v0"
SUITE = """
[tasks.asking]
version = 1
env = "EventExtractionQuery-v0"
env_arguments = {{ corpus = "{corpus}", unseen_pairs = true, answer_spans = true }}
steps = 1000
subset = 5
score = "TC"
budgets = [1]
"""


def made_up_cases(count=400):
    """Each text has one event, on one of two words, whose scores are their true chances."""
    rng = np.random.default_rng(0)
    proposals = [Proposal(Span(token, token + 1), "Hire") for token in (0, 1)]
    cases = []
    for number, chance in enumerate(rng.beta(0.7, 0.7, count)):
        right = proposals[int(rng.random() > chance)]
        window = Window("", "", ("a", "b", str(number)), events=(Event(*right[:2]),))
        scores = (chance, 1 - chance)
        found = [Candidate(each, p, p > 0.5) for each, p in zip(proposals, scores, strict=True)]
        cases.append(Case(window, found, multi_type=False))
    return cases


@pytest.fixture(scope="module")
def tuners():
    return {noise: Tuner(made_up_cases(), Annotator(noise)) for noise in (0, 0.1, 0.5)}


def test_it_learns_that_one_answer_settles_both_words(tuners):
    tuner = tuners[0]
    f1, questions = tuner.play(tuner.for_price("learned", 0), price=0.01)
    assert f1 > 99
    assert questions <= 1.1 * 400  # of the 800 that there are


@pytest.mark.parametrize("noise", [0, 0.1])
def test_within_a_budget_it_beats_the_threshold_which_beats_chance(tuners, noise):
    tuner = tuners[noise]
    rules = ("learned", "threshold", "random", "never")
    results = [tuner.play(tuner.for_budget(rule, 0.5)) for rule in rules]
    learned, threshold, random, never = (result.f1 for result in results)
    assert learned > threshold + 2 > random + 2 > never + 2
    assert all(150 < result.questions <= 200 for result in results[:3])
    assert results[3].questions == 0


def test_asking_falls_as_the_price_rises():
    tuner = Tuner(made_up_cases(80), Annotator())
    for name in ("learned", "threshold"):
        asked = [
            tuner.play(tuner.for_price(name, price), price).questions for price in (0.1, 0.6, 3)
        ]
        assert asked[0] > asked[1] > asked[2] == 0


def test_it_pays_nothing_for_an_oracle_that_guesses(tuners):
    tuner = tuners[0.5]
    assert tuner.play(tuner.for_price("learned", 0.2), price=0.2).questions == 0


def test_it_disbelieves_a_noisy_no_to_what_it_is_sure_of(tuners):
    sure = made_up_cases(1)[0]
    first, second = sure.candidates
    sure.candidates = [first._replace(probability=0.98), second._replace(probability=0.02)]
    for noise, is_kept in ((0, False), (0.1, True)):
        rule = tuners[noise].for_price("learned", 0)
        belief = Belief(rule.models[0], sure.sentences[0])
        belief.update(0, False)
        assert (belief.marginals()[0] > rule.threshold) == is_kept


def test_no_text_is_played_by_a_model_that_saw_its_gold():
    cases = made_up_cases(60)
    rule = Tuner(cases, Annotator()).for_price("learned", 0)
    window = cases[0].window
    cases[0] = Case(Window("", "", window.tokens), cases[0].candidates, multi_type=False)
    again = Tuner(cases, Annotator()).for_price("learned", 0)
    pairs = zip(rule.models, again.models, strict=True)
    unchanged = [np.array_equal(one.weights, other.weights) for one, other in pairs]
    assert unchanged == [fold == fold_of(cases[0], FOLDS) for fold in range(FOLDS)]


@pytest.fixture(scope="module")
def extractor(tmp_path_factory, ambiguous):
    run = tmp_path_factory.mktemp("extractor")
    settings = {"encoder": "lexical", "epochs": 1, "epoch_tokens": 2500, "hidden": 32}
    settings |= {"batch_tokens": 60, "averaging": 0, "learning_rate": 1e-2}
    options = {"settings": settings, "env_arguments": {"corpus": ambiguous}}
    loregym.train("EventExtraction-v0", run, reward="supervised", **options)
    return run


@pytest.mark.slow
def test_a_run_improves_its_extractor_through_the_env(extractor, ambiguous, tmp_path, monkeypatch):
    plain = loregym.evaluate(extractor, ENV, split="test")
    assert plain["questions"] == 0
    assert 70 < plain["TC"]["f1"] < 92
    options = {"agent": "asker", "start_from": extractor}
    loregym.train(ENV, tmp_path / "never", settings={"rule": "never"}, **options)
    never = loregym.evaluate(tmp_path / "never", split="test")
    assert [never[name] for name in ("TC", "AC+", "questions")] == [plain["TC"], plain["AC+"], 0]

    run = tmp_path / "learned"
    loregym.train(ENV, run, **options)
    scores = loregym.evaluate(run, split="test")
    assert scores["TC"]["f1"] == scores["AC+"]["f1"] == 100
    assert 0 < scores["questions_per_sentence"] < 0.8
    assert loregym.evaluate(run, split="test", price=3)["questions"] == 0
    with pytest.raises(LoregymError, match="learned to ask an oracle, and plain text has none"):
        loregym.extract(run, text="Ada hired Bo.")

    monkeypatch.delattr(candidates, "read")  # All is in the cache now.
    assert loregym.evaluate(run, split="test") == scores
    env = gym.make(ENV, corpus=ambiguous, split="test", shuffle=False)
    act = loregym.load_policy(run, env)
    observation, info = env.reset(seed=0)
    while "events" not in info:
        action = act(observation)
        assert info["action_mask"][action]
        observation, *_, info = env.step(action)


@pytest.mark.slow
def test_misuse_is_explained(extractor, tmp_path):
    with pytest.raises(LoregymError, match="with --from"):
        loregym.train(ENV, tmp_path, agent="asker", env_arguments={"corpus": "embedded"})
    options = {"agent": "asker", "start_from": extractor}
    with pytest.raises(LoregymError, match="other labels than this env"):
        loregym.train(ENV, tmp_path, env_arguments={"corpus": "embedded"}, **options)
    with pytest.raises(LoregymError, match="plays only EventExtractionQuery-v0"):
        loregym.train("EventExtraction-v0", tmp_path, **options)


@pytest.mark.slow
def test_a_leaderboard_names_its_extractor(extractor, ambiguous, tmp_path, jobs_in_process):
    suite = tmp_path / "suite.toml"
    suite.write_text(SUITE.format(corpus=ambiguous))
    settings = {"from": str(extractor), "budget": 1.0}
    loregym.run_suite(suite, tmp_path, agents=["asker"], settings=settings, seeds=1)
    (table,) = loregym.build_leaderboard(tmp_path, tmp_path / "board", suites=[suite]).tables
    (row,) = table.groups["Not trained here; questions per sentence up to 1"]
    assert "started from a run of transformer-supervised; saw its extractor's scores" in row.note
