import pytest

from loregym.corpora import Argument, Entity, Event, Span, Window
from loregym.corpora.annotations import EventArgument
from loregym.evaluation.reliability import Prediction, confident, reliability
from loregym.runs.calibration import Calibration

A, B, C, D = (Span(i, i + 1) for i in range(4))


class BySpan:
    """Confidences that depend only on a thing's span."""

    def __init__(self, *values):
        self.values = values

    def entity(self, entity):
        return 0.1

    def event(self, event):
        return self.values[event.trigger.start]

    trigger = event

    def argument(self, event, argument):
        return self.values[argument.span.start]


class Unchanged(Calibration):
    def apply(self, raw):
        return raw


def window(*events, entities=()):
    return Window("w", "d", tuple("abcd"), entities, events)


def test_the_error_and_the_curve_of_a_worked_example():
    gold = window(Event(A, "X"), Event(C, "X"), Event(D, "Y"))
    found = window(*(Event(span, "X") for span in (A, B, C, D)))
    described = reliability([Prediction(gold, found, BySpan(0.92, 0.94, 0.55, 0.25))], Unchanged())
    assert list(described) == ["events"]
    # The bins hold 0.93 against 1/2 twice, 0.55 against 1, and 0.25 against 0.
    assert described["events"]["error"] == pytest.approx((2 * 0.43 + 0.45 + 0.25) / 4)
    curve = {row["min_confidence"]: row for row in described["events"]["thresholds"]}
    points = [(round(curve[p]["precision"]), round(curve[p]["recall"])) for p in (0, 0.5, 0.9)]
    assert points == [(50, 67), (67, 67), (50, 33)]


def test_a_filter_leaves_nothing_that_points_at_what_it_dropped():
    inner = Event(B, "Inner", (Argument(C, "Theme"),))
    outer = Event(A, "Outer", (EventArgument(inner, "Theme"), Argument(D, "Cause")))
    found = window(outer, inner, entities=(Entity(C, "Gene"), Entity(D, "Gene")))
    kept = confident(found, BySpan(0.9, 0.2, 0.9, 0.5), 0.5)
    assert kept.events == (Event(A, "Outer", (Argument(D, "Cause"),)),)
    assert kept.entities == (Entity(D, "Gene"),)
