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
    "train EventExtraction-v0 --corpus phee --agent ppo --steps 65536 --set checkpoints=1 --out TMP/ppo",
    "train EventExtraction-v0 --corpus phee --agent dqn --steps 65536 --set checkpoints=1 --out TMP/dqn",
    "leaderboard ENTRIES/embedded --out TMP/small",
    "leaderboard ENTRIES/phee --out TMP/large",
    "demo --out TMP/demo",
)

results = {
    name: {"seconds": spread(command(*own)["seconds"] for _ in range(7))}
    for name, own in STARTS.items()
}
with tempfile.TemporaryDirectory() as folder:
    places = {"TMP": Path(folder), "ENTRIES": RESULTS.with_name("entries")}
    for line in COMMANDS:
        words = (
            places[word.split("/")[0]] / word.split("/")[1] if "/" in word else word
            for word in line.split()
        )
        results[line] = command(LOREGYM, *words)
keep("commands", results)
