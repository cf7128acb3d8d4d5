"""Errors that say where in a file they are, and the check that a span has the text that its file quotes."""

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
    return f"{path}{f', line {line}' if line else ''}{f', id {quote(name)}' if name else ''}"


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
    """Without white space and with accents composed: a quoted span may differ from its source in those."""
    return unicodedata.normalize("NFC", "".join(text.split()))


def misquoted(offsets: str, found: str, quoted: str) -> str:
    return f"the span {offsets} is {quote(found)}, not {quote(quoted)}"
