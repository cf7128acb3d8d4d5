import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from loregym.cli import app


def call(*arguments, **options):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.mark.slow
def test_standard_input_gives_json_lines_and_nothing_else(run):
    result = call(
        "extract", run, "--encoding", "latin-1", input=b"Caf\xe9\x85time.\n\nAda hired Bo."
    )
    first, second = map(json.loads, result.stdout.splitlines())
    assert first["text"] == "Caf\xe9\x85time."
    assert second["event_mentions"][0]["trigger"]["char_start"] == 16
    assert result.stderr == ""
    assert call("extract", run, "-", input=b"").stdout == ""


def test_predictions_are_scored_against_their_corrected_brat_folder(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("news.txt").write_text("Ada hired Bo.\n\nCy attacked Di.\n")
    call("extract", run, "news.txt", "--format", "brat", "--out", "brat")
    result = call("extract", run, "news.txt", "--out", "news.jsonl", "--html", "news.html")
    assert (result.stdout, result.stderr) == ("", "documents: 1, sentences: 2, events: 2\n")
    corrected = Path("brat/news.ann")
    corrected.write_text(corrected.read_text().replace("Target:", "Attacker2:"))
    scores = json.loads(call("score", "brat", "news.jsonl", "--json").stdout)
    assert (scores["TC"]["f1"], scores["AC"]["f1"]) == (100, 75)


@pytest.mark.slow
def test_output_is_utf8_in_any_locale_and_a_closed_pipe_ends_it_quietly(run, tmp_path):
    (tmp_path / "long.txt").write_text("Zo\xeb hired Bo. " * 2000, encoding="utf-8")
    command = [Path(sys.executable).with_name("loregym"), "extract", run, tmp_path / "long.txt"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    with subprocess.Popen(
        command, env=ascii_only, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert json.loads(process.stdout.readline())["text"] == "Zo\xeb hired Bo."
        process.stdout.close()
        assert process.stderr.read() == b""
