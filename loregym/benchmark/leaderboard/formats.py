"""Tables as a page, Markdown and CSV. An agent's name stays text in each."""

import csv
import io
import re
from collections.abc import Sequence

from loregym.benchmark.leaderboard.plots import questions_svg
from loregym.benchmark.leaderboard.standings import Row, Table
from loregym.benchmark.leaderboard.summary import SUMMARY_HEADER, summary
from loregym.benchmark.suites import Task
from loregym.envs.events.family import QUESTION_RATE
from loregym.markup import TEMPLATES, spreadsheet_text
from loregym.training.curves import comparison_svg

METHOD = (
    "Every entry was scored again from its predictions, or replayed from its actions. A score is "
    "the interquartile mean over seeds, with a 95% bootstrap interval. An agent is ahead of "
    "another only if their intervals lie apart, so a rank is a range. Steps and CPU time are means "
    "for one seed, as the entries report them. Published figures were not checked here, and are "
    "not ranked."
)
_FIRST_COLUMNS = (
    *("task", "version", "group", "kind", "agent", "first_rank", "last_rank"),
    *("metric", "score", "low", "high", "seeds", "steps", "cpu_seconds"),
)


def describe(task: Task) -> str:
    """Return the sentences that stand above a task's table."""
    rules = f"{task.env}, task version {task.version}, at most {task.steps:,} training steps."
    return f"{task.title} {rules}".strip()


def header(table: Table) -> list[str]:
    """Return the names of a table's columns."""
    score, *others = _figures(table)
    names = (name.replace("_", " ") for name in others)
    return ["rank", "agent", score, "95% interval", *names, "seeds", "steps", "CPU s", "note"]


def cells(table: Table, row: Row) -> list[str]:
    """Return a row as text, in the order of `header`."""

    def shown(value: float | None, digits: int = table.task.family.digits) -> str:
        return "" if value is None else f"{value:,.{digits}f}"

    score, *others = (
        shown(row.scores.get(name), 2) if name == QUESTION_RATE else shown(row.scores.get(name))
        for name in _figures(table)
    )
    rank = " to ".join(map(str, dict.fromkeys(row.rank or ())))
    interval = " to ".join(map(shown, row.interval or ()))
    costs = (shown(value, 0) for value in (row.seeds, row.steps, row.cpu_seconds))
    return [rank, row.name, score, interval, *others, *costs, row.note]


def _figures(table: Table) -> list[str]:
    """The task's score, then the others worth a column."""
    present = [name for rows in table.groups.values() for row in rows for name in row.scores]
    others = table.task.family.columns or present
    return list(dict.fromkeys((table.task.score, *others)))


def page(tables: Sequence[Table], rejected: Sequence[str]) -> str:
    """Return the leaderboard as one web page, with the learning curves."""
    curves = [comparison_svg(table.curves, table.task.score) for table in tables]
    plots = list(map(questions_svg, tables))
    parts = {"describe": describe, "header": header, "cells": cells, "method": METHOD}
    parts |= {"summary_header": SUMMARY_HEADER, "summary": summary(tables)}
    return TEMPLATES.get_template("leaderboard.html").render(
        parts, tables=tables, curves=curves, plots=plots, rejected=rejected
    )


def markdown(tables: Sequence[Table], rejected: Sequence[str]) -> str:
    """Return the leaderboard as Markdown."""

    def line(values: Sequence[str]) -> str:
        return f"| {' | '.join(map(_escaped, values))} |"

    lines = ["# loregym leaderboard", "", line(SUMMARY_HEADER), "|---" * len(SUMMARY_HEADER) + "|"]
    lines += [*map(line, summary(tables)), "", METHOD]
    for table in tables:
        lines += ["", f"## {table.task.name}", "", _escaped(describe(table.task))]
        for group, rows in table.groups.items():
            columns = header(table)
            lines += ["", f"**{group}**", ""]
            lines += [line(columns), "|---" * len(columns) + "|"]
            lines += (line(cells(table, row)) for row in rows)
    if rejected:
        lines += ["", "## Rejected entries", "", *(f"- {_escaped(reason)}" for reason in rejected)]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    """Nothing becomes markup, a link or mathematics."""
    return re.sub(r"[\\`*_\[\]<>|&~$@#!]|:(?=\S)|(?<=www)\.", r"\\\g<0>", text)


def spreadsheet(tables: Sequence[Table]) -> str:
    """Return the rows of all tables as one CSV."""
    figures = list(dict.fromkeys(name for table in tables for name in _figures(table)))
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow([*_FIRST_COLUMNS, *figures, "note"])
    for task, groups, _ in tables:
        for group, rows in groups.items():
            for row in rows:
                values = [task.name, task.version, group, row.kind, row.name]
                values += row.rank or (None, None)
                values += [task.score, row.scores.get(task.score)]
                values += row.interval or (None, None)
                values += [row.seeds, row.steps, row.cpu_seconds]
                values += [*map(row.scores.get, figures), row.note]
                writer.writerow(map(_inert, values))
    return text.getvalue()


def _inert(value: object) -> object:
    """Put an apostrophe before what a spreadsheet would take for a formula, even in quotes."""
    if isinstance(value, str):
        return spreadsheet_text(value)
    return round(value, 4) if isinstance(value, float) else value
