from typer.testing import CliRunner

from loregym.cli import app
from loregym.cli.status import describe
from loregym.training.status import Status, StatusTracker


def test_the_time_left_is_at_the_speed_since_work_began():
    seen = []
    now = 0
    tracker = StatusTracker(Status("epoch", 1, 2), seen.append, clock=lambda: now)
    # A head start of 50 s gets no work done, and then each unit takes a second.
    for seconds, number, done in ((10, 1, 0), (60, 1, 0), (61, 1, 1), (70, 1, 10), (1020, 2, 960)):
        now = seconds
        tracker.train(number, done, 1000)
    tracker.calibrate()
    assert list(map(describe, seen)) == [
        "epoch 1/2: preparing, time left not yet known",
        *["epoch 1/2: 0% done, time left not yet known"] * 3,
        "epoch 1/2: 1% done, about 16 min left",
        "epoch 2/2: 96% done, about 40 s left",
        "epoch 2/2: calibrating confidences on dev",
    ]


def test_encoding_is_reported_only_while_it_holds_training_up():
    seen = []
    now = 0
    tracker = StatusTracker(Status("epoch", 1, 2), seen.append, clock=lambda: now)
    for done in (0, 1, 2, 10, 50):
        now = done
        tracker.encode(done, 50)
    tracker.train(1, 0, 1000)
    tracker.encode(5, 5)
    assert [status.activity for status in seen] == [
        "preparing",
        "encoding",
        "preparing",
        "training",
    ]
    assert describe(seen[1]) == "epoch 1/2: encoding, 20% done, about 40 s left of that"


def test_a_log_names_the_epoch_before_the_corpus_is_read(tmp_path):
    command = ["train", "EventExtraction-v0", "--encoder=lexical", "--epochs=7", "--corpus=phee"]
    result = CliRunner().invoke(app, [*command, "--out", str(tmp_path / "run")])
    assert "corpus get phee" in str(result.exception)
    assert result.stderr.startswith("epoch 1/7: preparing")
