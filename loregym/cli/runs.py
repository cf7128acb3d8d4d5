"""`loregym compare` and `loregym export`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from loregym.cli.agents import CorpusOption, EnvOption, SplitOption
from loregym.cli.options import EnvArguments, parse_env_arguments
from loregym.cli.output import AsJson, print_comparison, results


def compare(
    first: Annotated[str, typer.Argument(help="A run's folder, or any agent that evaluate takes.")],
    second: Annotated[str, typer.Argument(help="Another.")],
    env: EnvOption = None,
    corpus: CorpusOption = None,
    split: SplitOption = "dev",
    env_arguments: EnvArguments = None,
    as_json: AsJson = False,
) -> None:
    """Test whether two extractors' scores differ by more than chance."""
    from loregym.evaluation import comparison

    reserved = ("first", "second", "env_id", "split")
    arguments = parse_env_arguments(env_arguments, "compare", reserved, corpus=corpus)
    with redirect_stdout(sys.stderr):  # A user's agent may print.
        compared = comparison.compare(first, second, env, split=split, **arguments)
    print_comparison(compared, as_json)


def export(
    run: Annotated[Path, typer.Argument(help="A run's folder.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the copy.")],
) -> None:
    """Copy a run for sharing, without its optimiser's state."""
    from loregym.runs.export import export_run

    size = export_run(run, out)
    results.print(f"The copy is in {out}, and takes {size / 1e6:,.1f} MB.")
