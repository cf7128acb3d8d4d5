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
quote = _SHORT.repr


def place(path: Path, line: int | None = None, name: str | None = None) -> str:
    """A file, and perhaps a line and an id in it, as an error names them."""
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
    """Without white space and with accents composed, in which quotes may differ from sources."""
    return unicodedata.normalize("NFC", "".join(text.split()))


def misquoted(offsets: str, found: str, quoted: str) -> str:
    return f"the span {offsets} is {quote(found)}, not {quote(quoted)}"
