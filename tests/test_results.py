"""The project's own entries still hold, and the stored leaderboard shows them all."""

import csv
from collections import Counter
from pathlib import Path

import pytest

from loregym.benchmark.entries import read_entry
from loregym.benchmark.leaderboard.verification import Verifier
from loregym.benchmark.suites import known_tasks

RESULTS = Path(__file__).parents[1] / "experiments" / "results"


@pytest.mark.parametrize(
    "task", sorted({path.parent.name for path in RESULTS.glob("entries/*/*.json.gz")})
)
@pytest.mark.slow
def test_a_first_seed_of_each_agent_passes_the_check(task, request):
    tasks = known_tasks()
    if "MiniHack" in tasks[task].env:
        pytest.importorskip("minihack", reason="needs the nethack extra")
    elif "corpus" in tasks[task].arguments(0):
        request.getfixturevalue("shared")
    verifier, paths = Verifier(tasks), list(RESULTS.glob(f"entries/{task}/*-0.json.gz"))
    assert paths
    for entry in map(read_entry, paths):
        assert verifier.check(entry).outcome.scores == pytest.approx(entry.scores)


def test_the_stored_leaderboard_has_every_entry():
    jobs = [read_entry(path).job for path in RESULTS.glob("entries/*/*.json.gz")]
    with (RESULTS / "leaderboard" / "leaderboard.csv").open(
        encoding="utf-8-sig", newline=""
    ) as file:
        shown = {
            (row["task"], row["agent"]): int(row["seeds"])
            for row in csv.DictReader(file)
            if row["seeds"]
        }
    assert shown == Counter((job.task.name, job.entrant.name) for job in jobs)
