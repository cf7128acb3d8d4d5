import json
import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import loregym
from loregym.storage import locked
from loregym.training import loop
from loregym.training.configuration import Request, new_config
from loregym.wrappers.discriminator import Discriminator

ENV = "EventExtraction-v0"


@pytest.fixture(scope="module")
def train(toy, quick):
    def run(folder, settings=(), **choices):
        arguments = {"corpus": toy, "encoder": "lexical"} | choices.pop("env_arguments", {})
        base = dict(quick)
        if choices.get("reward") == "env":
            del base["gail"]
        choices.setdefault("agent", "ppo")
        return loregym.train(
            ENV, folder, env_arguments=arguments, settings=base | dict(settings), **choices
        )

    return run


@pytest.fixture(scope="module")
def finished(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "ppo"
    train(folder)
    return folder


def same_weights(one, other, name="checkpoint.safetensors"):
    first = load_file(one / name)
    second = load_file(other / name)
    if first.keys() != second.keys():
        return False
    return all(np.array_equal(first[key], second[key]) for key in first)


@pytest.mark.slow
def test_ppo_learns_from_the_gail_reward(finished):
    assert json.loads((finished / "run.json").read_text())["reward"] == "gail"
    assert loregym.evaluate(finished, split="test")["AC+"]["f1"] >= 95


@pytest.mark.parametrize(("agent", "reward"), [("ppo", "env"), ("dqn", "gail"), ("dqn", "env")])
@pytest.mark.slow
def test_the_other_agents_and_rewards_learn(train, tmp_path, agent, reward):
    train(tmp_path, agent=agent, reward=reward)
    assert loregym.evaluate(tmp_path, split="test")["AC+"]["f1"] >= 95


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
@pytest.mark.slow
def test_with_the_gail_reward_held_at_zero_nothing_is_learned(train, tmp_path, monkeypatch, agent):
    monkeypatch.setattr(
        Discriminator,
        "reward",
        lambda self, observations, *_: np.zeros(len(observations), np.float32),
    )
    history = train(tmp_path, agent=agent, reward="gail")
    assert max(point.dev["TC"] for point in history) < 35
    assert max(point.dev["AC"] for point in history) < 15


@pytest.mark.slow
def test_a_run_is_plain_versioned_and_has_its_curves(finished):
    names = {path.name for path in finished.iterdir() if not path.name.startswith(".")}
    assert names == {
        "run.json",
        "history.json",
        "best.safetensors",
        "checkpoint.safetensors",
        "trained_text.safetensors",
        "calibration.json",
        "report.html",
        "curve.png",
        "tensorboard",
    }
    assert json.loads((finished / "run.json").read_text())["format"] == 2
    history = json.loads((finished / "history.json").read_text())
    assert [point["steps"] for point in history] == [8192, 16384, 24576]
    logged = EventAccumulator(str(finished / "tensorboard")).Reload().Scalars("dev/AC")
    assert [event.value for event in logged] == pytest.approx(
        [point["dev"]["AC"] for point in history]
    )
    with Image.open(finished / "curve.png") as picture:
        assert picture.size == (900, 340)


@pytest.mark.slow
def test_the_best_checkpoint_is_chosen_on_dev_by_the_scorer(train, tmp_path, monkeypatch):
    splits = []
    scores = iter([0, 10, 30, 20])

    def dev_score(policy, env_id, env_arguments, episodes):
        splits.append(env_arguments["split"])
        score = next(scores)
        return {"TC": score}, score

    def keep_second(done, total, point):
        if point and point.score == 30:
            shutil.copytree(tmp_path / "run", tmp_path / "second")

    monkeypatch.setattr(loop, "dev_score", dev_score)
    monkeypatch.setattr("loregym.training.small_dev.MIN_DEV_EVENTS", 10)
    train(tmp_path / "run", {"steps": 6144}, progress=keep_second)
    assert set(splits) == {"dev"}
    assert same_weights(tmp_path / "run", tmp_path / "second", "best.safetensors")
    assert not same_weights(tmp_path / "run", tmp_path / "second")


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
@pytest.mark.slow
def test_a_resumed_run_ends_as_an_undisturbed_one(train, tmp_path, agent):
    def interrupt(done, total, point):
        if done > 4500:
            raise KeyboardInterrupt

    short = {"steps": 6144, "gamma": 0.5}
    train(tmp_path / "whole", short, agent=agent)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "stopped", short, agent=agent, progress=interrupt)
    assert len(loregym.train(ENV, tmp_path / "stopped", resume=True)) == 3
    assert same_weights(tmp_path / "whole", tmp_path / "stopped")
    train(tmp_path / "other", short, agent=agent, seed=1)
    assert not same_weights(tmp_path / "whole", tmp_path / "other")


def test_nothing_is_overwritten(train, finished, tmp_path):
    before = (finished / "checkpoint.safetensors").read_bytes()
    (tmp_path / "thesis.tex").write_text("mine")
    for call, named in (
        (lambda: train(finished), "already holds a run"),
        (lambda: train(tmp_path, resume=True), "not empty"),
        (lambda: train(finished, resume=True, agent="dqn"), "agent='dqn'"),
        (lambda: train(finished, {"gamma": 0.3}, resume=True), "gamma=0.3"),
        (
            lambda: train(finished, resume=True, env_arguments={"corpus": "embedded"}),
            "corpus='embedded'",
        ),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            call()
    busy = tmp_path / "busy"
    with locked(busy, ""), pytest.raises(loregym.LoregymError, match="another process"):
        train(busy)
    assert len(train(finished, resume=True)) == 3
    assert (finished / "checkpoint.safetensors").read_bytes() == before


@pytest.mark.parametrize("name", ["rules", "keyword", "live"])
def test_a_folder_does_not_stand_in_for_the_oracle_of_its_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    stored = [
        new_config(Request("CorpseBandit-v0", env_arguments={"oracle": oracle}))
        for oracle in (name, f"./{name}")
    ]
    assert [config.env_arguments["oracle"] for config in stored] == [name, str(tmp_path / name)]


def test_a_run_does_not_resume_on_changed_data(train, toy, tmp_path):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    train(tmp_path / "run", {"steps": 512}, env_arguments={"corpus": corpus})
    (corpus / "train.jsonl").write_text((corpus / "train.jsonl").read_text().replace("Ada", "Eve"))
    with pytest.raises(loregym.LoregymError, match="data has changed"):
        loregym.train(ENV, tmp_path / "run", resume=True)


@pytest.mark.parametrize(
    ("choices", "named"),
    [
        ({"agent": "a2c"}, "a2c"),
        ({"reward": "sparse"}, "sparse"),
        ({"seed": -1}, "seed"),
        ({"settings": {"gama": 0.5}}, "gama"),
        ({"settings": {"gamma": "high"}}, "gamma"),
        ({"settings": {"n_epochs": 0}}, "n_epochs"),
        ({"settings": {"epsilon": 0.1}}, "only to dqn"),
        ({"agent": "dqn", "settings": {"exploration_fraction": 0.1}}, "exploration_fraction"),
        ({"reward": "env", "settings": {"demonstrations": "expert.safetensors"}}, "only to gail"),
        ({"env_arguments": {"split": "test"}}, "nothing held out"),
        ({"settings": {"steps": 0}}, "steps"),
        ({"settings": {"gail.hiden": [8]}}, "hiden"),
        ({"settings": {"forced_query": 0.25}}, "QueryAction"),
        ({"env_arguments": {"split": "valid"}}, "valid"),
    ],
)
def test_a_wrong_request_is_named_and_leaves_no_folder(train, tmp_path, choices, named):
    with pytest.raises(loregym.LoregymError, match=named):
        train(tmp_path / "run", **choices)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        ("run.json", lambda data: data[:200], "run.json"),
        ("run.json", lambda data: data.replace(b'"format": 2', b'"format": 3'), "newer loregym"),
        (
            "run.json",
            lambda data: data.replace(b'"EventExtraction-v0"', b'"planted:Env-v0"'),
            "unknown env",
        ),
        (
            "run.json",
            lambda data: data.replace(b'"corpus"', b'"gif": "planted.gif", "corpus"'),
            "gif",
        ),
        ("best.safetensors", lambda data: data[:-9], "best.safetensors is damaged"),
    ],
)
def test_a_damaged_or_hostile_run_is_refused_and_executes_nothing(
    finished, tmp_path, monkeypatch, name, change, named
):
    (tmp_path / "planted.py").write_text("raise SystemExit('executed')")
    monkeypatch.syspath_prepend(tmp_path)
    run = shutil.copytree(finished, tmp_path / "run")
    (run / name).write_bytes(change((run / name).read_bytes()))
    with pytest.raises(loregym.LoregymError, match=named):
        loregym.evaluate(run)


def test_a_run_keeps_its_schema_on_another_corpus_and_refuses_another_encoder(finished):
    assert loregym.evaluate(finished, corpus="embedded", episodes=5)["TC"]["matched"] == 0
    with pytest.raises(loregym.LoregymError, match="encoder"):
        loregym.evaluate(finished, encoder="sentence-transformers/all-MiniLM-L6-v2")
    with pytest.raises(loregym.LoregymError, match="do not fit"):
        loregym.evaluate(finished, "EventDetection-v0")


def test_a_run_is_not_scored_as_held_out_on_what_it_was_trained_on(finished, toy, tmp_path):
    shutil.copy(f"{toy}/train.jsonl", tmp_path / "test.jsonl")
    shutil.copy(f"{toy}/test.jsonl", tmp_path / "train.jsonl")
    # These documents are so short that only those with events count as copies.
    with_events = Path(toy, "train.jsonl").read_text().count('"event_type"')
    with pytest.raises(loregym.LoregymError, match=f"trained on {with_events} of the 120 windows"):
        loregym.evaluate(finished, corpus=tmp_path, split="test")
    assert loregym.evaluate(finished, corpus=tmp_path, split="all")["TC"]["f1"] > 90


def test_a_run_acts_in_the_users_own_loop(finished, toy):
    single = gym.make(ENV, corpus=toy, split="test")
    batched = gym.make_vec(ENV, 8, corpus=toy, split="test")
    for env in (single, batched):
        policy = loregym.load_policy(finished, env)
        observation, _ = env.reset(seed=0)
        for _ in range(4):
            action = policy(observation)
            assert np.array_equal(action, env.unwrapped.expert_action())
            observation = env.step(action)[0]


def test_a_trained_document_is_not_held_out_by_moving_it(train, tmp_path):
    notes = tmp_path / "notes"
    for i, name in enumerate(("dev", "a", "a", "b", "b")):
        folder = notes / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{i}.txt").write_text(f"They attacked {i} ports.")
        (folder / f"{i}.ann").write_text("T1\tAttack 5 13\tattacked\nE1\tAttack:T1\n")
    train(tmp_path / "run", {"steps": 1024}, env_arguments={"corpus": notes})
    (notes / "a").rename(notes / "test")
    (notes / "b").rename(notes / "train")
    leaked = r"was trained on [12] of the 2 windows in the test split"
    with pytest.raises(loregym.LoregymError, match=leaked):
        loregym.evaluate(tmp_path / "run", split="test")
    notes.rename(tmp_path / "moved")
    gone = "notes is gone; say where it is now with --corpus"
    with pytest.raises(loregym.LoregymError, match=gone):
        loregym.evaluate(tmp_path / "run")


def test_a_new_file_with_no_split_is_scored_whole(finished, toy):
    on_file = loregym.evaluate(finished, corpus=f"{toy}/test.jsonl")
    assert on_file == loregym.evaluate(finished, split="test")


def test_a_corpus_too_small_for_dev_trains_on_everything_when_asked(train, toy, tmp_path):
    lines = [line for line in Path(toy, "train.jsonl").read_text().splitlines() if "Attack" in line]
    (tmp_path / "two.jsonl").write_text("\n".join(lines[:2]))
    arguments = {"corpus": tmp_path / "two.jsonl", "format": "textee"}
    with pytest.raises(loregym.LoregymError, match="split=all"):
        train(tmp_path / "run", env_arguments=arguments)
    history = train(tmp_path / "run", {"steps": 8192}, env_arguments=arguments | {"split": "all"})
    assert history[-1].score == 100
    assert loregym.evaluate(tmp_path / "run", corpus="embedded", episodes=3)["TC"]["gold"] > 0


@pytest.mark.slow
def test_the_bandit_learns_from_qa_answers_what_holds_for_held_out_monsters(tmp_path):
    loregym.train("CorpseBandit-v0", tmp_path, settings={"steps": 61_440, "checkpoints": 1})
    result = loregym.evaluate(tmp_path, split="test", episodes=500)
    assert result["return"] >= 0.75
    assert "flan-t5-base" in result["oracle"]


@pytest.mark.slow
def test_gail_teaches_when_to_query_where_the_agent_could_stall_or_die(tmp_path):
    pytest.importorskip("minihack", reason="needs the nethack extra")
    loregym.train(
        "MiniHack-WeaponQuery-v0",
        tmp_path,
        reward="gail",
        settings={"steps": 16_384, "checkpoints": 1},
    )
    result = loregym.evaluate(tmp_path, split="test", episodes=40)
    assert result["return"] >= 8.5  # Trying and seeing gives under 5.
    assert result["first_attack_choice"] >= 0.9
