"""The options that several commands take."""

import json
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from loregym.errors import LoregymError

EnvArguments = Annotated[
    list[str] | None,
    typer.Option("--env-arg", metavar="NAME=VALUE", help="An env argument. Repeatable."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="An agent setting. Repeatable."),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output that exists.")]
TextField = Annotated[
    str | None,
    typer.Option(help="The field of a record that holds its text.", show_default="text"),
]
IdField = Annotated[
    str | None,
    typer.Option(
        help="The field that holds its id, or '' to number the records.",
        show_default="id or doc_id",
    ),
]
Encoding = Annotated[
    str, typer.Option(help="Of the input, such as cp1252 or utf-16.", show_default="UTF-8")
]
Language = Annotated[
    str | None,
    typer.Option(help="Of the input, as a code such as de.", show_default="the run's"),
]

_PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def parse_assignments(pairs: list[str] | None, **options: Any) -> dict[str, Any]:
    """Read NAME=VALUE pairs, and add those of the `options` that were given.

    A value is JSON where it reads as such, and otherwise text. A pair overrides an option.
    """
    values = {name: value for name, value in options.items() if value is not None}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not equals:
            raise LoregymError(f"expected NAME=VALUE, not {pair!r}")
        try:
            values[name] = json.loads(_PYTHON_CONSTANTS.get(text, text))
        except ValueError:
            values[name] = text
    return values


def parse_env_arguments(
    pairs: list[str] | None, command: str, reserved: Iterable[str], **options: Any
) -> dict[str, Any]:
    """Read the pairs of --env-arg, for a function whose own parameters are `reserved`."""
    arguments = parse_assignments(pairs, **options)
    misplaced = arguments.keys() & set(reserved)
    if misplaced:
        raise LoregymError(f"{min(misplaced)} is an option of {command}, not an --env-arg")
    return arguments
