"""Episodes worked out by hand."""

import copy
import pickle

import gymnasium as gym
import pytest

import loregym
from loregym.corpora import Argument, Corpus, Entity, Event, Span, Window

REBELS, SHELLED, HOMS = Span(0, 1), Span(1, 2), Span(2, 4)
ATTACK = Event(SHELLED, "Attack", (Argument(REBELS, "Attacker"), Argument(HOMS, "Place")))
NEWS = Window(
    "w",
    "d",
    ("Rebels", "shelled", "Old", "Homs", "."),
    (Entity(REBELS, "PER"), Entity(HOMS, "GPE")),
    (ATTACK,),
)
TAGS = ["B-PER", "B-trigger", "B-GPE", "I-GPE", "none"]
ROLES = ["role:Attacker", "role:Place"]

NESTED = (
    Argument(Span(0, 1), "Drug"),
    Argument(Span(0, 2), "Treatment"),
    Argument(Span(3, 4), "Effect"),
)
CLINICAL = Window(
    "w", "d", ("Aspirin", "use", "caused", "rash"), events=(Event(Span(2, 3), "Adverse", NESTED),)
)


def make(env_id="EventExtraction-v0", train=NEWS, test=None, **arguments):
    corpus = Corpus("test", {"train": (train,), "test": (test or train,)})
    env = gym.make(env_id, corpus=corpus, split="test", **arguments).unwrapped
    env.reset(seed=0)
    return env


def play(env, names):
    steps = [env.step(env.action_names.index(name)) for name in names]
    assert [step[2] for step in steps] == [False] * (len(names) - 1) + [True]
    return [step[1] for step in steps], steps[-1][4]


def follow_expert(env):
    names = []
    over = False
    while not over:
        names.append(env.action_names[env.expert_action()])
        _, _, over, _, info = env.step(env.expert_action())
    return names, info


def legal(env):
    return {
        name for name, allowed in zip(env.action_names, env.action_masks(), strict=True) if allowed
    }


@pytest.mark.parametrize(
    ("env_id", "arguments", "expected"),
    [
        ("EventExtraction-v0", {}, [*TAGS, "type:Attack", *ROLES]),
        (
            "EventExtraction-v0",
            {"gold_entities": True},
            ["none", "B-trigger", *["none"] * 3, "type:Attack", *ROLES],
        ),
        ("EventDetection-v0", {}, ["none", "B-trigger", *["none"] * 3, "type:Attack"]),
        ("ArgumentExtraction-v0", {}, ["B-PER", "none", "B-GPE", "I-GPE", "none", *ROLES]),
        ("ArgumentExtraction-v0", {"gold_entities": True}, ROLES),
    ],
)
def test_the_experts_decisions_in_order(env_id, arguments, expected):
    names, info = follow_expert(make(env_id, **arguments))
    assert names == expected
    assert info["events"] == (Event(SHELLED, "Attack") if "Detection" in env_id else ATTACK,)
    assert info["window_id"] == "w"


def test_overlapping_arguments_are_tagged_in_layers():
    names, info = follow_expert(make(train=CLINICAL))
    assert names[:5] == ["none", "none", "B-trigger", "none", "type:Adverse"]
    assert names[5:9] == ["B-role:Drug", "none", "none", "B-role:Effect"]
    assert names[9:] == ["B-role:Treatment", "I-role:Treatment", "none", "none"]
    assert set(info["events"][0].arguments) == set(NESTED)


def test_a_trigger_with_several_types_is_typed_until_none():
    events = (Event(Span(0, 1), "Attack"), Event(Span(0, 1), "Die"), Event(Span(1, 2), "Move"))
    env = make("EventDetection-v0", Window("w", "d", ("killed", "fled"), events=events))
    for name in ("B-trigger", "none", "type:Attack"):
        env.step(env.action_names.index(name))
    assert legal(env) == {"none", "type:Die", "type:Move"}
    rewards, info = play(env, ["type:Die", "none"])
    assert rewards == [1, 1]
    assert info["events"] == events[:2]


def test_masks_keep_to_bio_and_to_the_roles_of_the_entity_type():
    env = make()
    assert legal(env) == {"none", "B-trigger", "B-PER", "B-GPE"}
    env.step(env.action_names.index("B-PER"))
    assert legal(env) == {"none", "B-trigger", "B-PER", "I-PER", "B-GPE"}
    for name in (*TAGS[1:], "type:Attack"):
        env.step(env.action_names.index(name))
    assert legal(env) == {"none", "role:Attacker"}


def test_an_illegal_action_acts_as_none_and_counts_as_a_mistake():
    rewards, info = play(make(), ["I-PER", "type:Attack", "none", "none", "role:Place"])
    assert rewards == [
        -1,
        -1,
        -1,
        1,
        -1,
    ]  # Having missed "Old", the expert leaves "Homs" alone too.
    assert info["events"] == info["entities"] == ()


def test_decisions_under_a_false_trigger_pay_at_most_nothing():
    false_trigger = [*TAGS[:4], "B-trigger", "type:Attack"]
    rewards, info = play(make(), [*false_trigger, "none", *ROLES])
    assert rewards == [1, 1, 1, 1, -1, 1, 0, 1, 1]
    assert info["events"] == (ATTACK,)
    rewards, _ = play(make(), [*false_trigger, "type:Attack", *ROLES, "none", "role:Place"])
    assert rewards[6:] == [-1, 1, 1, 0, -1]


def test_the_sparse_reward_is_the_f1_at_the_end():
    assert play(make(reward="sparse"), [*TAGS, "type:Attack", *ROLES])[0] == [0] * 7 + [1]
    # The trigger and one argument of three keys: 2 * 2 / (3 + 2).
    assert play(make(reward="sparse"), [*TAGS, "type:Attack", ROLES[0], "none"])[0][
        -1
    ] == pytest.approx(0.8)
    assert play(make(reward="sparse"), ["none"] * 5)[0] == [0] * 5


def test_dropping_an_event_to_be_paid_sooner_does_not_beat_the_expert():
    tokens = ("hit", "hit", *["word"] * 88)
    events = tuple(
        Event(Span(i, i + 1), "Attack", (Argument(Span(5, 6), "Target"),)) for i in range(2)
    )
    window = Window("w", "d", tokens, events=events)
    expert, _ = follow_expert(make(train=window))
    hasty = ["B-trigger", *["none"] * 89, "type:Attack", *expert[-90:]]
    reward = play(make(train=window, reward="sparse"), hasty)[0][-1]
    assert 0 < reward * 0.99 ** len(hasty) <= 0.99 ** len(expert) + 1e-12


@pytest.mark.parametrize("env_id", ["EventExtraction-v0", "ArgumentExtraction-v0"])
def test_an_empty_window_takes_one_step(env_id):
    corpus = Corpus("test", {"train": (NEWS, Window("empty", "d", ()))})
    env = gym.make(env_id, corpus=corpus, text=True).unwrapped
    env.reset(options={"window": "empty"})
    assert legal(env) == {"none"}
    assert play(env, ["none"])[1]["events"] == ()


def test_labels_unseen_in_training_are_out_of_reach_and_do_no_harm():
    entities = (Entity(REBELS, "ALIEN"), Entity(HOMS, "GPE"))
    events = (Event(Span(4, 5), "Abduct", ATTACK.arguments), ATTACK)
    test = Window("t", "t", NEWS.tokens, entities, events)
    assert follow_expert(make(test=test, gold_entities=True))[1]["events"] == (ATTACK,)
    assert follow_expert(make(test=test))[1]["events"] == (
        Event(SHELLED, "Attack", ATTACK.arguments[1:]),
    )


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_the_same_state(clone):
    env = make()
    for name in (*TAGS, "type:Attack", ROLES[0]):
        env.step(env.action_names.index(name))
    assert play(clone(env), ["none"])[1]["events"][0].arguments == ATTACK.arguments[:1]
    assert play(env, ROLES[1:])[1]["events"] == (ATTACK,)


def test_rendering_shows_the_sentence_and_the_decisions_so_far():
    env, film = make(render_mode="ansi"), make(render_mode="rgb_array")
    first_frame = film.render()
    for name in (*TAGS, "type:Attack", ROLES[0]):
        env.step(env.action_names.index(name)), film.step(env.action_names.index(name))
    assert env.render().splitlines() == [
        "Text: Rebels shelled [[Old Homs]] .",
        "Entities: Rebels (PER), Old Homs (GPE)",
        "Triggers: shelled",
        "Event: shelled (Attack)",
        "This pass: Rebels = role:Attacker",
        'Question: Which role does [[Old Homs]] have in the Attack event "shelled"?',
    ]
    assert film.render().shape == first_frame.shape
    assert (film.render() < 128).sum() > 2 * (first_frame < 128).sum()


def test_control_characters_in_a_corpus_do_not_reach_the_terminal():
    env = make(test=Window("t", "t", ("\x1b[2J", "a\nb")), render_mode="ansi")
    assert env.render().splitlines()[0] == "Text: [[ [2J]] a b"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"corpus": "phea"}, "phea"),
        ({"corpus": "no/such.jsonl"}, "no/such.jsonl"),
        ({"corpus": 7}, "corpus"),
        ({"split": "valid"}, "valid"),
        ({"reward": "dense"}, "reward.*dense"),
        ({"gold_entity": True}, "gold_entity"),
        (
            {"corpus": Corpus("tiny", {"train": (NEWS,)}), "split": "dev"},
            "dev split of tiny is empty",
        ),
        ({"corpus": Corpus("tiny", {"train": (CLINICAL,)}), "gold_entities": True}, "has none"),
    ],
)
def test_a_wrong_argument_is_named(arguments, named):
    with pytest.raises(loregym.LoregymError, match=named):
        gym.make("EventExtraction-v0", **arguments)


def test_an_unknown_window_and_a_step_past_the_end_are_refused():
    env = make()
    with pytest.raises(loregym.LoregymError, match="no window 'x'"):
        env.reset(options={"window": "x"})
    follow_expert(env)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
