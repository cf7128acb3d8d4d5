"""Checked entries as a table for each task, with a row for each agent."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

import numpy as np

from loregym.benchmark.entries import Entry
from loregym.benchmark.leaderboard import statistics
from loregym.benchmark.leaderboard.notes import (
    describe_agent,
    describe_encoder,
    describe_supervision,
)
from loregym.benchmark.leaderboard.verification import VerifiedEntry
from loregym.benchmark.outcomes import Outcome
from loregym.benchmark.suites import Task
from loregym.envs.events.family import QUESTION_RATE
from loregym.runs.history import CurvePoint

TRAINED = "Trained within the budget"
UNTRAINED = "Not trained here"
REFERENCE = "For reference"
_GROUPS = (TRAINED, UNTRAINED, REFERENCE)


class Row(NamedTuple):
    """One agent over all its seeds, or one published result."""

    name: str
    kind: Literal["entry", "reference", "published"]
    scores: Mapping[str, float]  # interquartile means over the seeds
    note: str = ""
    interval: statistics.Interval | None = None
    rank: tuple[int, int] | None = None
    seeds: int | None = None
    steps: int | None = None
    cpu_seconds: float | None = None  # for one seed, to train and to play
    curves: Sequence[Sequence[CurvePoint]] = ()
    most_questions: float | None = None  # for each sentence, in any one seed


class Table(NamedTuple):
    """The standings on one task."""

    task: Task
    groups: dict[str, list[Row]]  # Rows are ranked only within their group.
    curves: Mapping[str, Sequence[Sequence[CurvePoint]]]  # of each agent that was trained here


def table_of(task: Task, verified: Iterable[VerifiedEntry]) -> Table:
    """Rank the verified entries on one task, with the task's published results beside them."""
    full: dict[str, list[VerifiedEntry]] = {}
    partial: dict[str, list[VerifiedEntry]] = {}
    for run in sorted(verified, key=lambda run: run.entry.job.seed):
        by_name = partial if run.entry.job.subset else full
        by_name.setdefault(run.entry.job.entrant.name, []).append(run)

    groups = {group: _rows(task, group, full.values(), subset=False) for group in _GROUPS}
    for paper in task.published:
        note = f"published: {paper.source}"
        groups[REFERENCE].append(Row(paper.name, "published", paper.scores, note))
    for group in _GROUPS:
        if group in map(_group, partial.values()):
            # Full entries hold the subset too, and so can be compared.
            rows = _rows(task, group, (full | partial).values(), subset=True)
            groups[f"{group}, on the first {task.subset} episodes"] = rows
    curves = {row.name: row.curves for row in _ranked(task, groups[TRAINED])}
    ranked = {group: _ranked(task, rows) for group, rows in groups.items() if rows}
    return Table(task, _by_budget(task, ranked) if task.budgets else ranked, curves)


def _by_budget(task: Task, groups: Mapping[str, list[Row]]) -> dict[str, list[Row]]:
    """Rank each group again within each budget of questions, which every seed must keep to."""
    divided: dict[str, list[Row]] = {}
    for group, rows in groups.items():
        if group.startswith(REFERENCE):
            divided[group] = rows
            continue
        for budget in sorted(task.budgets):
            within = [row for row in rows if (row.most_questions or 0) <= budget]
            title = f"{group}; questions per sentence up to {budget:g}"
            divided[title] = _ranked(task, within)
        over = [row for row in rows if (row.most_questions or 0) > max(task.budgets)]
        divided[f"{group}; too many questions"] = [row._replace(rank=None) for row in over]
    return {group: rows for group, rows in divided.items() if rows}


def _group(runs: Sequence[VerifiedEntry]) -> str:
    # A step's reward says whether a label is right, and so is a question that nobody counts.
    reads_gold = any(run.entry.read_gold_rewards for run in runs)
    if reads_gold or runs[0].entry.job.entrant.agent == "expert":
        return REFERENCE
    counted = all(run.entry.trained and run.entry.trained.is_counted for run in runs)
    return TRAINED if counted else UNTRAINED


def _rows(
    task: Task, group: str, agents: Iterable[Sequence[VerifiedEntry]], *, subset: bool
) -> list[Row]:
    return [_row(task, group, runs, subset) for runs in agents if _group(runs) == group]


def _row(task: Task, group: str, runs: Sequence[VerifiedEntry], subset: bool) -> Row:
    turns = len(task.by_seed)
    runs = runs[: len(runs) // turns * turns] or runs  # Each split counts equally.
    outcomes = [run.on_subset if subset else run.outcome for run in runs]
    entries = [run.entry for run in runs]
    interval, obstacle = _interval(task, group, entries, outcomes)
    scores = {}
    for name in outcomes[0].scores:
        values = _known_scores(outcomes, name)
        if values:
            scores[name] = float(statistics.iqm(values))
    records = [entry.trained for entry in entries if entry.trained]
    seconds = sum(entry.cpu_seconds for entry in entries)
    seconds += sum(record.cpu_seconds for record in records)
    entrant = entries[0].job.entrant
    return Row(
        entrant.name,
        "reference" if group == REFERENCE else "entry",
        scores,
        _note(group, entries[0], obstacle),
        interval,
        seeds=len(runs),
        steps=round(fmean(record.steps for record in records)) if group == TRAINED else None,
        cpu_seconds=None if entrant.kind == "predictions" else seconds / len(entries),
        curves=[record.curve for record in records if record.curve],
        most_questions=max(_known_scores(outcomes, QUESTION_RATE), default=None),
    )


def _known_scores(outcomes: Sequence[Outcome], name: str) -> list[float]:
    """Return each seed's score. A rate has none where its case never arose."""
    values = (outcome.scores.get(name) for outcome in outcomes)
    return [value for value in values if value is not None]


def _interval(
    task: Task, group: str, entries: Sequence[Entry], outcomes: Sequence[Outcome]
) -> tuple[statistics.Interval | None, str]:
    """Return a row's interval, or the reason why it has none and so is not ranked."""
    seeds = [entry.job.seed for entry in entries]
    turns = len(task.by_seed)
    absent = [seed for seed in range(len(seeds)) if seed not in seeds]
    if absent:
        return None, f"seed {absent[0]} is missing"
    if len(seeds) % turns:
        return None, f"{len(seeds)} of the {turns} splits"
    if group != TRAINED and turns == 1:  # Such an agent often does the same for every seed.
        parts = np.stack([outcome.parts for outcome in outcomes])
        return statistics.over_seeds_and_episodes(parts), ""
    interval = statistics.over_seeds(_known_scores(outcomes, task.score))
    if interval:
        return interval, ""
    if len(seeds) < statistics.MIN_SEEDS:
        return None, f"fewer than {statistics.MIN_SEEDS} seeds"
    return None, f"fewer than {statistics.MIN_SEEDS} seeds have a {task.score}"


def _note(group: str, entry: Entry, obstacle: str) -> str:
    if entry.job.entrant.agent == "expert":
        return "the env's expert"
    parts = [describe_agent(entry), describe_encoder(entry), describe_supervision(entry)]
    if entry.trained and group == UNTRAINED:
        parts.append("its training was not counted")
    if obstacle:
        parts.append(f"not ranked: {obstacle}")
    return "; ".join(filter(None, parts))


def _ranked(task: Task, rows: list[Row]) -> list[Row]:
    rows = sorted(rows, key=lambda row: (-row.scores.get(task.score, -np.inf), row.name))
    intervals = {
        i: row.interval for i, row in enumerate(rows) if row.interval and row.kind == "entry"
    }
    places = dict(zip(intervals, statistics.ranks(list(intervals.values())), strict=True))
    rows = [row._replace(rank=places.get(i)) for i, row in enumerate(rows)]
    return sorted(rows, key=lambda row: row.rank is None)
