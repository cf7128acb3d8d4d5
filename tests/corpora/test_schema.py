"""The annotation model, the schema, its layers, and what the expert reaches under them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loregym.corpora import Argument, Corpus, Entity, Event, Schema, Span, Window
from loregym.corpora.annotations import documents, merge_events
from loregym.corpora.layers import MAX_LAYERS, assign, derive_layers
from loregym.envs.events.expert import Expert
from loregym.envs.events.process import DecisionProcess
from loregym.errors import LoregymError
from loregym.evaluation.corpus_stats import corpus_stats


def event(at, event_type, *arguments):
    return Event(
        Span(at, at + 1), event_type, tuple(Argument(Span(i, j), role) for i, j, role in arguments)
    )


def window(*events, entities=(), length=8, name="w", starts=(0,)):
    typed = tuple(Entity(Span(i, j), label) for i, j, label in entities)
    return Window(name, "d", ("x",) * length, typed, events, starts)


def ceiling(*windows):
    return corpus_stats(Corpus("own", {"train": windows}))


@pytest.mark.parametrize("span", [(2, 2), (3, 2), (-1, 1), (7, 9)])
def test_a_wrong_span_is_named(span):
    with pytest.raises(
        LoregymError, match=rf"window 'w': the span \[{span[0]}, {span[1]}\) of the Agent"
    ):
        window(event(0, "A", (*span, "Agent")))


def test_sentences_documents_and_merged_events():
    assert window(starts=(0, 3)).sentences == ((0, 3), (3, 8))
    assert [len(document.windows) for document in documents([window(), window(name="v")])] == [2]
    events = [event(4, "A", (2, 3, "R")), event(1, "B"), event(4, "A", (0, 1, "R"), (2, 3, "R"))]
    assert merge_events(events) == (event(1, "B"), event(4, "A", (0, 1, "R"), (2, 3, "R")))


def test_roles_are_constrained_by_event_and_entity_type():
    entities = [(0, 1, "PER"), (2, 3, "GPE"), (5, 6, "WEA")]
    schema = Schema.from_windows(
        [
            window(
                event(1, "Die", (0, 1, "Victim"), (2, 3, "Place")),
                event(4, "Meet"),
                entities=entities,
            )
        ]
    )
    assert schema.roles == {"Die": ("Place", "Victim"), "Meet": ()}
    assert schema.entity_roles == {"GPE": ("Place",), "PER": ("Victim",), "WEA": ()}
    assert (schema.strategy, schema.multi_type) == ("entities", False)


@pytest.mark.parametrize(
    ("gold", "strategy"),
    [
        (
            window(
                event(5, "A", (0, 3, "R"), (1, 2, "S")), entities=[(0, 3, "PER"), (1, 2, "PER")]
            ),
            "entities",
        ),
        (window(event(1, "A", (0, 3, "R")), entities=[(0, 3, "PER")]), "entities"),
        (
            window(
                event(5, "A", (0, 1, "R")), event(5, "B", (0, 1, "S")), entities=[(0, 1, "PER")]
            ),
            "entities",
        ),
        (window(event(5, "A", (0, 1, "R")), entities=[(0, 1, "PER")], starts=(0, 3)), "entities"),
        (window(event(5, "A", (0, 1, "R"), (2, 4, "S")), entities=[(0, 1, "PER")]), "tagging"),
        (
            window(event(5, "A", (0, 3, "R"), (0, 3, "S"), (1, 2, "R")), entities=[(0, 3, "PER")]),
            "tagging",
        ),
    ],
    ids=[
        "nested",
        "trigger in entity",
        "two types",
        "next sentence",
        "no entity",
        "overlapping roles",
    ],
)
def test_the_expert_reaches_what_corpora_have(gold, strategy):
    stats = ceiling(gold)
    assert stats["schema"]["strategy"] == strategy
    assert stats["expert"]["AC+"]["f1"] == stats["expert_with_gold_entities"]["AC+"]["f1"] == 100


def test_a_type_or_role_seen_only_in_test_counts_against_recall():
    train = window(event(0, "A", (1, 2, "R")))
    test = window(event(0, "A", (1, 2, "R"), (2, 3, "New")), event(4, "Unseen"))
    stats = corpus_stats(Corpus("own", {"train": (train,), "test": (test,)}), "test")
    assert list(stats["schema"]["roles"]) == ["A"]
    assert [stats["expert"][metric]["recall"] for metric in ("TC", "AC")] == [50, 50]
    assert stats["expert_misses"] == {
        "event of a type that training lacks": 1,
        "argument in a role that its event type lacks in training": 1,
    }


def test_episodes_grow_with_a_documents_length_even_with_one_far_argument():
    def document(length):
        events = [event(at, "A", (at + 1, at + 2, "R")) for at in range(10, length, 10)]
        return window(event(0, "A", (length - 1, length, "R")), *events, length=length)

    short, long = (
        Expert(DecisionProcess(Schema.from_windows([w])), w).episode.steps
        for w in map(document, (1000, 4000))
    )
    assert long < 4.4 * short
    assert ceiling(document(1000))["expert_misses"] == {
        "argument more than 100 tokens from its trigger": 1
    }


def test_a_schema_needs_events_and_has_a_limit():
    with pytest.raises(LoregymError, match="no events"):
        Schema.from_windows([window()])
    with pytest.raises(LoregymError, match="past the limit of 2,000"):
        Schema.from_windows([window(event(0, f"T{i}")) for i in range(2001)])
    assert ceiling(window())["schema"] is None


def test_labels_share_a_layer_unless_they_overlap():
    group = [(Span(0, 4), "Subject"), (Span(1, 2), "Age"), (Span(5, 6), "Effect")]
    assert derive_layers([group]) == (("Age", "Effect"), ("Subject",))


LABELLED = st.tuples(
    st.builds(lambda i, n: Span(i, i + n), st.integers(0, 9), st.integers(1, 4)),
    st.sampled_from("ABC"),
)


@given(st.lists(LABELLED, max_size=6, unique=True))
def test_layers_hold_every_span_and_none_overlap_within_one(group):
    layers = derive_layers([group])
    placed = assign(group, layers)
    assert len(layers) <= MAX_LAYERS
    assert sorted(labelled for layer in placed for labelled in layer) == sorted(group)
    for layer in placed:
        tokens = [token for span, _ in layer for token in range(*span)]
        assert len(tokens) == len(set(tokens))
