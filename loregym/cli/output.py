"""Printing. Results go to standard output and the rest to standard error. No text is read as markup."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]

results = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
messages = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    results.print(table)


def print_scores(scores: Mapping[str, Any], as_json: bool) -> None:
    """Extraction's scores, with a row for each metric, or another env's figures."""
    if as_json:
        print_json(scores)
    elif "TC" in scores:
        print_table(["", *scores["TC"]], ([metric, *row.values()] for metric, row in scores.items()))
    else:
        print_table(["figure", "value"], scores.items())
