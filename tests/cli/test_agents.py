"""`train` and `evaluate` as real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from loregym.cli import app

LOREGYM = str(Path(sys.executable).with_name("loregym"))


def call(*arguments, **options):
    return subprocess.run(
        [LOREGYM, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )


def call_here(*arguments):
    """Run a command in this process, which has torch imported already, and return its output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.slow
def test_a_run_survives_ctrl_c_and_a_kill_and_repeats_in_any_folder(toy, quick, tmp_path):
    shutil.copytree(toy, tmp_path / "corpus")
    command = ["train", "EventExtraction-v0", "--agent=ppo", "--reward=gail", "--encoder=lexical"]
    settings = quick | {"checkpoints": 6}
    command += [f"--set={name}={json.dumps(value)}" for name, value in settings.items()]
    call_here(*command, "--corpus", toy, "--out", tmp_path / "whole")

    for stop, code in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        with subprocess.Popen(
            [LOREGYM, *command, "--corpus", "corpus", "--out", "run", "--resume"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": "random"},
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
        ) as process:
            assert any(line.startswith("step") for line in process.stderr)
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
        assert process.returncode == code
    call_here("train", "EventExtraction-v0", "--out", tmp_path / "run", "--resume")
    weights = (tmp_path / "run/best.safetensors").read_bytes()
    assert weights == (tmp_path / "whole/best.safetensors").read_bytes()

    scores = json.loads(call_here("evaluate", tmp_path / "run", "--split", "test", "--json"))
    assert scores["AC+"]["f1"] >= 95


def test_an_agent_in_the_working_folder_is_found(toy, tmp_path):
    (tmp_path / "idle.py").write_text(
        "def make(env):\n    print('loading')\n    return lambda observation: 0\n"
    )
    options = ["--corpus", toy, "--env-arg", "gold_entities=True", "--json"]
    result = call("evaluate", "idle:make", *options, cwd=tmp_path)
    assert json.loads(result.stdout)["TC"]["predicted"] == 0


def test_the_help_lists_the_learning_agents_without_a_slow_import():
    result = call("train", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Agents: ppo, dqn, bc, dagger, transformer, paper, asker." in result.stdout
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "loregym.agents.table" in imported
    assert not imported & {"torch", "loregym.corpora"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["evaluate", "expert", "--corpus", "phee"], "loregym corpus get phee"),
        (["evaluate", "expert", "--corpus", "[red]x"], "[red]x"),
        (["evaluate", "expert", "--split", "valid"], "valid"),
        (["evaluate", "expert", "--env-arg", "text"], "NAME=VALUE"),
        (["train", "EventExtracton-v0", "--out", "run"], "EventExtracton-v0"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_one_line_without_a_traceback(tmp_path, arguments, named):
    result = call(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    assert named in line
    assert not list(tmp_path.iterdir())
