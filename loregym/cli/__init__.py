"""The `loregym` command: argument parsing and printing. Commands import what they need when they run."""

import sys

import typer

from loregym.errors import LoregymError

app = typer.Typer(
    help="Reinforcement learning on real text.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    try:
        app()
    except (LoregymError, OSError) as error:
        sys.exit(f"error: {error}")
