"""`loregym extract`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.output import messages
from loregym.errors import LoregymError


def extract(
    run: Annotated[
        Path, typer.Argument(help="The folder of a run that was trained to extract events.")
    ],
    files: Annotated[
        list[str] | None,
        typer.Argument(help="Plain text files. With none, or for -, standard input."),
    ] = None,
    out: Annotated[
        str,
        typer.Option(
            help="A file for JSON Lines, or a folder for brat.", show_default="standard output"
        ),
    ] = "-",
    format: Annotated[
        str, typer.Option(help="jsonl, or brat to correct the events there.")
    ] = "jsonl",
    html: Annotated[
        Path | None, typer.Option(help="Also write a page that highlights the events.")
    ] = None,
    encoding: Annotated[
        str, typer.Option(help="Of the input, such as cp1252 or utf-16.", show_default="UTF-8")
    ] = "utf-8-sig",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace output that exists.")
    ] = False,
) -> None:
    """Find the events in plain text."""
    if not files and sys.stdin.isatty():
        raise LoregymError("name a text file, pipe text in, or give - to type it")
    from loregym.inference.extraction import write_events

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    counts = write_events(
        run,
        *(sys.stdin.buffer if name == "-" else Path(name) for name in files or ["-"]),
        out=sys.stdout if out == "-" else out,
        format=format,
        html=html,
        encoding=encoding,
        overwrite=overwrite,
    )
    if out != "-" or html:
        messages.print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))
