from dataclasses import replace

import pytest

import loregym
from loregym.runs.calibration import Calibration, Calibrator

TEXT = "Ada hired Bo Smith."


@pytest.fixture
def extractor(reciter):
    return reciter(TEXT, [[("hired", "Hire"), ("Ada", "Employer"), ("Bo Smith", "Employee")]])


@pytest.mark.parametrize(("minimum", "events"), [(0, 1), (0.45, 1), (0.46, 0), (1, 0)])
def test_an_event_of_confidence_0_45_is_kept_up_to_that_minimum(extractor, minimum, events):
    (line,) = loregym.extract(extractor, text=TEXT, min_confidence=minimum)
    assert len(line["event_mentions"]) == events


@pytest.mark.parametrize(("minimum", "kept"), [(0.6, ["Ada", "Bo Smith"]), (0.7, ["Ada"])])
def test_an_argument_is_dropped_by_its_own_confidence(extractor, minimum, kept):
    sure_of_events = Calibration(events=Calibrator(weights=(5, 1, 1, 0), examples=1))
    calibrated = replace(extractor, calibration=sure_of_events)
    (line,) = loregym.extract(calibrated, text=TEXT, min_confidence=minimum)
    assert [argument["text"] for argument in line["event_mentions"][0]["arguments"]] == kept


@pytest.mark.parametrize("minimum", [80, -0.1, float("nan"), "0.5"])
def test_a_minimum_is_a_probability(extractor, minimum):
    with pytest.raises(loregym.LoregymError, match="from 0 to 1"):
        loregym.extract(extractor, text=TEXT, min_confidence=minimum)
