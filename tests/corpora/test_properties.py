"""The scorer and the token formats, on known cases and on generated windows."""

from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loregym.corpora import Argument, Entity, Event, Span, Window, read_textee, score, write_textee
from loregym.corpora.scoring import METRICS
from loregym.errors import LoregymError

SPANS = st.builds(
    lambda start, size: Span(start, start + size), st.integers(0, 3), st.integers(1, 3)
)
ARGUMENTS = st.lists(st.builds(Argument, SPANS, st.sampled_from("RS")), max_size=3).map(tuple)
EVENTS = st.lists(st.builds(Event, SPANS, st.sampled_from("AB"), ARGUMENTS), max_size=3).map(tuple)
ENTITIES = st.lists(st.builds(Entity, SPANS, st.sampled_from(["PER", "ORG"])), max_size=3).map(
    tuple
)
TOKENS = st.tuples(*[st.text(max_size=3) | st.sampled_from(["\u2028", "\x85", "\r\n", " "])] * 6)
WINDOWS = st.builds(Window, st.just("w"), st.just("d"), TOKENS, ENTITIES, EVENTS)
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def scored(gold, found):
    return score([Window("w", "d", ("x",) * 6, events=tuple(gold))], {"w": found})


@pytest.mark.parametrize(
    ("trigger", "event_type", "span", "role", "matched"),
    [
        ((0, 1), "A", (2, 3), "R", METRICS),
        ((0, 1), "A", (2, 3), "S", ("TI", "TC", "AI", "AI+")),
        ((0, 1), "A", (2, 4), "R", ("TI", "TC")),
        ((0, 1), "B", (2, 3), "R", ("TI",)),
        ((0, 2), "A", (2, 3), "R", ("AI", "AC")),
    ],
)
def test_what_each_metric_needs(trigger, event_type, span, role, matched):
    gold = Event(Span(0, 1), "A", (Argument(Span(2, 3), "R"),))
    scores = scored([gold], [Event(Span(*trigger), event_type, (Argument(Span(*span), role),))])
    assert {metric: scores[metric]["f1"] for metric in METRICS} == {
        m: 100 * (m in matched) for m in METRICS
    }


def test_scores_are_micro_averages_and_a_missing_window_has_no_predictions():
    events = tuple(Event(Span(i, i + 1), "A") for i in range(4))
    gold = [
        Window("a", "d", ("x",) * 4, events=events[:3]),
        Window("b", "d", ("x",), events=events[:1]),
    ]
    scores = score(gold, {"a": events[2:]})
    assert [scores["TC"][name] for name in ("precision", "recall", "f1")] == pytest.approx(
        [50, 25, 100 / 3]
    )
    assert scores["AC"]["f1"] == 0
    with pytest.raises(LoregymError, match="window 'c' has predictions but is not in the gold"):
        score(gold, {"c": ()})


@given(EVENTS, EVENTS)
def test_order_and_duplicates_do_not_matter_and_swapping_sides_swaps_precision_and_recall(
    gold, found
):
    scores = scored(gold, found)
    swapped = scored(found, gold)
    assert scored(gold[::-1], found[::-1] * 2) == scores
    for metric, row in scores.items():
        assert (row["precision"], row["f1"]) == (swapped[metric]["recall"], swapped[metric]["f1"])
        assert 0 <= row["f1"] <= 100


@given(EVENTS, EVENTS)
def test_gold_among_the_predictions_has_full_recall(gold, more):
    assert all(
        row["recall"] == (100 if row["gold"] else 0) for row in scored(gold, gold + more).values()
    )


@with_files
@given(WINDOWS)
@pytest.mark.slow
def test_textee_reads_back_what_was_written(tmp_path, window):
    write_textee(tmp_path / "a.json", [window])
    assert read_textee(tmp_path / "a.json") == [window]
    assert len((tmp_path / "a.json").read_text(encoding="utf-8").splitlines()) == 1


@with_files
@given(WINDOWS, st.integers(1, 4))
def test_dygie_and_nlpcl_give_the_same_events(write, read, window, before):
    def spans(mention):
        return [
            [mention(e.trigger, e.type), *(mention(*argument) for argument in e.arguments)]
            for e in window.events
        ]

    frames = spans(lambda span, label: [span.start + before, span.end - 1 + before, label])
    dygie = {"sentences": [["x"] * before, window.tokens], "events": [[], frames]}
    frames = spans(lambda span, label: {"start": span.start, "end": span.end, "role": label})
    mentions = [
        {"event_type": first["role"], "trigger": first, "arguments": rest}
        for first, *rest in frames
    ]
    nlpcl = {"words": ["x", *window.tokens[1:]], "golden-event-mentions": mentions}
    for record in (dygie, nlpcl):
        assert sorted(read(write("a.json", [record]))[-1].events) == sorted(window.events)


@with_files
@given(WINDOWS, st.data())
def test_a_file_cut_anywhere_is_refused(tmp_path, window, data):
    path = tmp_path / "a.json"
    write_textee(path, [replace(window, id="first"), window])
    first, second = path.read_bytes().splitlines()
    path.write_bytes(first + b"\n" + second[: data.draw(st.integers(1, len(second) - 1))])
    with pytest.raises(LoregymError, match=r"a\.json, line 2"):
        read_textee(path)
