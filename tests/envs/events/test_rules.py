"""The design's rules for extraction, as properties over random corpora and checks on real ones."""

import random
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from hypothesis import given
from hypothesis import strategies as st

import loregym
from loregym.corpora import Argument, Corpus, Entity, Event, Span, Window, load_corpus
from loregym.envs.infos import split_info

IDS = ["EventExtraction-v0", "EventDetection-v0", "ArgumentExtraction-v0"]
seeds = st.integers(0, 10**6)


def random_window(rng, name, tidy, length=None):
    """Spans overlap freely, unless `tidy`: then arguments are entities with one role, as in ACE."""
    length = length or rng.randint(1, 7)

    def span():
        start = rng.randrange(length)
        return Span(start, min(length, start + rng.choice([1, 1, 2])))

    entities = tuple(Entity(span(), rng.choice("PG")) for _ in range(rng.randint(1, 3)))
    events = []
    for trigger, event_type in dict.fromkeys(
        (span(), rng.choice("ABC")) for _ in range(rng.randint(1, 3))
    ):
        spans = sorted({entity.span for entity in entities}) if tidy else [span() for _ in range(3)]
        arguments = tuple(
            Argument(place, rng.choice("xyz")) for place in spans if rng.random() < 0.7
        )
        events.append(Event(trigger, event_type, arguments))
    return Window(
        name, name, tuple(rng.choices(["a", "b", "c"], k=length)), entities, tuple(events)
    )


def random_corpus(rng, length=None):
    tidy = rng.random() < 0.5
    train = tuple(random_window(rng, f"train{i}", tidy) for i in range(rng.randint(1, 6)))
    return Corpus(
        "random",
        {"train": train, "test": (random_window(rng, "test", rng.random() < 0.5, length),)},
    )


def rollout(env, choose):
    steps = [env.reset(seed=0)]
    while len(steps) == 1 or not steps[-1][2]:
        steps.append(env.step(choose()))
    return steps


def returns(steps):
    rewards = np.array([step[1] for step in steps[1:]])
    return np.array([rewards.sum(), rewards @ 0.99 ** np.arange(len(rewards))])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.slow
def test_single_and_batched_envs_play_the_same_episodes(env_id, mode):
    rng = np.random.default_rng(0)
    for corpus in ("embedded", *(random_corpus(random.Random(seed)) for seed in range(4))):
        arguments = {"corpus": corpus, "text": True, "reward": rng.choice(["decision", "sparse"])}
        batched = gym.make_vec(env_id, 3, autoreset_mode=mode, **arguments)
        singles = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **arguments)
        one, other = batched.reset(seed=5), singles.reset(seed=5)
        for _ in range(200):
            assert all(map(np.array_equal, one[:-1], other[:-1]))
            assert data_equivalence(split_info(one[-1], 3), split_info(other[-1], 3), exact=True)
            for name in (
                "expert_action",
                "discriminator_head",
                "on_expert_path",
                "teaches_discriminator",
            ):
                assert list(batched.call(name)) == list(singles.call(name))
            slips = rng.integers(batched.single_action_space.n, size=3)
            actions = np.where(rng.random(3) < 0.7, batched.expert_action(), slips)
            one, other = batched.step(actions), singles.step(actions)


@given(seeds, st.booleans())
def test_the_expert_reaches_what_it_was_derived_from(seed, gold_entities):
    """A single training window leaves no room for rounding away rare overlaps."""
    rng = random.Random(seed)
    window = random_window(rng, "w", tidy=rng.random() < 0.5)
    corpus = Corpus("one", {"train": (window,)})
    scores = loregym.evaluate(
        "expert", IDS[0], corpus=corpus, split="train", gold_entities=gold_entities, episodes=1
    )
    for metric in scores.values():
        assert metric["matched"] == metric["predicted"] == metric["gold"]


@pytest.mark.parametrize("fold", range(1, 6))
@pytest.mark.slow
def test_the_expert_reaches_phee(shared, fold):
    scores = loregym.evaluate("expert", IDS[0], corpus=f"phee:{fold}", split="test")
    assert scores["TC"]["f1"] >= 99
    assert scores["AC+"]["f1"] >= 99


@pytest.mark.slow
def test_each_corpus_gets_its_strategy(shared):
    assert gym.make(IDS[0]).unwrapped.task.schema.strategy == "entities"
    assert gym.make(IDS[0], corpus="phee").unwrapped.task.schema.strategy == "tagging"
    assert loregym.evaluate("expert", IDS[0], split="all")["AC+"]["f1"] == 100


@given(seeds, st.sampled_from(IDS), st.sampled_from(["decision", "sparse"]), st.booleans())
@pytest.mark.slow
def test_nothing_beats_the_experts_return(seed, env_id, reward, gold_entities):
    rng = random.Random(seed)
    env = gym.make(
        env_id, corpus=random_corpus(rng), split="test", reward=reward, gold_entities=gold_entities
    ).unwrapped
    best = returns(rollout(env, env.expert_action))
    for slip in [0.05, 0.2, 0.5, 1] * 6:

        def choose(slip=slip):
            return (
                rng.choice(np.flatnonzero(env.action_masks()))
                if rng.random() < slip
                else env.expert_action()
            )

        assert (returns(rollout(env, choose)) <= best + 1e-9).all()


@given(seeds, st.sampled_from(IDS), st.booleans())
def test_gold_labels_change_no_observation_mask_or_info(seed, env_id, gold_entities):
    rng = random.Random(seed)
    corpus = random_corpus(rng, length=6)
    (window,) = corpus.splits["test"]
    other = random_window(rng, window.id, tidy=False, length=6)
    if "Argument" in env_id:  # It is given the typed triggers.
        other = replace(
            other,
            events=tuple(e._replace(arguments=other.events[0].arguments) for e in window.events),
        )
    other = replace(
        other, tokens=window.tokens, entities=window.entities if gold_entities else other.entities
    )

    seen = []
    for test in (window, other):
        splits = {**corpus.splits, "test": (test,)}
        env = gym.make(
            env_id, corpus=Corpus("c", splits), split="test", gold_entities=gold_entities, text=True
        ).unwrapped
        own = random.Random(seed)
        steps = rollout(
            env, lambda env=env, own=own: own.choice(np.flatnonzero(env.action_masks()))
        )
        steps[-1][-1].pop("is_success", None)  # It scores the episode, once that is over.
        seen.append([(step[0], step[-1]) for step in steps])
    assert data_equivalence(*seen, exact=True)


def test_the_schema_comes_from_the_training_split_alone():
    corpus = load_corpus()
    odd = Window("odd", "odd", ("x",), (Entity(Span(0, 1), "NEW"),), (Event(Span(0, 1), "New"),))
    changed = Corpus("changed", {**corpus.splits, "test": (odd,)})
    assert (
        gym.make(IDS[0], corpus=changed, split="test").unwrapped.action_names
        == gym.make(IDS[0]).unwrapped.action_names
    )


def test_episodes_grow_linearly_with_a_window():
    def steps(sentences):
        events = tuple(
            Event(Span(at, at + 1), "A", (Argument(Span(at + 1, at + 2), "x"),))
            for at in range(0, 50 * sentences, 50)
        )
        window = Window("w", "w", ("a",) * 50 * sentences, events=events)
        env = gym.make(IDS[0], corpus=Corpus("long", {"train": (window,)})).unwrapped
        return len(rollout(env, env.expert_action))

    assert steps(100) < 12 * steps(10)


def test_a_wrong_batch_of_actions_is_named():
    envs = gym.make_vec(IDS[0], 2)
    envs.reset(seed=0)
    for actions, named in (
        ([0, -3], "action -3"),
        ([0.5, 0], "action 0.5"),
        ([0], "each of 2 envs"),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            envs.step(actions)
