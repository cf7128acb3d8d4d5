"""The table that opens the leaderboard: each task's best agent, beside its simplest rival."""

from collections.abc import Sequence

from loregym.benchmark.leaderboard.standings import TRAINED, UNTRAINED, Row, Table

SUMMARY_HEADER = ("task", "score", "best agent", "its score", "simplest rival", "rival's score")


def summary(tables: Sequence[Table]) -> list[list[str]]:
    """Return a row of text for each task that has an entry on its whole test."""
    lines = []
    for table in tables:
        task = table.task
        rows = _contenders(table)
        rival = rows.pop(task.rival, None) if task.rival else None
        best = max(rows.values(), key=lambda row: row.scores[task.score], default=None)
        if best or rival:
            lines.append([task.name, task.score, *_cells(table, best), *_cells(table, rival)])
    return lines


def _contenders(table: Table) -> dict[str, Row]:
    """The rows that are scored on the whole test, and are within any budget of questions."""
    return {
        row.name: row
        for group, rows in table.groups.items()
        if group.partition(";")[0] in (TRAINED, UNTRAINED)
        for row in rows
        if table.task.score in row.scores
        and (row.most_questions or 0) <= max(table.task.budgets, default=0)
    }


def _cells(table: Table, row: Row | None) -> list[str]:
    if row is None:
        return ["", ""]
    digits = table.task.family.digits
    score = f"{row.scores[table.task.score]:,.{digits}f}"
    if row.interval:
        low, high = row.interval
        score += f" ({low:,.{digits}f} to {high:,.{digits}f})"
    return [row.name, score]
