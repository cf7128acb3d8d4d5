"""The project's own entries still hold, and the stored leaderboard shows them all."""

import csv
from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from loregym.benchmark.entries import read_entry
from loregym.benchmark.leaderboard.verification import Verifier, _replay
from loregym.benchmark.suites import known_tasks

RESULTS = Path(__file__).parents[1] / "experiments" / "results"


def steps_played(entry):
    return sum(map(len, entry.evidence.actions))


def first_episodes(entry):
    """Return the entry as it would be had it played only the task's subset."""
    job = entry.job.model_copy(update={"subset": True})
    kept = {
        "actions": entry.evidence.actions[: job.episodes],
        "returns": entry.evidence.returns[: job.episodes],
    }
    return entry.model_copy(update={"job": job, "evidence": entry.evidence.model_copy(update=kept)})


@pytest.mark.parametrize(
    "task", sorted({path.parent.name for path in RESULTS.glob("entries/*/*.json.gz")})
)
@pytest.mark.slow
def test_a_first_seed_of_each_agent_passes_the_check(task, request):
    """A NetHack entry takes seconds to replay, so only each task's longest is replayed whole."""
    tasks = known_tasks()
    is_nethack = "MiniHack" in tasks[task].env
    if is_nethack:
        pytest.importorskip("minihack", reason="needs the nethack extra")
    elif "corpus" in tasks[task].arguments(0):
        request.getfixturevalue("shared")
    entries = list(map(read_entry, RESULTS.glob(f"entries/{task}/*-0.json.gz")))
    longest = max(entries, key=steps_played)
    verifier = Verifier(tasks)
    for entry in entries:
        if is_nethack and entry is not longest:
            _replay(tasks[task], first_episodes(entry))
            assert entry.job.task == longest.job.task
            assert entry.evidence.checksum() == entry.checksum
            assert fmean(entry.evidence.returns) == pytest.approx(entry.scores["return"])
        else:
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
