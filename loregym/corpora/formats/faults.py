"""Errors that say where in a file they are, and the check of a span against its quoted text."""

import reprlib
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from loregym.errors import LoregymError, describe_invalid

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80
quote = _SHORT.repr  # A user's text is shortened where an error shows it.


def place(path: Path, line: int | None = None, name: str | None = None) -> str:
    """Name a file, and perhaps a line and an id in it, for an error."""
    at_line = f", line {line}" if line else ""
    at_id = f", id {quote(name)}" if name else ""
    return f"{path}{at_line}{at_id}"


@contextmanager
def located(path: Path, line: int | None = None, name: str | None = None) -> Iterator[None]:
    """Put the file, line and id before the message of any fault in the block."""
    try:
        yield
    except ValidationError as error:
        raise LoregymError(f"{place(path, line, name)}: {describe_invalid(error)}") from error
    except LoregymError as error:
        raise LoregymError(f"{place(path, line, name)}: {error}") from error


def squeezed(text: str) -> str:
    """Remove white space and compose accents, since a quote may differ from its source in those."""
    return unicodedata.normalize("NFC", "".join(text.split()))


def misquoted(offsets: str, found: str, quoted: str) -> str:
    """Say that the span at `offsets` covers the text `found` and not the one that it quotes."""
    return f"the span {offsets} is {quote(found)}, not {quote(quoted)}"
