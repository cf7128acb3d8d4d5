"""`loregym suggest`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.options import Encoding, IdField, Language, Overwrite, TextField
from loregym.cli.output import AsJson, messages, print_json, print_table


def suggest(
    run: Annotated[
        Path, typer.Argument(help="The folder of a run that was trained to extract events.")
    ],
    files: Annotated[
        list[str],
        typer.Argument(
            help="Unlabelled text, CSV, TSV or JSON Lines files, or folders of them. "
            "For -, standard input."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the drafts.")],
    count: Annotated[int, typer.Option(metavar="N", help="How many to choose.")] = 20,
    unit: Annotated[str, typer.Option(help="document or sentence.")] = "document",
    format: Annotated[str, typer.Option(help="brat or label-studio.")] = "brat",
    corpus: Annotated[
        str | None,
        typer.Option(help="The corpus whose text is not to be chosen.", show_default="the run's"),
    ] = None,
    text_field: TextField = None,
    id_field: IdField = None,
    encoding: Encoding = "utf-8-sig",
    language: Language = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Choose what to annotate next, and write it as drafts."""
    from loregym.inference import suggestion

    chosen = suggestion.suggest(
        run,
        *(sys.stdin.buffer if name == "-" else Path(name) for name in files),
        out=out,
        count=count,
        unit=unit,
        format=format,
        corpus=corpus,
        text_field=text_field,
        id_field=id_field,
        encoding=encoding,
        language=language,
        overwrite=overwrite,
    )
    if as_json:
        print_json({"suggestions": chosen})
        return
    print_table(list(chosen[0]), [list(choice.values()) for choice in chosen])
    tokens = sum(choice["tokens"] for choice in chosen)
    messages.print(f"drafts: {len(chosen):,}, tokens to read: {tokens:,}")
    if len(chosen) < count:
        messages.print(f"No other {unit} is new: each repeats the corpus or one of these.")
