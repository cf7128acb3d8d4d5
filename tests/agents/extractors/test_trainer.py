import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import loregym
from loregym.agents.extractors import trainer


def same_weights(one, other):
    first, second = (load_file(folder / "checkpoint.safetensors") for folder in (one, other))
    return first.keys() == second.keys() and all(
        np.array_equal(first[key], second[key]) for key in first
    )


@pytest.mark.parametrize("reward", ["gail", "env", "supervised"])
@pytest.mark.slow
def test_each_extractor_learns_from_each_reward(fit, tmp_path, agent, reward):
    fit(tmp_path, agent, reward)
    assert loregym.evaluate(tmp_path, split="test")["AC+"]["f1"] >= 95


@pytest.mark.parametrize(
    ("env", "arguments", "metric"),
    [
        ("EventDetection-v0", {}, "TC"),
        ("ArgumentExtraction-v0", {}, "AC+"),
        ("EventExtraction-v0", {"gold_entities": True}, "AC+"),
    ],
)
@pytest.mark.slow
def test_the_other_tasks_are_learned(fit, tmp_path, env, arguments, metric):
    fit(tmp_path, "transformer", env=env, arguments=arguments)
    assert loregym.evaluate(tmp_path, split="test")[metric]["f1"] >= 95


@pytest.mark.slow
def test_the_expert_reaches_the_agent_only_through_the_gail_reward(
    fit, tmp_path, monkeypatch, agent, toy
):
    """With the reward held at 0, other gold labels must give the very same policy."""
    monkeypatch.setattr(trainer, "gail_reward", lambda logits: torch.zeros_like(logits))
    swapped = shutil.copytree(toy, tmp_path / "corpus")
    lines = [json.loads(line) for line in (swapped / "train.jsonl").read_text().splitlines()]
    for line in lines[20:]:  # The first ones keep the schema the same.
        line["event_mentions"] = []
    (swapped / "train.jsonl").write_text("\n".join(map(json.dumps, lines)))
    policies = []
    for name, corpus in (("one", toy), ("other", str(swapped))):
        history = fit(tmp_path / name, agent, settings={"epochs": 1}, arguments={"corpus": corpus})
        assert history[-1].dev["AC"] < 30
        policies.append(load_file(tmp_path / name / "best.safetensors"))
    assert all(np.array_equal(weight, policies[1][name]) for name, weight in policies[0].items())


@pytest.mark.slow
def test_a_resumed_run_ends_as_an_undisturbed_one(fit, tmp_path, agent):
    def interrupt(done, total, point):
        if done > 0.7 * total:
            raise KeyboardInterrupt

    short = {"epochs": 2}
    fit(tmp_path / "whole", agent, settings=short)
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "stopped", agent, settings=short, progress=interrupt)
    assert len(fit(tmp_path / "stopped", agent, settings=short, resume=True)) == 2
    assert same_weights(tmp_path / "whole", tmp_path / "stopped")
    fit(tmp_path / "other", agent, settings=short, seed=1)
    assert not same_weights(tmp_path / "whole", tmp_path / "other")
    with pytest.raises(loregym.LoregymError, match="hidden=8"):
        fit(tmp_path / "whole", agent, settings=short | {"hidden": 8}, resume=True)


def test_an_epoch_repeats_a_small_corpus(fit, tmp_path):
    def steps(epoch_tokens):
        settings = {"epochs": 1, "epoch_tokens": epoch_tokens}
        (checkpoint,) = fit(tmp_path / str(epoch_tokens), "transformer", "supervised", settings)
        return checkpoint.steps

    assert steps(1500) == 3 * steps(0)  # The toy corpus has about 600 tokens.


def test_the_transformer_is_the_default_on_extraction_and_its_run_is_plain(toy, tmp_path):
    loregym.train(
        "EventExtraction-v0",
        tmp_path,
        env_arguments={"corpus": toy, "encoder": "lexical"},
        settings={"epochs": 1, "epoch_tokens": 0},
    )
    config = json.loads((tmp_path / "run.json").read_text())
    assert (config["agent"], config["reward"], config["settings"]["encoder"]) == (
        "transformer",
        "supervised",
        "lexical",
    )
    files = {
        path.suffix
        for path in tmp_path.iterdir()
        if path.is_file() and not path.name.startswith(".")
    }
    assert files == {".json", ".safetensors", ".png", ".html"}


@pytest.mark.parametrize(
    ("env", "request_", "named"),
    [
        ("EventExtraction-v0", {"settings": {"steps": 100}}, "no setting 'steps'.*--agent ppo"),
        ("EventExtraction-v0", {"settings": {"epochs": 0}}, "epochs"),
        ("EventExtraction-v0", {"settings": {"learning_rate": float("inf")}}, "learning_rate"),
        ("EventExtraction-v0", {"settings": {"gail.memory": 5}}, "gail.memory"),
        ("EventExtraction-v0", {"reward": "env", "settings": {"gail.hidden": 5}}, "only to gail"),
        (
            "EventExtraction-v0",
            {"reward": "supervised", "settings": {"tag_rule": "q"}},
            "only to learning",
        ),
        (
            "EventExtraction-v0",
            {"agent": "ppo", "reward": "supervised"},
            "wrong reward for the ppo agent",
        ),
        (
            "EventExtraction-v0",
            {"agent": "paper", "settings": {"parser": "nowhere"}},
            "spacy download",
        ),
        ("EventExtraction-v0", {"env_arguments": {"reward": "sparse"}}, "for each decision"),
        (
            "EventExtraction-v0",
            {"agent": "paper", "settings": {"parser": "numpy"}},
            "no pipeline 'numpy'",
        ),
        (
            "EventExtraction-v0",
            {"settings": {"tuned_layers": 2}},
            "does nothing with encoder=lexical",
        ),
        (
            "EventExtraction-v0",
            {"env_arguments": {"encoder": "lexical"}, "settings": {"encoder": "b"}},
            "two encoders",
        ),
        ("CorpseBandit-v0", {"agent": "transformer"}, "cannot train on CorpseBandit"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(tmp_path, env, request_, named):
    with pytest.raises(loregym.LoregymError, match=named):
        loregym.train(env, tmp_path / "run", **request_)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_smaller_tables_of_a_large_schema_learn_too(fit, tmp_path, monkeypatch):
    monkeypatch.setattr("loregym.wrappers.discriminator.MAX_OUTPUTS", 0)
    monkeypatch.setattr("loregym.agents.extractors.layers.TagTransitions.MAX_ROWS", 0)
    fit(tmp_path, "transformer")
    assert len(load_file(tmp_path / "best.safetensors")["network.transitions.weight"]) == 3
    assert loregym.evaluate(tmp_path, split="test")["AC+"]["f1"] >= 95
