"""A user's function as an extraction env's reward."""

from copy import deepcopy
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import loregym
from loregym.corpora import Argument, Corpus, Entity, Event, Span, Window

ENV = "EventExtraction-v0"
HIRE = Event(Span(1, 2), "Hire", (Argument(Span(2, 4), "Employee"),))
WINDOW = Window("w", "d", ("Acme", "hired", "Kim", "Lee"), (Entity(Span(2, 4), "PER"),), (HIRE,))
CORPUS = Corpus("one", {"train": (WINDOW,)})
RIGHT = ["none", "B-trigger", "B-PER", "I-PER", "type:Hire", "role:Employee"]


def play(reward, names, env_id=ENV):
    env = gym.make(env_id, corpus=CORPUS, reward=reward).unwrapped
    env.reset(seed=0)
    return [env.step(env.action_names.index(name))[1] for name in names]


def test_a_decision_says_what_was_asked_and_answered():
    seen = []
    rewards = play(lambda decision: seen.append(decision) or len(seen), ["I-PER", *RIGHT[1:]])
    assert rewards == [1, 2, 3, 4, 5, 6]
    assert [decision.kind for decision in seen] == ["tag"] * 4 + ["type", "role"]
    assert [decision.text for decision in seen] == [*WINDOW.tokens, "hired", "Kim Lee"]
    assert [decision.expert_action_name for decision in seen] == RIGHT
    first, *_, last = seen
    assert (first.action_name, first.legal, first.correct) == ("I-PER", False, False)
    assert (first.trigger, first.event_type, first.window) == (None, None, WINDOW)
    assert (last.span, last.trigger, last.event_type) == (Span(2, 4), Span(1, 2), "Hire")


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("form", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("env_id", [ENV, "ArgumentExtraction-v0"])
def test_the_built_in_reward_can_be_written_as_a_function(env_id, form, mode):
    def same(decision):
        calls.append(decision.kind)
        return decision.on_expert_path if decision.correct else -1

    calls = []
    autoreset = {"autoreset_mode": mode}
    options = {"vector_kwargs": autoreset} if form == "sync" else autoreset
    mine = gym.make_vec(env_id, 3, form, reward=same, **options)
    built_in = gym.make_vec(env_id, 3, **autoreset)
    mine.reset(seed=0)
    built_in.reset(seed=0)
    rng = np.random.default_rng(0)
    waiting = dummy_steps = 0
    for _ in range(120):
        guesses = rng.integers(built_in.single_action_space.n, size=3)
        actions = np.where(rng.random(3) < 0.7, built_in.expert_action(), guesses)
        _, rewards, ended, *_ = built_in.step(actions)
        assert mine.step(actions)[1].tolist() == rewards.tolist()
        dummy_steps += waiting
        waiting = ended.sum() if mode is AutoresetMode.NEXT_STEP else 0
    assert len(calls) == 360 - dummy_steps
    assert "role" in calls


def test_a_function_of_the_events_pays_once_at_the_end():
    def keep(predicted, gold, bonus=0):
        seen.append((predicted, gold))
        return np.float32(bonus)

    seen = []
    assert play(partial(keep, bonus=2), [*RIGHT[:-1], "none"]) == [0, 0, 0, 0, 0, 2]
    assert seen == [((Event(Span(1, 2), "Hire"),), (HIRE,))]
    assert play(lambda gold, found: len(gold) - len(found), ["none"] * 4)[-1] == 1


@pytest.mark.parametrize("env_id", [ENV, "EventDetection-v0", "ArgumentExtraction-v0"])
def test_the_experts_events_equal_the_gold(env_id):
    scores = loregym.evaluate(
        "expert", env_id, episodes=40, per_episode=True, reward=lambda p, g: p == g
    )
    assert [episode["return"] for episode in scores["per_episode"]] == [1] * 40


def test_a_reward_changes_no_score():
    plain = loregym.evaluate("random", ENV, episodes=20)
    assert loregym.evaluate("random", ENV, episodes=20, reward=lambda decision: 7) == plain


def test_make_vec_env_takes_a_function():
    venv = loregym.make_vec_env(ENV, 2, reward=lambda decision: 0.25)
    venv.reset()
    assert venv.step(np.zeros(2, int))[1].tolist() == [0.25, 0.25]


def test_a_copy_of_the_env_keeps_its_reward():
    env = gym.make(ENV, reward=lambda decision: 3)
    env.reset(seed=0)
    assert deepcopy(env).step(0)[1] == 3


@pytest.mark.parametrize(
    ("reward", "named"),
    [
        (lambda decision: 1 / 0, r"'w'.*<lambda> raised ZeroDivisionError.*user_reward.py, line"),
        (lambda predicted, gold: predicted[0], "raised IndexError"),
        (lambda decision: None, "returned None, not a finite number"),
        (lambda decision: "1", "returned '1'"),
        (lambda decision: np.ones(2), "returned array"),
        (lambda decision: np.inf, "returned inf"),
        (lambda predicted, gold: np.float32("nan"), "returned nan"),
        (lambda: 1, r"takes \(\), and a reward function takes"),
        (lambda action, expert: 1, r"takes \(action, expert\)"),
        (lambda a, b, c: 1, r"takes \(a, b, c\)"),
        (lambda decision, *, scale: 1, "missing.*scale"),
        ("absent_module:f", "No module named 'absent_module' in /"),
        ("json:absent", "json.*has no 'absent'"),
        ("math:pi", "not a function"),
        ("mine.py:f", "mine for mine.py"),
        (0.5, "a function or 'module:function', not 0.5"),
    ],
)
def test_a_faulty_reward_is_named(reward, named):
    with pytest.raises(loregym.LoregymError, match=named):
        play(reward, ["none"] * 4)


def test_after_a_failure_at_the_end_only_a_reset_goes_on():
    envs = gym.make_vec(ENV, 2, corpus=CORPUS, reward=lambda predicted, gold: 1 / len(predicted))
    envs.reset(seed=0)
    for _ in range(3):
        envs.step([0, 0])
    for named in ("ZeroDivisionError", "call reset"):
        with pytest.raises(loregym.LoregymError, match=named):
            envs.step([0, 0])
    envs.reset()
    assert [envs.step(envs.expert_action())[1].tolist() for _ in RIGHT][-1] == [1, 1]
