"""Printing: results to standard output, the rest to standard error, and no text as markup."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

from loregym.errors import printable

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """A function of the work done and the work in all. The bar shows only on a terminal."""
    from rich import progress as bars

    columns = (bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn())
    with bars.Progress(
        *columns, console=messages, transient=True, disable=not messages.is_terminal
    ) as display:
        bar = display.add_task("", total=None)
        yield lambda done, total: display.update(bar, completed=done, total=total)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(
            *(f"{cell:.2f}" if isinstance(cell, float) else printable(str(cell)) for cell in row)
        )
    results.print(table)


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    """Extraction's scores, with a row for each metric, or another env's figures."""
    if as_json:
        print_json(scores)
    elif "TC" in scores:
        from loregym.corpora.scoring import METRICS

        metrics = {name: scores[name] for name in METRICS}
        tables = {"": metrics, "type (TC)": scores.get("types"), "role (AC)": scores.get("roles")}
        for title, rows in tables.items():
            if rows:
                results.print(end="\n" if title else "")
                print_table(
                    [title, *scores["TC"]], ([name, *row.values()] for name, row in rows.items())
                )
        for mistake in scores.get("errors", ()):
            results.print(_describe_mistake(**mistake))
        if "unverified" in scores:
            results.print(f"\nNot verified as held out: {scores['unverified']}")
    else:
        print_table(["figure", "value"], scores.items())


def _describe_mistake(
    window: str, kind: str, gold: str | None, predicted: str | None, context: str
) -> str:
    sides = "; ".join(
        f"{side} {what}" for side, what in (("gold", gold), ("predicted", predicted)) if what
    )
    return "\n".join(map(printable, ("", f"{window}: {kind}: {sides}", f"  {context}")))
