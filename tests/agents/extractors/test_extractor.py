"""Whole windows and single steps give the same events."""

import shutil
from dataclasses import replace

import gymnasium as gym
import pytest
import torch
from PIL import Image

import loregym
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.trainer import Trainer
from loregym.agents.interfaces import load_agent
from loregym.corpora import Corpus, Window, load_corpus
from loregym.envs.infos import split_info


def envs_and_extractor(agent, count, env_id="EventExtraction-v0", strategy=None, **arguments):
    """A half-trained extractor, which makes decisions of every kind and is unsure of many."""
    windows = (*load_corpus("embedded").windows("dev")[::15], Window("empty", "empty", ()))
    schema = gym.make(env_id).unwrapped.task.schema
    if strategy:
        schema = replace(
            schema, strategy=strategy, role_layers=(schema.role_names[:3], schema.role_names[3:])
        )
    corpus = Corpus("few", {"train": windows})
    envs = gym.make_vec(env_id, count, corpus=corpus, schema=schema, shuffle=False, **arguments)
    torch.manual_seed(0)
    brief = {
        "epochs": 1,
        "epoch_tokens": 7000,
        "batch_tokens": 100,
        "learning_rate": 0.007,
        "tag_rule": "weighted",
    }
    settings = load_agent(agent).settings_class(encoder="lexical", hidden=32, **brief)
    extractor = Extractor.untrained(
        load_agent(agent).network_class, envs.task.batch.process, settings, windows
    )
    Trainer(extractor, settings, windows, "supervised").train_to_checkpoint(0, lambda: None)
    return envs, extractor, windows


@pytest.mark.parametrize(
    "task",
    [{}, {"strategy": "tagging"}, {"gold_entities": True}, {"env_id": "ArgumentExtraction-v0"}],
    ids=str,
)
@pytest.mark.slow
def test_steps_in_the_env_give_the_events_of_whole_windows(agent, task):
    envs, extractor, windows = envs_and_extractor(agent, 3, **task)
    policy = extractor.policy(envs)
    stepped = {}
    observations, info = envs.reset(seed=0)
    while len(stepped) < len(windows):
        actions = policy(observations)
        assert info["action_mask"][range(3), actions].all()
        observations, _, _, _, info = envs.step(actions)
        for env_info in split_info(info, 3):
            if "events" in env_info:
                stepped[env_info["window_id"]] = (env_info["entities"], env_info["events"])
    found = [rollout.episode.found for rollout in extractor.play(windows)]
    assert [stepped[w.id] for w in windows] == [(tuple(f.entities), tuple(f.events)) for f in found]
    assert sum(len(event.arguments) for f in found for event in f.events) > 3


@pytest.mark.slow
def test_gold_labels_change_no_prediction(agent):
    _, extractor, windows = envs_and_extractor(agent, 1)
    bare = [replace(window, entities=(), events=(), gold_offsets=()) for window in windows]
    assert [r.moves for r in extractor.play(windows)] == [r.moves for r in extractor.play(bare)]


@pytest.mark.slow
def test_a_stored_run_acts_in_gym_make_and_extracts_without_its_corpus(fit, toy, tmp_path, agent):
    corpus = shutil.copytree(toy, tmp_path / "corpus")
    fit(tmp_path / "run", agent, "supervised", {"epochs": 3}, arguments={"corpus": str(corpus)})
    loregym.evaluate(tmp_path / "run", gif=tmp_path / "film.gif")
    with Image.open(tmp_path / "film.gif") as film:
        assert film.n_frames > 3
    with pytest.raises(loregym.LoregymError, match="trained for the goal 'events'"):
        loregym.evaluate(tmp_path / "run", "EventDetection-v0")
    shutil.rmtree(corpus)

    env = gym.make("EventExtraction-v0", corpus=toy, split="test")
    policy = loregym.load_policy(tmp_path / "run", env)
    for window in range(10):
        observation, _ = env.reset(options={"window": window})
        over = False
        while not over:
            observation, reward, over, _, _ = env.step(policy(observation))
            assert reward == 1

    envs = gym.make_vec("EventExtraction-v0", 2, "sync", corpus=toy)
    observations, _ = envs.reset(seed=0)
    actions = loregym.load_policy(tmp_path / "run", envs)(observations)
    assert tuple(actions) == envs.call("expert_action")

    (line,) = loregym.extract(tmp_path / "run", text="today Ada hired Bo.")
    (event,) = line["event_mentions"]
    assert event["event_type"] == "Hire"
    assert (event["trigger"]["char_start"], event["trigger"]["char_end"]) == (10, 15)
    arguments = {(argument["role"], argument["text"]) for argument in event["arguments"]}
    assert arguments == {("Employer", "Ada"), ("Employee", "Bo")}
    assert 0.5 < event["confidence"] <= 1
