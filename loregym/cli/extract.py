"""`loregym extract`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.options import Overwrite
from loregym.cli.output import messages
from loregym.errors import LoregymError


def extract(
    run: Annotated[
        Path, typer.Argument(help="The folder of a run that was trained to extract events.")
    ],
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="Text, CSV, TSV or JSON Lines files, or folders of them. "
            "With none, or for -, standard input."
        ),
    ] = None,
    text_field: Annotated[
        str | None,
        typer.Option(help="The field of a record that holds its text.", show_default="text"),
    ] = None,
    id_field: Annotated[
        str | None,
        typer.Option(
            help="The field that holds its id, or '' to number the records.",
            show_default="id or doc_id",
        ),
    ] = None,
    out: Annotated[
        str, typer.Option(help="A file, or a folder for brat.", show_default="standard output")
    ] = "-",
    format: Annotated[
        str | None,
        typer.Option(
            help="jsonl, csv, tsv, or brat to correct the events there.",
            show_default="csv or tsv if --out ends so, else jsonl",
        ),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page that highlights the events.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="Of the input, such as cp1252 or utf-16.", show_default="UTF-8")
    ] = "utf-8-sig",
    language: Annotated[
        str | None,
        typer.Option(help="Of the input, as a code such as de.", show_default="the run's"),
    ] = None,
    min_confidence: Annotated[
        float,
        typer.Option(metavar="P", help="Leave out what has a lower confidence, such as 0.8."),
    ] = 0.0,
    overwrite: Overwrite = False,
) -> None:
    """Find the events in plain text."""
    if not files and sys.stdin.isatty():
        raise LoregymError("name a text file, pipe text in, or give - to type it")
    from loregym.inference.extraction import write_events

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    inputs = [sys.stdin.buffer if name == "-" else Path(name) for name in files or ["-"]]
    counts = write_events(
        run,
        *inputs,
        text_field=text_field,
        id_field=id_field,
        encoding=encoding,
        language=language,
        min_confidence=min_confidence,
        out=sys.stdout if out == "-" else out,
        format=format,
        html=html,
        overwrite=overwrite,
    )
    if out != "-" or html:
        messages.print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))
