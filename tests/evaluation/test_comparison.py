import json

import pytest
from scipy import stats
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.corpora import Corpus, Event, Span, Window


def documents(count, size):
    """Windows with one event each, whose first token is the number of their document."""
    event = Event(Span(1, 2), "Hit")
    windows = [
        Window(f"{i}-{j}", str(i), (f"doc{i}.", "hit"), events=(event,))
        for i in range(count)
        for j in range(size)
    ]
    other = Window("other", "0", ("doc0.", "ran"), events=(Event(Span(1, 2), "Run"),))
    return Corpus("numbered", {"train": (*windows, other), "dev": tuple(windows)})


def right_on(numbers):
    """A policy that finds each trigger, and types it rightly only in these documents."""

    def policy(observation, info):
        text = info["text"]
        if "Which tag" in text:
            return info["action_names"].index("B-trigger") if "[[hit]]" in text else 0
        is_right = any(f"doc{number}." in text for number in numbers)
        return info["action_names"].index("type:Hit" if is_right else "type:Run")

    return policy


def compare(first, second, corpus):
    return loregym.compare(first, second, "EventDetection-v0", corpus=corpus, text=True)


@pytest.mark.parametrize("size", [1, 5])
def test_it_is_the_sign_test_over_documents_however_many_windows_they_have(size):
    compared = compare(right_on([0, 9]), right_on([1, 2, 3, 4, 5, 6, 9]), documents(10, size))
    assert compared["resampled"] == {"unit": "documents", "count": 10}
    assert [compared["TC"][key] for key in ("first", "second", "difference")] == [20, 70, 50]
    assert compared["TC"]["p_value"] == pytest.approx(stats.binomtest(6, 7).pvalue)
    assert compared["TC"]["interval"] == pytest.approx([10, 90], abs=10)
    assert (compared["TI"]["p_value"], compared["TI"]["interval"]) == (1, [0, 0])


def test_many_documents_are_sampled():
    compared = compare(right_on(range(20)), right_on(range(20, 30)), documents(30, 1))
    assert compared["TC"]["p_value"] == pytest.approx(stats.binomtest(10, 30).pvalue, abs=0.015)


def test_the_command_prints_a_table_or_json(toy):
    command = ["compare", "random", "expert", "--corpus", toy]
    compared = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert compared["AC"]["second"] == 100
    assert compared["AC"]["p_value"] < 0.001
    assert "over 30 documents" in CliRunner().invoke(app, command).stdout


def test_what_cannot_be_paired_is_refused():
    with pytest.raises(loregym.LoregymError, match="not an extraction task"):
        loregym.compare("random", "expert", "CorpseBandit-v0")
    with pytest.raises(loregym.LoregymError, match="one window"):
        compare("random", "expert", documents(1, 1))
