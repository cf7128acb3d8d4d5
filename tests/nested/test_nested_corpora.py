"""Events as arguments, in the annotation model and in files."""

import json
import pickle
from dataclasses import replace

import pytest

import loregym
from loregym import LoregymError
from loregym.corpora import (
    Argument,
    Event,
    EventArgument,
    Span,
    Window,
    load_corpus,
    read_textee,
    write_textee,
)
from loregym.corpora.annotations import MAX_DEPTH, digest
from loregym.corpora.nesting import pruned

NESTED = {"nested": True}
INNER = Event(Span(2, 3), "Growth", (Argument(Span(3, 4), "Theme"),))
OUTER = Event(Span(1, 2), "Regulation", (EventArgument(INNER, "Theme"),))
WINDOW = Window("w", "d", ("X", "controls", "growing", "Y"), events=(OUTER, INNER))


def test_an_event_argument_is_a_span_and_role_that_also_knows_its_event():
    (argument,) = OUTER.arguments
    assert tuple(argument) == (Span(2, 3), "Theme")
    assert (argument.event, INNER.arguments[0].event) == (INNER, None)
    others = [Argument(*argument), EventArgument(INNER._replace(arguments=()), "Theme")]
    assert all(argument != other != argument for other in others)
    assert sorted([argument, *others[::-1]]) == [*others, argument]
    assert argument._replace(role="Cause") == EventArgument(INNER, "Cause")
    assert pickle.loads(pickle.dumps(WINDOW)) == WINDOW
    assert WINDOW.nested
    with pytest.raises(LoregymError, match="must be among the window's events"):
        replace(WINDOW, events=(OUTER,))


def test_the_hash_tells_which_event_is_the_argument():
    twin = INNER._replace(arguments=())
    other = OUTER._replace(arguments=(EventArgument(twin, "Theme"),))
    windows = [replace(WINDOW, events=(outer, INNER, twin)) for outer in (OUTER, other)]
    assert digest(windows[:1]) != digest(windows[1:])


def test_pruning_reaches_into_arguments():
    without_inner = pruned(WINDOW.events, lambda event: event != INNER, lambda *_: True)
    assert without_inner == (OUTER._replace(arguments=()),)
    outer, inner = pruned(WINDOW.events, lambda _: True, lambda event, _: event != INNER)
    assert outer.arguments[0].event == inner == INNER._replace(arguments=())


def test_standoff_keeps_whole_events_and_gives_no_answer_away(genes, spelled):
    window = load_corpus(genes, options=NESTED).windows("test")[2]
    first, second, _ = (window.words(entity.span) for entity in window.entities)
    expression = f"Gene_expression:overexpression(Theme={first})"
    rise = f"Positive_regulation:overexpression(Theme={expression})"
    phosphorylation = f"Phosphorylation:phosphorylation(Site=tails, Theme={second})"
    block = f"Negative_regulation:blocks(Cause={rise}, Theme={phosphorylation})"
    assert spelled(window, window.events) == [expression, block, phosphorylation, rise]
    assert window.answer_entities == ((Span(6, 7), "Protein_domain_or_region"),)


def test_without_the_option_hashes_and_scores_are_those_of_release_0_3(genes):
    assert (
        digest(load_corpus(genes).windows("all"))
        == "d40a0a2e6482db08e7cd5c913f72e87a3ac73e3f3c49e0025cd155ee67fd15b8"
    )
    scores = loregym.evaluate("random", corpus=genes, split="train", gold_entities=True)
    counts = {
        name: [scores[name][key] for key in ("predicted", "gold", "matched")]
        for name in ("TC", "AC")
    }
    assert counts == {"TC": [236, 112, 10], "AC": [678, 144, 34]}


@pytest.mark.slow
def test_without_the_option_cg_has_the_hash_that_it_had_before_there_was_one(shared):
    windows = load_corpus(shared / "cg2013/devel").windows("all")
    assert digest(windows) == "e12c8c2a07b2748a038da8355401d4e8067ca7e2a7ac6cae0da08a13e53c1df9"


def test_a_converted_corpus_reads_back_unchanged(genes, tmp_path):
    windows = load_corpus(genes, options=NESTED).windows("test")
    write_textee(tmp_path / "a.jsonl", windows, gold=True)
    assert tuple(read_textee(tmp_path / "a.jsonl")) == windows


def test_predictions_are_read_as_their_gold_was(tmp_path):
    write_textee(tmp_path / "a.jsonl", [WINDOW])
    assert read_textee(tmp_path / "a.jsonl", [WINDOW])[0].events == WINDOW.events
    (flat,) = read_textee(tmp_path / "a.jsonl", [Window("w", "d", WINDOW.tokens)])
    assert flat.events == (OUTER._replace(arguments=()), INNER)


def test_another_tools_json_names_an_event_by_its_id(tmp_path):
    def read(target, inner_id="b"):
        events = [
            {"id": "a", "event_type": "Regulation", "trigger": {"start": 1, "end": 2}},
            {"id": inner_id, "event_type": "Growth", "trigger": {"start": 2, "end": 3}},
        ]
        events[0]["arguments"] = [{"role": "Theme", "event_id": target}]
        events[1]["arguments"] = [{"role": "Theme", "start": 3, "end": 4}]
        line = {"wnd_id": "w", "tokens": WINDOW.tokens, "event_mentions": events}
        (tmp_path / "a.jsonl").write_text(json.dumps(line))
        return load_corpus(tmp_path / "a.jsonl", options=NESTED).windows("all")[0].events

    assert read("b") == WINDOW.events
    for ids, fault in (("c", "no event of this"), ("a", "its own argument"), ("aa", "two events")):
        with pytest.raises(LoregymError, match=rf"a\.jsonl, line 1, id 'w': .*{fault}"):
            read(*ids)


def test_an_event_in_another_window_counts_against_recall(document, spelled):
    events = ["Growth:grows Theme:Abc", "Regulation:controls Theme:E1 Cause:Def"]
    folder = document("Abc grows. Def controls that.", events)
    _, window = load_corpus(folder, options=NESTED).windows("all")
    assert spelled(window, window.events) == ["Regulation:controls(Cause=Def)"]
    assert window.unreachable[0].arguments == (Argument(Span(-2, -1), "Theme"),)
    (both,) = load_corpus(folder, options=NESTED | {"window_sentences": 2}).windows("all")
    assert max(event.depth for event in both.events) == 2


@pytest.mark.parametrize(
    ("targets", "fault"),
    [
        (["E2", "E1"], "the event E1 is its own argument: E1 has E2 has E1"),
        (["Abc", *(f"E{i}" for i in range(1, MAX_DEPTH + 1))], "the event E13 is nested more"),
    ],
)
def test_a_cycle_or_an_endless_chain_is_named(document, targets, fault):
    folder = document("Abc rises.", [f"Regulation:rises Theme:{target}" for target in targets])
    with pytest.raises(LoregymError, match=rf"a\.a2: {fault}"):
        load_corpus(folder, options=NESTED)
    assert load_corpus(folder).windows("all")
