"""A role with types that never have it in training is legal where asked for, but unlikely."""

import json

import gymnasium as gym
import numpy as np
import pytest
import torch

import loregym
from loregym.agents.extractors.batches import Decisions
from loregym.agents.extractors.layers import with_prior
from loregym.corpora import load_corpus
from loregym.corpora.formats.brat.configuration import declared_pairs
from loregym.evaluation.corpus_stats import corpus_stats

ENV = "EventExtraction-v0"
BRIEF = {"epochs": 1, "hidden": 16, "epoch_tokens": 1200, "learning_rate": 0.02, "batch_tokens": 40}
ENTITIES = {"Ada": "Person", "Bo": "Person", "Cy": "Person", "Acme": "Firm", "Zeta": "Firm"}
EVENTS = {"hired": "Hire", "sued": "Sue"}
TRAIN = [
    "Acme/Agent hired Ada/Hiree",
    "Zeta/Agent hired Bo/Hiree",
    "Acme/Agent hired Cy/Hiree",
    "Acme/Agent sued Zeta/Target",
    "Zeta/Agent sued Acme/Target",
]
# In training no Person is an Agent, and no Hire has a Target.
DEV = ["Ada/Agent hired Bo/Hiree", "Zeta/Agent hired Acme/Target"]


def write_document(path, sentence):
    words = []
    lines = []
    arguments = []
    for number, marked in enumerate(sentence.split(), 1):
        word, _, role = marked.partition("/")
        start = sum(len(earlier) + 1 for earlier in words)
        words.append(word)
        label = (ENTITIES | EVENTS)[word]
        lines.append(f"T{number}\t{label} {start} {start + len(word)}\t{word}")
        if word in EVENTS:
            arguments.insert(0, f"{label}:T{number}")
        elif role:
            arguments.append(f"{role}:T{number}")
    path.with_suffix(".txt").write_text(" ".join(words) + " .\n")
    path.with_suffix(".ann").write_text("\n".join([*lines, f"E1\t{' '.join(arguments)}\n"]))


@pytest.fixture
def corpus(tmp_path):
    for split, sentences in (("train", TRAIN), ("dev", DEV), ("test", ["Zeta/Agent hired Cy"])):
        folder = tmp_path / "corpus" / split
        folder.mkdir(parents=True)
        for number, sentence in enumerate(sentences):
            write_document(folder / f"{split}{number}", sentence)
    return tmp_path / "corpus"


def expert_recall(corpus, **arguments):
    scores = loregym.evaluate("expert", ENV, split="dev", corpus=corpus, **arguments)
    return scores["AC"]["recall"]


@pytest.mark.parametrize("nested", [False, True])
def test_unseen_pairs_are_legal_only_where_asked_for(corpus, nested):
    options = {"corpus_options": {"nested": nested}}
    assert expert_recall(corpus, **options) == 50
    assert expert_recall(corpus, unseen_pairs=True, **options) == 100


def test_a_tagged_role_is_legal_in_another_event_type(corpus):
    with (corpus / "train" / "train0.ann").open("a") as file:
        file.write("E2\tHire:T2 Hiree:T1\n")  # No choice among entities can give a second role.
    assert gym.make(ENV, corpus=corpus).unwrapped.task.schema.strategy == "tagging"
    assert expert_recall(corpus) == 75
    assert expert_recall(corpus, unseen_pairs=True) == 100


@pytest.mark.parametrize(
    ("events", "recall"),
    [
        ("Hire\tAgent:Firm, Hiree:Person", 50),
        ("<WHO>=Firm|Person\nHire\tAgent?:<WHO>, Hiree{1-2}:Person", 75),
        ("Hire\tAgent:Firm, Hiree:Person, Target*:<ENTITY>", 75),
        ("Hire\tAgent:<ANY>, Hiree:Person, Target:<EVENT>", 75),
        ("Hire", 50),  # What training shows stays legal.
        ("Sue\tAgent:Firm", 100),
    ],
)
def test_annotation_conf_forbids_unseen_pairs(corpus, events, recall):
    (corpus / "annotation.conf").write_text(f"[entities]\nPerson\nFirm\n[events]\n{events}\n")
    assert expert_recall(corpus, unseen_pairs=True) == recall
    stats = corpus_stats(load_corpus(corpus), "dev")
    assert stats["expert_with_unseen_pairs"]["AC"]["recall"] == recall


def test_limits_are_read_under_the_labels_that_brat_cannot_spell():
    text = "[events]\nLife_Die\tCause:Life_Die|Person\n# loregym type Life_Die = Life:Die\n"
    pairs = declared_pairs({"annotation.conf": text.encode()})
    assert pairs.declared == {"Life:Die": {"Cause": ("<EVENT>", "Person")}}


def test_the_prior_lowers_unseen_pairs_and_no_others(corpus):
    env = gym.make(ENV, corpus=corpus, split="dev", unseen_pairs=True).unwrapped
    env.reset(options={"window": 0})
    episode = env.task.batch.episodes[0]
    while not episode.asked.event_type:
        env.step(env.expert_action())
    decisions = Decisions(episode.process, [0], [episode.asked])
    logits = with_prior(torch.zeros(decisions.offered.shape), decisions, 3.0)
    lowered = [np.array(env.action_names)[row].tolist() for row in (logits == -3).numpy()]
    assert lowered == [["role:Agent", "role:Target"]] * 2  # Both candidates are people.
    assert logits.sum() == -12


@pytest.mark.slow
def test_a_small_corpus_trains_without_a_ceiling_and_keeps_to_seen_pairs(corpus, tmp_path):
    run = tmp_path / "run"
    arguments = {"corpus": corpus, "encoder": "lexical"}
    loregym.train(ENV, run, env_arguments=arguments, settings=BRIEF | {"gail.head_start": 1})
    assert json.loads((run / "run.json").read_text())["env_arguments"]["unseen_pairs"] is True
    assert "ceiling" not in loregym.evaluate(run, split="dev")
    assert "ceiling" in loregym.evaluate(run, split="dev", unseen_pairs=False)

    (line,) = loregym.extract(run, text="Zeta hired Ada .")
    (event,) = line["event_mentions"]
    found = [(argument["text"], argument["role"]) for argument in event["arguments"]]
    assert found == [("Zeta", "Agent"), ("Ada", "Hiree")]

    env = gym.make(ENV, corpus=corpus)  # It masks the unseen pairs.
    policy = loregym.load_policy(run, env)
    observation, info = env.reset(seed=0)
    while "events" not in info:
        observation, _, _, _, info = env.step(policy(observation))
    assert info["is_success"] == 1
