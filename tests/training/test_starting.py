"""`train --from`: what carries over, what is trained on, and what stays held out."""

import json
import shutil
from dataclasses import replace

import pytest
import torch
from typer.testing import CliRunner

import loregym
from loregym.agents.extractors.transfer import with_rehearsal
from loregym.cli import app
from loregym.corpora import load_corpus, write_textee
from loregym.errors import LoregymError
from loregym.runs.folder import RunFolder
from loregym.runs.trained import TrainedAgent

ENV = "EventExtraction-v0"
SMALL = {
    "encoder": "lexical",
    "hidden": 32,
    "batch_tokens": 48,
    "epoch_tokens": 0,
    "learning_rate": 5e-3,
    "epochs": 4,
}
STILL = {"learning_rate": 1e-12, "epochs": 1}


def write(folder, **splits):
    folder.mkdir()
    for split, windows in splits.items():
        write_textee(folder / f"{split}.jsonl", windows)
    return str(folder)


def without(event_type, windows):
    return [w for w in windows if all(event.type != event_type for event in w.events)]


def train(out, corpus, settings=(), **options):
    arguments = {"corpus": corpus} if corpus else {}
    return loregym.train(ENV, out, env_arguments=arguments, settings=dict(settings), **options)


@pytest.fixture(scope="module")
def splits(toy):
    return load_corpus(toy).splits


@pytest.fixture(scope="module")
def hiring(splits, tmp_path_factory):
    """A run that knows no attacks. Their labels sort first, so they will renumber all others."""
    folder = tmp_path_factory.mktemp("hiring")
    corpus = write(folder / "corpus", **{k: without("Attack", v) for k, v in splits.items()})
    train(folder / "run", corpus, SMALL | {"epochs": 6}, reward="supervised")
    return folder / "run"


def test_what_was_learned_survives_new_labels_and_words(hiring, toy, splits, tmp_path):
    train(tmp_path, toy, STILL, start_from=hiring)
    old = TrainedAgent(hiring).text_player()
    new = TrainedAgent(tmp_path).text_player()
    assert new.process.actions.names.index("type:Hire") != old.process.actions.names.index(
        "type:Hire"
    )
    windows = [window for window in without("Attack", splits["test"]) if window.events]
    for rollout, window in zip(new.play(windows), windows, strict=True):
        assert tuple(rollout.episode.outcome()["events"]) == window.events


def test_a_grown_schema_is_learned_with_the_earlier_runs_settings(hiring, toy, tmp_path):
    history = train(tmp_path, toy, {"epochs": 4}, start_from=hiring)
    config = RunFolder(tmp_path).config()
    assert (config.reward, config.settings.hidden, len(history)) == ("supervised", 32, 4)
    assert loregym.evaluate(tmp_path, split="test")["AC+"]["f1"] >= 95


def test_the_paper_agent_has_a_row_name_for_each_of_its_tables(hiring, toy, splits, tmp_path):
    pytest.importorskip("en_core_web_sm")
    corpus = RunFolder(hiring).config().env_arguments["corpus"]
    train(tmp_path / "a", corpus, SMALL | STILL, agent="paper", reward="supervised")
    train(tmp_path / "b", toy, STILL, start_from=tmp_path / "a", seed=1)
    old, new = (TrainedAgent(tmp_path / name).text_player() for name in "ab")
    for name, weight in new.network.named_parameters():
        earlier = old.network.get_parameter(name)
        assert name in new.network.TABLES or torch.allclose(weight, earlier), name
    rows = [player.process.types["Hire"] for player in (old, new)]
    assert torch.allclose(old.network.action.weight[rows[0]], new.network.action.weight[rows[1]])


def test_a_window_with_changed_labels_counts_as_new(hiring, splits):
    first, second = [window for window in without("Attack", splits["train"]) if window.events][:2]
    windows = [first, replace(second, events=()), splits["test"][0]]
    assert RunFolder(hiring).trained_text().are_new(windows) == [False, True, True]


def test_rehearsal_matches_the_new_text_in_length(splits):
    windows = [window for window in splits["train"] if len(window.tokens) == 5][:20]
    is_new = [number < 3 for number in range(20)]
    assert with_rehearsal(windows, is_new, 0, seed=0)[:3] == windows[:3]
    assert len(with_rehearsal(windows, is_new, 0, seed=0)) == 6
    assert len(with_rehearsal(windows, is_new, 50, seed=0)) == 10
    assert with_rehearsal(windows, [False] * 20, 0, seed=0) == windows


def test_text_that_only_the_earlier_run_saw_is_not_held_out(hiring, splits, tmp_path):
    held_out = {"dev": splits["dev"], "test": splits["test"]}
    attacks = write(tmp_path / "attacks", train=without("Hire", splits["train"]), **held_out)
    train(tmp_path / "run", attacks, STILL, start_from=hiring)
    hires = [window for window in without("Attack", splits["train"]) if window.events]
    leaky = write(tmp_path / "leaky", train=splits["test"], dev=splits["dev"], test=hires)
    with pytest.raises(LoregymError, match=f"trained on {len(hires)} of the {len(hires)} windows"):
        loregym.evaluate(tmp_path / "run", corpus=leaky, split="test")
    with pytest.raises(LoregymError, match="in the test split, the first in 'train"):
        train(tmp_path / "again", leaky, STILL, start_from=hiring)
    assert not (tmp_path / "again").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"hidden": 8}}, "hidden=8: its weights are for 32"),
        ({"agent": "ppo"}, "weights of a transformer agent"),
    ],
)
def test_another_network_is_refused(hiring, toy, tmp_path, options, message):
    with pytest.raises(LoregymError, match=message):
        train(tmp_path, toy, start_from=hiring, **options)


def test_the_command_resumes_only_from_the_same_weights(hiring, tmp_path):
    earlier = shutil.copytree(hiring, tmp_path / "earlier")
    command = ["train", ENV, "--out", str(tmp_path / "run"), "--from", str(earlier)]
    result = CliRunner().invoke(app, command)
    assert result.exit_code == 0, result.output
    assert len(json.loads((tmp_path / "run" / "history.json").read_text())) == 2
    with pytest.raises(LoregymError, match="this run started from"):
        train(tmp_path / "run", None, start_from=hiring, resume=True)


def test_an_sb3_agent_starts_with_the_earlier_weights(tmp_path):
    brief = {"steps": 64, "n_envs": 1, "n_steps": 64, "batch_size": 64, "checkpoints": 1}
    loregym.train("CartPole-v1", tmp_path / "a", settings=brief)
    still = {"learning_rate": 1e-12}
    loregym.train("CartPole-v1", tmp_path / "b", start_from=tmp_path / "a", seed=1, settings=still)
    old, new = (RunFolder(tmp_path / name).best().weights for name in "ab")
    assert all(torch.allclose(old[name], new[name]) for name in old)


def test_a_tiny_dev_does_not_choose_the_checkpoint(toy, tmp_path, monkeypatch, caplog):
    scores = iter([0, 90, 10])  # The first is the check that dev can be played.
    monkeypatch.setattr("loregym.training.loop.dev_score", lambda *_, **__: ({}, next(scores)))
    monkeypatch.setattr("loregym.training.checkpoints.draw_curve", lambda *_: None)
    train(tmp_path, toy, SMALL | {"epochs": 2}, reward="supervised")
    folder = RunFolder(tmp_path)
    last, _ = folder.checkpoint()
    assert all(torch.equal(x, last[f"policy.{name}"]) for name, x in folder.best().weights.items())
    assert "cannot show whether a change helped" in caplog.text


def test_monsters_that_the_earlier_run_saw_are_not_held_out(tmp_path):
    brief = {"steps": 64, "n_envs": 1, "n_steps": 64, "batch_size": 64, "checkpoints": 1}
    loregym.train("CorpseBandit-v0", tmp_path / "a", settings=brief | {"dev_episodes": 2})
    options = {"start_from": tmp_path / "a", "env_arguments": {"split_seed": 1}}
    with pytest.raises(LoregymError, match="split_seed=1 is not held out"):
        loregym.train("CorpseBandit-v0", tmp_path / "b", **options)
    with pytest.raises(LoregymError, match="was not trained on a corpus"):
        loregym.train(ENV, tmp_path / "b", start_from=tmp_path / "a")
    assert not (tmp_path / "b").exists()


def test_a_run_that_makes_other_decisions_reads_all_the_text(splits, tmp_path):
    fewer = write(tmp_path / "fewer", **{**splits, "train": splits["train"][:-2]})
    grown = write(tmp_path / "grown", **splits)
    options = {"settings": SMALL | STILL, "env_arguments": {"corpus": fewer}}
    loregym.train("EventDetection-v0", tmp_path / "triggers", **options)
    totals = set()

    def progress(done, total, point):
        totals.add(total)

    settings = STILL | {"rare_examples": 0}
    train(tmp_path / "events", grown, settings, start_from=tmp_path / "triggers", progress=progress)
    assert totals == {len(splits["train"])}


def test_a_users_reward_is_not_dropped_in_silence(tmp_path):
    brief = {"steps": 64, "n_envs": 1, "n_steps": 64, "batch_size": 64, "checkpoints": 1}
    train(tmp_path / "a", None, brief | {"dev_episodes": 2}, reward=lambda decision: 0.0)
    with pytest.raises(LoregymError, match="learned from the reward function"):
        train(tmp_path / "b", None, start_from=tmp_path / "a")
