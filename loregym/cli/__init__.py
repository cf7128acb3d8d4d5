"""The `loregym` command: argument parsing and printing. Commands import what they need when they run."""

import sys

import typer

from loregym.cli import agents, benchmark, corpus, extract, wiki
from loregym.errors import LoregymError

app = typer.Typer(
    help="Reinforcement learning on real text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(benchmark.demo)
app.command()(agents.train)
app.command()(agents.evaluate)
app.command()(extract.extract)
app.command()(corpus.score)
app.command()(benchmark.benchmark)
app.command()(benchmark.leaderboard)
app.add_typer(corpus.app, name="corpus")
app.add_typer(wiki.app, name="wiki")


def main() -> None:
    try:
        app()
    except (LoregymError, OSError) as error:
        sys.exit(f"error: {error}")
