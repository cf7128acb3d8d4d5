"""The decision process where events nest, and the design's rules for it."""

import random
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from loregym.corpora import (
    Argument,
    Corpus,
    Entity,
    Event,
    EventArgument,
    Schema,
    Span,
    Window,
    load_corpus,
)
from loregym.corpora.annotations import MAX_DEPTH
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess, Episode
from loregym.envs.events.unmerging import MAX_EVENTS
from loregym.evaluation.corpus_stats import corpus_stats

ENV = "EventExtraction-v0"
IDS = [ENV, "EventDetection-v0", "ArgumentExtraction-v0"]
NESTED = {"nested": True}


def random_window(rng, name, length=6):
    """Spans coincide freely, and so the events of one trigger may be arguments of each other."""

    def span():
        start = rng.randrange(length)
        return Span(start, start + 1)

    entities = tuple(Entity(span(), rng.choice("PG")) for _ in range(3))
    events = []
    for _ in range(rng.randint(2, 5)):
        spans = [*(entity.span for entity in entities), span()]
        arguments = [Argument(place, rng.choice("xy")) for place in spans if rng.random() < 0.3]
        arguments += [
            EventArgument(event, rng.choice("xy")) for event in events if rng.random() < 0.4
        ]
        events.append(Event(span(), rng.choice("AB"), tuple(arguments)))
    return Window(
        name, name, tuple(rng.choices("abc", k=length)), entities, tuple(events), nested=True
    )


def random_corpus(rng):
    train = tuple(random_window(rng, f"train{i}") for i in range(4))
    return Corpus("random", {"train": train, "test": (random_window(rng, "test"),)})


def rollout(env, rng, slip):
    """Follow the expert, but take a random legal action at the rate `slip`."""
    steps = [env.reset(seed=0)]
    while len(steps) == 1 or not steps[-1][2]:
        legal = np.flatnonzero(env.action_masks())
        steps.append(env.step(rng.choice(legal) if rng.random() < slip else env.expert_action()))
    return steps


@pytest.mark.parametrize("env_id", [ENV, "ArgumentExtraction-v0"])
@pytest.mark.parametrize("gold_entities", [True, False])
def test_the_expert_gives_whole_events(genes, spelled, env_id, gold_entities):
    options = {"corpus_options": NESTED, "gold_entities": gold_entities, "split": "test"}
    env = gym.make(
        env_id,
        corpus=genes,
        shuffle=False,
        reward=lambda predicted, gold: predicted == gold,
        **options,
    ).unwrapped
    for window in env.task.windows[:3]:
        _, info = env.reset()
        while "events" not in info:
            _, reward, _, _, info = env.step(env.expert_action())
        assert spelled(window, info["events"]) == spelled(window, window.events)
        assert reward == 1


def test_the_schema_says_how_events_nest(genes):
    stats = corpus_stats(load_corpus(genes, options=NESTED), "train")
    assert stats["schema"]["nesting"] == {
        "event_roles": {
            "Negative_regulation": ("Cause", "Theme"),
            "Positive_regulation": ("Theme",),
        },
        "repeats": {"Binding": {"Theme": 2}},
        # The other two types have only 16 events each.
        "required_roles": dict.fromkeys(
            ["Binding", "Gene_expression", "Positive_regulation"], ("Theme",)
        ),
    }
    assert stats["schema"]["answer_types"] == ("Protein_domain_or_region",)
    assert stats["expert_misses"] == {}
    assert stats["dropped"] == {}


def test_an_event_without_a_required_role_is_none_and_no_argument(genes):
    env = gym.make(
        ENV, corpus=genes, corpus_options=NESTED, gold_entities=True, text=True
    ).unwrapped
    _, info = env.reset(options={"window": "train0_0"})
    questions = []
    while "events" not in info:
        questions.append(info["text"].splitlines()[-1])
        is_expressed = 'in the Gene_expression event "expression"' in questions[-1]
        *_, info = env.step(0 if is_expressed else env.expert_action())
    assert info["events"] == ()
    assert any("does the Gene_expression event [[expression]] have" in line for line in questions)


@pytest.mark.parametrize("length", [3, 40])
def test_an_agent_that_links_everything_makes_no_cycle_and_a_bounded_number(length):
    inner = Event(Span(0, 1), "A")
    outer = Event(Span(1, 2), "A", (EventArgument(inner, "x"),))
    window = Window("w", "w", ("a",) * length, events=(inner, outer))
    process = DecisionProcess(Schema.from_windows([window]))
    episode = Episode(process, window)
    begin = process.actions.names.index("B-trigger")
    episode.answer([begin] * length)
    while episode.asked:
        episode.answer([np.flatnonzero(process.offered[menu])[-1] for menu in episode.asked.menus])
    events = replace(window, events=tuple(episode.found.events)).events  # which checks them
    assert max(event.depth for event in events) <= min(length, MAX_DEPTH)
    # The last of three triggers is a leaf, the second holds it, and the first holds either.
    assert len(events) == 4 if length == 3 else len(events) <= length * MAX_EVENTS


def test_the_expert_takes_only_legal_actions():
    rng = random.Random(0)
    for _ in range(40):
        corpus = random_corpus(rng)
        process = DecisionProcess(Schema.from_windows(corpus.windows("train")), gold_entities=True)
        for window in corpus.windows("all"):
            episode = Episode(process, window)
            for actions in Expert(process, window).episode.answers:
                assert process.offered[episode.asked.menus][range(len(actions)), actions].all()
                episode.answer(actions)


@pytest.mark.parametrize("reward", ["decision", "sparse"])
def test_nothing_beats_the_experts_return(reward):
    def returns(steps):
        rewards = np.array([step[1] for step in steps[1:]])
        return np.array([rewards.sum(), rewards @ 0.99 ** np.arange(len(rewards))])

    rng = random.Random(1)
    for number in range(12):
        options = {"split": "test", "reward": reward, "gold_entities": number % 2 == 0}
        env = gym.make(IDS[number % 3], corpus=random_corpus(rng), **options).unwrapped
        best = returns(rollout(env, rng, 0))
        for slip in [0.05, 0.1, 0.3] * 3:
            assert (returns(rollout(env, rng, slip)) <= best + 1e-9).all()


def test_gold_labels_change_no_observation_mask_or_info():
    for seed in range(8):
        rng = random.Random(seed)
        corpus = random_corpus(rng)
        (window,) = corpus.windows("test")
        other = replace(
            random_window(rng, window.id), tokens=window.tokens, entities=window.entities
        )
        seen = []
        for test in (window, other):
            changed = Corpus("c", {**corpus.splits, "test": (test,)})
            env = gym.make(ENV, corpus=changed, split="test", gold_entities=True, text=True)
            steps = rollout(env.unwrapped, random.Random(seed), 1)
            steps[-1][-1].pop("is_success", None)
            seen.append([(step[0], step[-1]) for step in steps])
        assert data_equivalence(*seen, exact=True)


def test_single_and_batched_envs_play_the_same_episodes():
    rng = np.random.default_rng(0)
    corpus = random_corpus(random.Random(0))
    envs = [gym.make_vec(ENV, 3, mode, corpus=corpus) for mode in (None, "sync")]
    results = [env.reset(seed=5) for env in envs]
    for _ in range(150):
        one, other = results
        assert all(map(np.array_equal, one[:-1], other[:-1]))
        assert list(one[-1].get("events", ())) == list(other[-1].get("events", ()))
        slips = rng.integers(envs[0].single_action_space.n, size=3)
        actions = np.where(rng.random(3) < 0.8, envs[0].expert_action(), slips)
        results = [env.step(actions) for env in envs]
