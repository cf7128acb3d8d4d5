"""Checked entries as a table for each task, with a row for each agent."""

import re
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from loregym.benchmark.entries import Entry
from loregym.benchmark.jobs import MAX_NAME
from loregym.benchmark.leaderboard import statistics
from loregym.benchmark.leaderboard.verification import VerifiedEntry
from loregym.benchmark.suites import Task
from loregym.envs.making import is_extraction
from loregym.errors import printable
from loregym.runs.history import Checkpoint

TRAINED, UNTRAINED, REFERENCE = "Trained within the budget", "Not trained here", "For reference"


class Row(NamedTuple):
    name: str
    kind: Literal["entry", "reference", "published"]
    scores: Mapping[str, float]  # interquartile means over the seeds
    note: str = ""
    interval: statistics.Interval | None = None
    rank: tuple[int, int] | None = None
    seeds: int | None = None
    steps: int | None = None
    cpu_seconds: float | None = None  # for one seed, to train and to play
    curves: Sequence[Sequence[Checkpoint]] = ()


class Table(NamedTuple):
    task: Task
    groups: dict[str, list[Row]]  # Rows are ranked only within their group.


def table_of(task: Task, checked: Iterable[VerifiedEntry]) -> Table:
    agents: dict[tuple[str, bool], list[VerifiedEntry]] = {}
    for own in sorted(checked, key=lambda own: own.entry.job.seed):
        agents.setdefault((own.entry.job.entrant.name, own.entry.job.subset), []).append(own)
    full = {name: runs for (name, subset), runs in agents.items() if not subset}
    partial = {name: runs for (name, subset), runs in agents.items() if subset}

    groups = {
        group: [_row(task, runs, False) for runs in full.values() if _group(runs) == group]
        for group in (TRAINED, UNTRAINED, REFERENCE)
    }
    groups[REFERENCE] += [
        Row(p.name, "published", p.scores, f"published: {p.source}") for p in task.published
    ]
    for group in (TRAINED, UNTRAINED, REFERENCE):
        if group in map(_group, partial.values()):
            # Full entries hold the subset too, and so can be compared.
            rows = [
                _row(task, runs, True)
                for runs in (full | partial).values()
                if _group(runs) == group
            ]
            groups[f"{group}, on the first {task.subset} episodes"] = rows
    return Table(task, {group: _ranked(task, rows) for group, rows in groups.items() if rows})


def _group(runs: Sequence[VerifiedEntry]) -> str:
    entry = runs[0].entry
    return (
        REFERENCE
        if entry.job.entrant.agent == "expert"
        else TRAINED
        if entry.trained
        else UNTRAINED
    )


def _row(task: Task, runs: Sequence[VerifiedEntry], subset: bool) -> Row:
    turns = len(task.by_seed)
    runs = runs[: len(runs) // turns * turns] or runs  # Each split counts equally.
    outcomes = [run.on_subset if subset else run.outcome for run in runs]
    entries = [run.entry for run in runs]
    known = {
        name: values
        for name in outcomes[0].scores
        if (values := [value for own in outcomes if (value := own.scores[name]) is not None])
    }
    seeds, group = [entry.job.seed for entry in entries], _group(runs)
    interval, note = None, ""
    if absent := [seed for seed in range(len(seeds)) if seed not in seeds]:
        note = f"not ranked: seed {absent[0]} is missing"
    elif len(seeds) % turns:
        note = f"not ranked: {len(seeds)} of the {turns} splits"
    elif group != TRAINED and turns == 1:  # Such an agent often does the same for every seed.
        interval = statistics.over_seeds_and_episodes(np.stack([own.parts for own in outcomes]))
    elif not (interval := statistics.over_seeds(known.get(task.score, []))):
        note = f"not ranked: fewer than {statistics.MIN_SEEDS} seeds"
        note += f" have a {task.score}" * (len(seeds) >= statistics.MIN_SEEDS)
    trained = [entry.trained for entry in entries if entry.trained]
    costs = [
        entry.cpu_seconds + (entry.trained.cpu_seconds if entry.trained else 0) for entry in entries
    ]
    entrant = entries[0].job.entrant
    from_file = entrant.kind == "predictions"
    what = "a file of predictions" if from_file else entrant.agent * (entrant.agent != entrant.name)
    notes = (what[:MAX_NAME], _encoder_note(entries[0]), note)
    return Row(
        entrant.name,
        "reference" if group == REFERENCE else "entry",
        {name: float(statistics.iqm(values)) for name, values in known.items()},
        "the env's expert" if group == REFERENCE else "; ".join(filter(None, notes)),
        interval,
        seeds=len(runs),
        steps=round(fmean(own.steps for own in trained)) if trained else None,
        cpu_seconds=None if from_file else fmean(costs),
        curves=[own.curve for own in trained if own.curve],
    )


def _encoder_note(entry: Entry) -> str:
    kind, name = entry.job.entrant.kind, entry.job.env_arguments.get("encoder")
    if kind == "learner" and (trained := entry.trained):
        # An extractor's encoder is a setting. Where a preset chose an SB3 agent's, only the weights name it.
        name = trained.settings.get("encoder") or name or trained.encoder_weights
        name = name or (is_extraction(entry.job.task.env) and "lexical")
    if not name or kind not in ("learner", "factory"):
        return ""
    shown = re.sub(
        r"(@[0-9a-f]{40}|#[0-9a-f]{8})$", "", str(name)
    )  # a commit, or the mark of a path
    return f"encoder {printable(shown[:MAX_NAME])}"


def _ranked(task: Task, rows: list[Row]) -> list[Row]:
    rows = sorted(rows, key=lambda row: (-row.scores.get(task.score, -np.inf), row.name))
    intervals = {
        i: row.interval for i, row in enumerate(rows) if row.interval and row.kind == "entry"
    }
    places = dict(zip(intervals, statistics.ranks(list(intervals.values())), strict=True))
    rows = [row._replace(rank=places.get(i)) for i, row in enumerate(rows)]
    return sorted(rows, key=lambda row: row.rank is None)
