"""An agent, an env family and a format from another package work in every command."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
[tasks.tense]
version = 1
env = "Tense-v0"
steps = 2000
episodes = 20
subset = 5
score = "return"

[tasks.slashed]
version = 1
env = "EventDetection-v0"
env_arguments = { corpus = "corpus" }
steps = 2000
subset = 1
score = "TC"
"""
# One process runs them all, since each would spend seconds on importing torch.
COMMANDS = """
import pytest
from loregym.cli import app
for command in (
    "train Tense-v0 --out tense",
    "evaluate tense --split test --json",
    "train EventDetection-v0 --corpus corpus --agent least-squares --reward env --out events",
    "evaluate events --split test --json",
    "benchmark suite.toml --agent least-squares-env --seeds 1 --out entries",
    "leaderboard entries --suite suite.toml --out site",
    "train Tense-v0 --agent ppo --reward negated --steps 4096 --set n_steps=32 --out contrary",
    "evaluate contrary --json",
):
    app(command.split(), standalone_mode=False)
    print("=====")
"""


def install_plugin(folder):
    shutil.copytree(Path(__file__).with_name("my_plugin"), folder / "my_plugin")
    metadata = folder / "my_plugin-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-plugin\nVersion: 1\n")
    plugins = [f"{name} = my_plugin.{name}" for name in ("agent", "family", "format", "reward")]
    (metadata / "entry_points.txt").write_text("\n".join(["[loregym.plugins]", *plugins]))


def write_corpus(folder):
    for split, firms in {"train": ["Acme", "Borg"], "dev": ["Cyan"], "test": ["Dyno"]}.items():
        (folder / split).mkdir(parents=True)
        lines = [f"{firm} {verb} Ann\n" for firm in firms for verb in ("hired/Hire", "saw")]
        (folder / split / f"{split}.slashed").write_text("".join(lines))


@pytest.mark.slow
def test_each_addition_trains_is_evaluated_and_is_entered(tmp_path):
    install_plugin(tmp_path)
    write_corpus(tmp_path / "corpus")
    (tmp_path / "suite.toml").write_text(SUITE)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, "-c", COMMANDS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    outputs = done.stdout.split("=====")
    assert json.loads(outputs[1]) == {"return": 1, "episodes": 20, "held_out": 1}
    assert json.loads(outputs[3])["TC"]["f1"] == 100
    assert json.loads(outputs[7])["return"] == 0
    with (tmp_path / "site" / "leaderboard.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert {row["task"]: float(row["score"]) for row in rows} == {"tense": 1, "slashed": 100}
    assert all("saw the env's reward;" in row["note"] for row in rows)
