"""`loregym extract`."""

import atexit
import gc
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated, cast

import typer

from loregym.cli.options import Encoding, IdField, Language, Overwrite, TextField
from loregym.cli.output import messages
from loregym.errors import LoregymError

DEFAULT_ANSWERS = Path("answers.jsonl")

# The control characters, but for tabs and line ends.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


_OBJECTS_PER_COLLECTION = 50_000  # Python's default is 700.


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Spare Python searching torch's and transformers' objects for garbage again and again.

    That takes seconds while they are imported, and again as the process ends.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        atexit.register(gc.freeze)


@_rare_garbage_collection()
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
    text_field: TextField = None,
    id_field: IdField = None,
    out: Annotated[
        str, typer.Option(help="A file, or a folder for drafts.", show_default="standard output")
    ] = "-",
    format: Annotated[
        str | None,
        typer.Option(
            help="jsonl, csv or tsv; or brat or label-studio, to correct the events there.",
            show_default="csv or tsv if --out ends so, else jsonl",
        ),
    ] = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write a page that highlights the events.")
    ] = None,
    encoding: Encoding = "utf-8-sig",
    language: Language = None,
    min_confidence: Annotated[
        float,
        typer.Option(metavar="P", help="Leave out what has a lower confidence, such as 0.8."),
    ] = 0.0,
    ask: Annotated[
        int | None,
        typer.Option(
            min=0, metavar="N", help="First put the N most useful yes-or-no questions to you."
        ),
    ] = None,
    answers: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Your answers, which correct the events. --ask adds to them.",
            show_default=f"with --ask, {DEFAULT_ANSWERS}",
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the events in plain text."""
    if not files and sys.stdin.isatty():
        raise LoregymError("name a text file, pipe text in, or give - to type it")
    from loregym.cli.questions import session
    from loregym.inference.extraction import write_events

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    inputs = [sys.stdin.buffer if name == "-" else Path(name) for name in files or ["-"]]
    if ask is not None:
        answers = answers or DEFAULT_ANSWERS
    stdin_has_text = sys.stdin.buffer in inputs
    with session(answers, stdin_has_text) if ask and answers else nullcontext() as annotator:
        counts = write_events(
            run,
            *inputs,
            text_field=text_field,
            id_field=id_field,
            encoding=encoding,
            language=language,
            min_confidence=min_confidence,
            out=_standard_output() if out == "-" else out,
            format=format,
            html=html,
            overwrite=overwrite,
            answers=answers,
            ask=ask,
            annotator=annotator,
        )
    if out != "-" or html:
        messages.print(", ".join(f"{name}: {count:,}" for name, count in counts.items()))


def _standard_output() -> IO[str]:
    return cast(IO[str], _TerminalOutput()) if sys.stdout.isatty() else sys.stdout


class _TerminalOutput(io.TextIOBase):
    """Standard output, with JSON's escapes for the characters that a terminal would obey."""

    def write(self, text: str) -> int:
        sys.stdout.write(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
        sys.stdout.flush()
        return len(text)
