from hypothesis import given
from hypothesis import strategies as st

from loregym.corpora import Argument, Event, Span, Window, score
from loregym.evaluation.breakdown import Mistake, breakdown, mistake_totals, mistakes

TOKENS = ("The", "army", "shelled", "Kut", "and", "fled", "on", "Monday")
GOLD = Window(
    "w",
    "d",
    TOKENS,
    events=(
        Event(
            Span(2, 3), "Attack", (Argument(Span(0, 2), "Attacker"), Argument(Span(3, 4), "Target"))
        ),
        Event(Span(5, 6), "Move"),
    ),
    unreachable=(Event(Span(2, 3), "Attack", (Argument(Span(20, 21), "Place"),)),),
)
FOUND = {
    "w": [
        Event(
            Span(2, 3), "Attack", (Argument(Span(1, 2), "Attacker"), Argument(Span(3, 4), "Target"))
        ),
        Event(Span(5, 6), "Attack", (Argument(Span(7, 8), "Time"),)),
    ]
}


def test_scores_of_each_label():
    table = breakdown([GOLD], FOUND)
    assert {name: round(row["f1"]) for name, row in table["types"].items()} == {
        "Attack": 67,
        "Move": 0,
    }
    assert {
        name: (row["predicted"], row["gold"], row["matched"])
        for name, row in table["roles"].items()
    } == {
        "Attacker": (1, 1, 0),
        "Place": (0, 1, 0),
        "Target": (1, 1, 1),
        "Time": (1, 0, 0),
    }


def test_mistakes_in_context():
    assert list(mistakes([GOLD], FOUND)) == [
        Mistake(
            "w",
            "wrong label of trigger",
            'Move "fled"',
            'Attack "fled"',
            "The army shelled Kut and [[fled]] on Monday",
        ),
        Mistake(
            "w",
            "wrong span of argument",
            'Attacker of Attack "The army"',
            'Attacker of Attack "army"',
            "[[The army]] shelled Kut and fled on Monday",
        ),
        Mistake(
            "w", "missed argument", "Place of Attack (outside the window)", None, " ".join(TOKENS)
        ),
        Mistake(
            "w",
            "spurious argument",
            None,
            'Time of Attack "Monday"',
            "The army shelled Kut and fled on [[Monday]]",
        ),
    ]


def test_totals_by_kind_and_confusions():
    """The Theme is wrong only by its event's type, so it is no confusion of roles."""
    theme, cause, site = (Argument(Span(0, 1), role) for role in ("Theme", "Cause", "Site"))
    gold = Window("v", "d", TOKENS, events=(Event(Span(5, 6), "Move", (site, theme)),))
    found = FOUND | {"v": [Event(Span(5, 6), "Attack", (cause, theme))]}
    totals = mistake_totals([GOLD, gold], found)
    assert totals["error_totals"] == {
        "wrong label of trigger": 2,
        "missed argument": 1,
        "wrong span of argument": 1,
        "spurious argument": 1,
        "wrong label of argument": 2,
    }
    assert [tuple(row.values()) for row in totals["confusions"]] == [
        ("trigger", "Move", "Attack", 2),
        ("argument", "Site", "Cause", 1),
    ]


spans = st.builds(
    lambda start, length: Span(start, start + length), st.integers(0, 5), st.integers(1, 2)
)
arguments = st.lists(st.builds(Argument, spans, st.sampled_from("xy")), max_size=3).map(tuple)
events = st.lists(st.builds(Event, spans, st.sampled_from("AB"), arguments), max_size=3).map(tuple)


@given(events, events)
def test_labels_and_mistakes_add_up_to_the_score(gold, found):
    windows = [Window("w", "d", TOKENS, events=gold)]
    predictions = {"w": found}
    scores = score(windows, predictions)
    table = breakdown(windows, predictions)
    for metric, name, part in (("TC", "types", "trigger"), ("AC", "roles", "argument")):
        for count in ("predicted", "gold", "matched"):
            assert sum(row[count] for row in table[name].values()) == scores[metric][count]
        listed = [item for item in mistakes(windows, predictions) if item.kind.endswith(part)]
        for side in ("gold", "predicted"):
            unmatched = scores[metric][side] - scores[metric]["matched"]
            assert sum(bool(getattr(mistake, side)) for mistake in listed) == unmatched
