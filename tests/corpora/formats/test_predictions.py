"""DyGIE++'s output holds the gold beside the predictions, and only the predictions are scored."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from loregym.cli import app
from loregym.errors import LoregymError

CASE = Path(__file__).parents[1] / "cases" / "dygie-predictions"
GOLD = CASE / "gold.json"
OUTPUT = json.loads((CASE / "predicted.json").read_text())


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def trigger_counts(predictions, gold=GOLD):
    counts = json.loads(run("score", gold, predictions, "--json").stdout)["TC"]
    return counts["predicted"], counts["matched"]


def without(*keys):
    return {key: value for key, value in OUTPUT.items() if key not in keys}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (OUTPUT, (1, 0)),
        (OUTPUT | {"predicted_events": [[]]}, (0, 0)),
        (OUTPUT | {"predicted_events": [[[[1, "Attack", 4.1, 0.9]]]]}, (1, 1)),
        (without("events", "ner"), (1, 0)),
        (without("predicted_events"), (1, 1)),
    ],
)
def test_predicted_events_are_scored_also_after_converting(write, tmp_path, output, expected):
    path = write("output.json", [output])
    run("corpus", "convert", path, "--out", tmp_path / "converted.jsonl")
    assert trigger_counts(path) == trigger_counts(tmp_path / "converted.jsonl") == expected


def test_one_file_may_be_both_gold_and_predictions():
    assert trigger_counts(CASE / "predicted.json", CASE / "predicted.json") == (1, 0)


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (without("predicted_events") | {"predicted_ner": [[]]}, "has no predicted_events"),
        (OUTPUT | {"doc_key": "d2"}, "not in the gold data"),
        (OUTPUT | {"sentences": [list("abcde")]}, "other tokens"),
        (OUTPUT | {"predicted_events": [[[[1, 0, "Attack"]]]]}, "empty or outside"),
    ],
)
def test_output_that_cannot_be_scored_is_refused(write, output, message):
    with pytest.raises(LoregymError, match=message):
        trigger_counts(write("output.json", [output]))


def test_a_folder_of_output_is_not_converted_to_its_gold(write, tmp_path):
    folder = write("output/a.json", [OUTPUT]).parent
    with pytest.raises(LoregymError, match="convert each file"):
        run("corpus", "convert", folder, "--out", tmp_path / "converted.jsonl")
