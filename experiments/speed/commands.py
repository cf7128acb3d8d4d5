"""Whole commands, from the start of their process, on small and large inputs."""

import sys
import tempfile
from pathlib import Path

from timing import LOREGYM, RESULTS, command, keep, spread

STARTS = {
    "import loregym": (sys.executable, "-c", "import loregym"),
    "loregym --help": (LOREGYM, "--help"),
    "the first reset": (
        sys.executable,
        "-c",
        "import gymnasium; gymnasium.make('loregym:EventExtraction-v0').reset()",
    ),
}
SHORT_TRAINING = (
    "train EventExtraction-v0 --corpus phee --agent {agent} --steps 65536 --set checkpoints=1 "
    "--out TMP/{agent}"
)
# TMP stands for a scratch folder, and ENTRIES for the project's entries.
COMMANDS = (
    "corpus stats embedded",
    "corpus stats genia2013",
    "corpus convert genia2013 --out TMP/genia.jsonl",
    "score genia2013 TMP/genia.jsonl",
    "evaluate expert",
    "evaluate expert --corpus genia2013",
    "evaluate expert --env MiniHack-WeaponQuery-v0",
    "wiki ask yeti resists",
    "wiki evaluate",
    "wiki answers --method rules --out TMP/answers.json",
    "train CorpseBandit-v0 --out TMP/bandit",
    "evaluate TMP/bandit",
    SHORT_TRAINING.format(agent="ppo"),
    SHORT_TRAINING.format(agent="dqn"),
    "leaderboard ENTRIES/embedded --out TMP/small",
    "leaderboard ENTRIES/phee --out TMP/large",
    "demo --out TMP/demo",
)


def expand(word: str, scratch: Path) -> str | Path:
    """Put the real folder in a word that begins with TMP/ or ENTRIES/."""
    folders = {"TMP": scratch, "ENTRIES": RESULTS.with_name("entries")}
    placeholder, slash, name = word.partition("/")
    return folders[placeholder] / name if slash else word


results: dict[str, object] = {}
for name, arguments in STARTS.items():
    results[name] = {"seconds": spread(command(*arguments)["seconds"] for _ in range(7))}
with tempfile.TemporaryDirectory() as scratch:
    for line in COMMANDS:
        words = [expand(word, Path(scratch)) for word in line.split()]
        results[line] = command(LOREGYM, *words)
keep("commands", results)
