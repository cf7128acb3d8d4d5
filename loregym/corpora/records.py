"""JSON Lines files as validated records, with errors that name the file, the line and the field."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from loregym.errors import LoregymError, describe_invalid
from loregym.storage import read_text

Record = TypeVar("Record", bound=BaseModel)
Result = TypeVar("Result")


def read_lines(path: Path, model: type[Record], convert: Callable[[Record], Result]) -> list[Result]:
    """`convert` applied to each line that is not blank."""
    results = []
    # Not splitlines(), which also breaks at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            results.append(convert(model.model_validate_json(line)))
        except ValidationError as error:
            raise LoregymError(f"{path}, line {number}: {describe_invalid(error)}") from error
        except LoregymError as error:
            raise LoregymError(f"{path}, line {number}: {error}") from error
    return results
