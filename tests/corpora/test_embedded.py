from itertools import combinations

import pytest

from loregym.corpora import Schema, load_corpus
from loregym.evaluation.corpus_stats import corpus_stats


@pytest.fixture(scope="module")
def corpus():
    return load_corpus("embedded")


def template(window):
    """The sentence with each entity as its type, and each trigger as a blank."""
    words = [token.lower() for token in window.tokens]
    for (start, end), label in (
        *window.entities,
        *((event.trigger, "_") for event in window.events),
    ):
        words[start:end] = [label, *[""] * (end - start - 1)]
    return tuple(filter(None, words))


def test_it_has_aces_shape(corpus):
    windows = corpus.windows("all")
    schema = Schema.from_windows(corpus.windows("train"))
    assert len({window.tokens for window in windows}) == len(windows) >= 600
    assert len(schema.roles) >= 8 and {"PER", "ORG", "GPE"} <= set(schema.entity_roles)
    assert schema.strategy == "entities"
    for part in corpus.splits.values():
        assert {0, 1, 2} <= {len(window.events) for window in part}


def test_no_template_is_in_two_splits(corpus):
    for first, second in combinations(corpus.splits.values(), 2):
        assert not set(map(template, first)) & set(map(template, second))


def test_some_triggers_need_their_context(corpus):
    readings = {}
    for window in corpus.windows("train"):
        types = {event.trigger.start: event.type for event in window.events}
        for i, token in enumerate(window.tokens):
            readings.setdefault(token.lower(), set()).add(types.get(i))
    assert sum(len(own - {None}) > 1 for own in readings.values()) >= 3
    assert sum(None in own and len(own) > 1 for own in readings.values()) >= 20


@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_the_expert_reaches_it(corpus, split):
    stats = corpus_stats(corpus, split)
    assert stats["expert"]["TC"]["f1"] >= 99 and stats["expert"]["AC+"]["f1"] >= 99
    assert not stats["dropped"]
