"""What users stored with a release still opens. `store.py` made the folder `0.3.0`."""

import importlib.util
import json
import shutil
from contextlib import chdir
from functools import cache
from pathlib import Path

import gymnasium as gym
import pytest
from safetensors.numpy import load_file

import loregym
from loregym.wiki_cache import load_oracle
from loregym.wiki_cache.pages import load_pages
from loregym.wrappers import Demonstrations, GAILReward

HERE = Path(__file__).parent
SCORES = json.loads((HERE / "0.3.0" / "scores.json").read_text())


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE / "0.3.0", tmp_path / "stored"))


@pytest.fixture(params=SCORES)
def run(request, stored):
    if request.param == "paper" and not importlib.util.find_spec("en_core_web_sm"):
        pytest.skip("needs spaCy's English pipeline")
    return Path("runs", request.param)


def test_a_run_scores_as_it_did(run):
    assert loregym.evaluate(run, split="test", episodes=50) == SCORES[run.name]


@pytest.fixture(scope="module")
def resumed(tmp_path_factory):
    """A function that resumes a copy of a stored run, once. It returns the folder and the curve."""
    folder = shutil.copytree(HERE / "0.3.0", tmp_path_factory.mktemp("resumed") / "stored")

    @cache
    def resume(name):
        run = Path("runs", name)
        with chdir(folder):
            env = json.loads((run / "run.json").read_text())["env"]
            return folder / run, loregym.train(env, run, resume=True)

    return resume


@pytest.mark.slow
def test_a_stopped_run_resumes(run, resumed):
    (first,) = json.loads((run / "history.json").read_text())
    _, (kept, added) = resumed(run.name)
    assert (kept.steps, kept.score) == (first["steps"], first["score"])
    assert added.steps > kept.steps
    assert added.score >= 0.8 * kept.score > 0


@pytest.mark.parametrize("agent", ["ppo", "dqn", "transformer"])
def test_a_run_extracts(stored, agent):
    (line,) = loregym.extract(f"runs/{agent}", text="Borg fired Cai today.")
    (event,) = line["event_mentions"]
    assert event["event_type"] == "Dismiss"
    assert [argument["text"] for argument in event["arguments"]] == ["Borg", "Cai"]


def test_no_output_replaces_a_file_of_the_run(stored):
    with pytest.raises(loregym.LoregymError, match="would change the input"):
        loregym.write_events("runs/dqn", text="Hello.", out="runs/dqn/run.json", overwrite=True)
    with pytest.raises(loregym.LoregymError, match="would change the input"):
        loregym.evaluate("runs/dqn", predictions="runs/dqn/best.safetensors", overwrite=True)


def test_entries_are_ranked(stored):
    board = loregym.build_leaderboard("entries", "site")
    rows = [row for table in board.tables for rows in table.groups.values() for row in rows]
    assert not board.rejected
    assert {row.name for row in rows} == {"ppo-env", "random"}


def test_demonstrations_teach_a_discriminator(stored):
    demonstrations = Demonstrations.load("demonstrations.safetensors")
    fresh = Demonstrations.record(gym.make("CorpseBandit-v0"), 20)
    assert demonstrations.observations.tolist() == fresh.observations.tolist()
    assert demonstrations.actions.tolist() == fresh.actions.tolist()
    env = GAILReward(gym.make("CorpseBandit-v0"), demonstrations, train_every=1)
    env.reset(seed=0)
    assert -1 < env.step(0)[1] < 1


def test_a_wiki_store_and_its_answers_open(stored, monkeypatch):
    monkeypatch.setenv("LOREGYM_DATA", "data")
    assert load_pages()["fire ant"].startswith("The fire ant is resistant to fire.")
    (answer,) = load_oracle("answers.json").answer(["fire ant"], "resists")
    assert answer.kinds == {"fire"}


def test_a_run_of_release_0_1_scores_as_it_did(tmp_path):
    run = shutil.copytree(HERE / "run-0.1", tmp_path / "run")
    (point,) = loregym.train("EventDetection-v0", run, resume=True)
    assert loregym.evaluate(run)["TC"]["f1"] == pytest.approx(point.dev["TC"]) != 0


def test_a_run_stored_without_a_precision_goes_on_in_fp32():
    from loregym.runs.folder import RunFolder

    assert RunFolder(HERE / "run-0.1").config().settings.precision == "fp32"


@pytest.mark.parametrize("agent", ["ppo", "transformer"])
@pytest.mark.slow
def test_full_tables_of_weights_are_kept_where_a_new_run_would_have_smaller_ones(
    stored, resumed, monkeypatch, agent
):
    run = Path("runs", agent)
    env = json.loads((run / "run.json").read_text())["env"]
    usual, _ = resumed(agent)
    monkeypatch.setattr("loregym.wrappers.discriminator.MAX_OUTPUTS", 0)
    monkeypatch.setattr("loregym.agents.extractors.layers.TagTransitions.MAX_ROWS", 0)
    assert loregym.evaluate(run, split="test", episodes=50) == SCORES[agent]
    loregym.train(env, run, resume=True)
    expected = load_file(Path(usual, "checkpoint.safetensors"))
    weights = load_file(run / "checkpoint.safetensors")
    assert all((weights[name] == weight).all() for name, weight in expected.items())
