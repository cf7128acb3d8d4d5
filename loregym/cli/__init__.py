"""The `loregym` command: argument parsing and printing.

Commands import what they need when they run, so that `--help` is quick.
"""

import sys
from typing import Annotated

import typer

from loregym import __version__
from loregym.cli import agents, benchmark, corpus, extract, record, runs, suggest, wiki
from loregym.errors import LoregymError

app = typer.Typer(
    help="Reinforcement learning on real text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(benchmark.demo)
app.command(cls=agents.TrainCommand)(agents.train)
app.command(cls=agents.EvaluateCommand)(agents.evaluate)
app.command()(runs.compare)
app.command()(runs.export)
app.command()(record.record)
app.command()(extract.extract)
app.command()(suggest.suggest)
app.command()(corpus.score)
app.command()(benchmark.benchmark)
app.command()(benchmark.leaderboard)
app.add_typer(corpus.app, name="corpus")
app.add_typer(wiki.app, name="wiki")


@app.callback(invoke_without_command=True)
def _version(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        print(f"loregym {__version__}")
        raise typer.Exit


def main() -> None:
    """Run the command, and report a user's mistake as one line without a traceback."""
    try:
        app()
    except (LoregymError, OSError) as error:
        sys.exit(f"error: {error}")
