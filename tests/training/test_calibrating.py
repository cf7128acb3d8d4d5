import json
import math
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.evaluation.reliability import Verdict
from loregym.runs.calibration import Calibrator
from loregym.training.calibrating import fit

ENV = "EventExtraction-v0"
BRIEF = {"epochs": 1, "hidden": 16, "epoch_tokens": 4000, "learning_rate": 0.01, "batch_tokens": 80}
TEXT = "today Ada hired Bo . and then Cy attacked Di ."


def judged(confidences, outcomes):
    pairs = zip(confidences, outcomes, strict=True)
    return [Verdict("events", bool(is_right), confidence) for confidence, is_right in pairs]


@pytest.mark.parametrize("truth", [math.sqrt, lambda raw: raw**3, lambda raw: raw])
def test_a_known_distortion_is_undone(truth):
    rng = np.random.default_rng(0)
    raw = rng.uniform(0.1, 1, 4000)
    calibrator = fit(judged(raw, rng.random(4000) < list(map(truth, raw))))
    for confidence in (0.2, 0.5, 0.7, 0.95):
        assert calibrator(confidence) == pytest.approx(truth(confidence), abs=0.04)


def test_an_argument_of_a_doubtful_event_is_doubted():
    of_sure = [Verdict("arguments", i % 10 < 9, 0.8, 1.0) for i in range(300)]
    of_doubtful = [Verdict("arguments", i % 10 < 3, 0.8, 0.3) for i in range(300)]
    calibrator = fit(of_sure + of_doubtful)
    assert [calibrator(0.8, 1.0), calibrator(0.8, 0.3)] == pytest.approx([0.9, 0.3], abs=0.02)


@pytest.mark.parametrize(
    ("count", "is_right", "low", "high"),
    [
        (0, True, 0.6, 0.6),
        (1, True, 0.6, 0.8),
        (1, False, 0.2, 0.6),
        (200, True, 0.97, 0.999),
        (200, False, 0.001, 0.03),
    ],
)
def test_a_tiny_or_one_sided_dev_moves_confidences_as_far_as_it_warrants(
    count, is_right, low, high
):
    calibrator = fit(judged([0.6] * count, [is_right] * count))
    assert low <= calibrator(0.6) <= high
    rising = [calibrator(raw) for raw in (0, 0.3, 0.6, 0.9, 1)]
    assert rising == sorted(set(rising))
    assert 0 <= rising[0] < rising[-1] <= 1


def test_the_order_of_confidences_is_kept_even_if_dev_says_otherwise():
    calibrator = fit(judged([0.4] * 50 + [1.0] * 50, [True] * 50 + [False] * 50))
    assert 0.4 < calibrator(0.4) < calibrator(1.0) < 0.6


def train(folder, corpus, **arguments):
    arguments = {"corpus": corpus, "encoder": "lexical", **arguments}
    return loregym.train(ENV, folder, reward="supervised", env_arguments=arguments, settings=BRIEF)


def event_confidences(run, **options):
    lines = loregym.extract(run, text=TEXT, **options)
    return [event["confidence"] for line in lines for event in line["event_mentions"]]


@pytest.fixture(scope="module")
def finished(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calibrated") / "run"
    train(folder, toy)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_a_run_is_calibrated_on_dev_as_it_ends_or_else_when_it_is_resumed(run):
    stored = (run / "calibration.json").read_text()
    events = Calibrator(**json.loads(stored)["events"])
    assert events.examples == loregym.evaluate(run, split="dev")["TC"]["predicted"] > 0
    assert "Arguments (AC)" in (run / "report.html").read_text()
    calibrated = event_confidences(run)

    (run / "calibration.json").unlink()
    raw = event_confidences(run)
    assert raw != calibrated == pytest.approx(list(map(events, raw)), abs=1e-3)
    loregym.train(ENV, run, resume=True)
    assert (run / "calibration.json").read_text() == stored


@pytest.mark.slow
def test_training_text_is_never_used_to_calibrate(toy, tmp_path):
    train(tmp_path, f"{toy}/test.jsonl", split="all")
    assert not (tmp_path / "calibration.json").exists()


def test_given_entities_are_not_calibrated_and_are_needed_with_any_text(toy, tmp_path):
    train(tmp_path, toy, gold_entities=True)
    stored = json.loads((tmp_path / "calibration.json").read_text())
    assert stored["entities"]["examples"] == 0 < stored["arguments"]["examples"]
    with pytest.raises(loregym.LoregymError, match="must be given the entities"):
        event_confidences(tmp_path)


@pytest.mark.parametrize("text", ["{", '{"events": {"weights": [NaN, 1, 1, 0]}}', '{"format": 2}'])
def test_a_damaged_calibration_is_named(run, text):
    (run / "calibration.json").write_text(text)
    with pytest.raises(loregym.LoregymError, match=r"calibration\.json.*--resume"):
        loregym.load_extractor(run)


def test_evaluate_measures_the_calibration_of_runs_alone(finished):
    scores = loregym.evaluate(finished, split="test", calibration=True)
    assert scores["calibration"]["events"]["thresholds"][0] == {"min_confidence": 0, **scores["TC"]}
    with pytest.raises(loregym.LoregymError, match="only a run"):
        loregym.evaluate("expert", calibration=True)


def test_an_export_scores_and_extracts_the_same_with_no_optimiser(run, tmp_path):
    (run / "notes.txt").write_text("private")
    copy = tmp_path / "copy"
    assert CliRunner().invoke(app, ["export", str(run), "--out", str(copy)]).exit_code == 0
    left_out = {path.name for path in run.glob("[!.]*")} - {path.name for path in copy.iterdir()}
    assert left_out == {"checkpoint.safetensors", "tensorboard", "notes.txt"}
    assert loregym.evaluate(copy, split="test") == loregym.evaluate(run, split="test")
    assert event_confidences(copy) == event_confidences(run)
    assert loregym.train(ENV, copy, resume=True) == loregym.train(ENV, run, resume=True)
    assert not (copy / "checkpoint.safetensors").exists()


def test_an_export_replaces_nothing(run, tmp_path):
    for source, out, named in (
        (run, tmp_path, "not empty"),
        (run, run / "copy", "in the run"),
        (run, run / "run.json", "is a file"),
        (tmp_path, tmp_path / "new", "not a run"),
    ):
        with pytest.raises(loregym.LoregymError, match=named):
            loregym.export_run(source, out)


def test_the_export_of_an_unfinished_run_is_not_trained_anew(run, tmp_path):
    config = json.loads((run / "run.json").read_text())
    config["settings"]["epochs"] = 3
    (run / "run.json").write_text(json.dumps(config))
    (run / "history.json").write_text(
        json.dumps(json.loads((run / "history.json").read_text()) * 2)
    )
    loregym.export_run(run, tmp_path / "copy")
    with pytest.raises(loregym.LoregymError, match="resume the original"):
        loregym.train(ENV, tmp_path / "copy", resume=True)
