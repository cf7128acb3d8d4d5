"""A rare role whose arguments are no entities."""

from dataclasses import replace

import gymnasium as gym
import pytest

import loregym
from loregym.corpora import load_corpus, write_textee
from loregym.corpora.annotations import Argument, Span
from loregym.corpora.schema import Schema

ENV = "EventExtraction-v0"


def with_time(window):
    """Make "today" the Time of the window's event."""
    (event,) = window.events
    time = Argument(Span(0, 1), "Time")
    return replace(window, events=(event._replace(arguments=(time, *event.arguments)),))


@pytest.fixture(scope="module")
def timed(toy, tmp_path_factory):
    """The toy corpus, where 2 of the training arguments and all such on test are a Time."""
    folder = tmp_path_factory.mktemp("timed")
    for split, windows in load_corpus(toy).splits.items():
        today = [w for w in windows if w.events and w.tokens[0] == "today"]
        kept = today[:2] if split == "train" else today
        others = [w for w in windows if w not in today]
        write_textee(folder / f"{split}.jsonl", [*map(with_time, kept), *others])
    return str(folder)


def time_f1(agent, **arguments):
    scores = loregym.evaluate(agent, ENV, split="test", by_label=True, **arguments)
    return scores["roles"]["Time"]["f1"]


@pytest.mark.parametrize("gold_entities", [False, True])
def test_the_expert_reaches_the_role_only_with_answer_spans(timed, gold_entities):
    arguments = {"corpus": timed, "gold_entities": gold_entities, "unseen_pairs": True}
    assert time_f1("expert", **arguments) == 0
    assert time_f1("expert", **arguments, answer_spans=True) == 100


def test_the_argument_changes_nothing_where_no_role_is_lost(toy):
    train = load_corpus(toy).windows("train")
    assert Schema.from_windows(train, answer_spans=True) == Schema.from_windows(train)


@pytest.mark.slow
def test_the_default_agent_learns_the_role(timed, tmp_path):
    brief = {"encoder": "lexical", "hidden": 32, "batch_tokens": 48, "learning_rate": 5e-3}
    settings = brief | {"epochs": 1, "epoch_tokens": 9000}
    loregym.train(ENV, tmp_path, env_arguments={"corpus": timed}, settings=settings)
    assert time_f1(tmp_path) >= 60
    with pytest.raises(loregym.LoregymError, match="answer_spans=True"):
        loregym.load_policy(tmp_path, gym.make(ENV, corpus=timed))
