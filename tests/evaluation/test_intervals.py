"""Each episode's result, and the intervals of `evaluate`."""

import json
import tracemalloc
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.corpora import Corpus, Event, Span, Window
from loregym.evaluation.intervals import ratio_intervals


class Coins(gym.Env):
    """Every other episode pays 1. Its rate has 9 hits of 9 then, and otherwise 0 of 1."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(1)
    heads = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.float32([0]), {}

    def step(self, action):
        self.heads = 1 - self.heads
        rates = {"lopsided": [9, 9] if self.heads else [0, 1], "never": [0, 0]}
        return np.float32([0]), float(self.heads), True, False, {"rates": rates}


@pytest.fixture
def coins():
    gym.register("Coins-v0", Coins)
    yield "Coins-v0"
    del gym.registry["Coins-v0"]


def test_a_return_has_the_binomial_interval_and_a_rate_is_a_ratio_of_sums(coins):
    scores = loregym.evaluate("random", coins, episodes=400, intervals=True, per_episode=True)
    assert scores["resampled"] == {"unit": "episodes", "count": 400}
    assert scores["intervals"].keys() == {"return", "lopsided"}
    # The share p of heads is 0.5 ± 1.96 * 0.025, and the rate is 9p / (8p + 1).
    assert scores["intervals"]["return"] == pytest.approx([0.451, 0.549], abs=0.006)
    assert scores["intervals"]["lopsided"] == pytest.approx([0.881, 0.916], abs=0.003)
    assert len(scores["per_episode"]) == 400
    second = {"return": 0, "steps": 1, "lopsided": [0, 1], "never": [0, 0]}
    assert scores["per_episode"][1] == second


def test_one_episode_has_no_interval(coins):
    assert loregym.evaluate("random", coins, episodes=1, intervals=True)["intervals"] == {}


def half_right(documents):
    """Score a policy that is wrong in the first 50 of 100 windows, and right in the others."""

    def policy(observation, info):
        name = "B-trigger" if "Which tag" in info["text"] else "type:A"
        return info["action_names"].index(name)

    first = Window("", "", ("x",), events=(Event(Span(0, 1), "B"),))
    second = replace(first, events=(Event(Span(0, 1), "A"),))
    windows = tuple(
        replace(first if i < 50 else second, id=f"w{i}", doc_id=f"d{i * documents // 100}")
        for i in range(100)
    )
    corpus = Corpus("halves", {"train": windows})
    options = {"split": "train", "corpus": corpus, "text": True, "intervals": True}
    return loregym.evaluate(policy, "EventDetection-v0", **options)


@pytest.mark.parametrize(
    ("documents", "unit", "count", "interval"),
    [
        (100, "documents", 100, [40, 60]),  # the binomial's quantiles, for 100 draws and for 10
        (10, "documents", 10, [20, 80]),
        (1, "windows", 100, [40, 60]),
    ],
)
def test_windows_that_share_a_document_are_drawn_together(documents, unit, count, interval):
    scores = half_right(documents)
    assert scores["TC"]["f1"] == 50
    assert scores["resampled"] == {"unit": unit, "count": count}
    assert scores["intervals"]["TC"] == pytest.approx(interval, abs=1)
    assert scores["intervals"]["TI"] == [100, 100]


def test_the_command_lists_windows_in_order_and_their_counts_add_up():
    def output(*options):
        return CliRunner().invoke(app, ["evaluate", "random", "--episodes=80", *options]).stdout

    plain = json.loads(output("--json"))
    assert list(plain) == ["TI", "TC", "AI", "AC", "AI+", "AC+"]
    scores = json.loads(output("--json", "--per-episode", "--intervals"))
    assert plain.items() <= scores.items()
    windows = loregym.corpora.load_corpus().windows("dev")[:80]
    assert [each["window"] for each in scores["per_episode"]] == [w.id for w in windows]
    for count in ("predicted", "gold", "matched"):
        assert sum(each["TI"][count] for each in scores["per_episode"]) == plain["TI"][count]

    low, high = scores["intervals"]["TI"]
    assert low < plain["TI"]["f1"] < high
    table = output("--per-episode")
    assert f"{low:.2f} to {high:.2f}" in table
    assert windows[79].id in table


def test_the_draws_are_not_all_held_at_once():
    tracemalloc.start()
    ratio_intervals(np.ones((1, 10_000, 1, 2)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6  # All of them would take 160 MB.
