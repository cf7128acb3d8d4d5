"""The one exception for mistakes that a user can put right, and the wording of messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LoregymError(ValueError):
    """Bad input or a missing resource. The message says what, where and what to do."""


class UnusableRunError(LoregymError):
    """A stored run cannot go on, since it is damaged or was made from other settings or data."""


def printable(text: str) -> str:
    """Return a user's text on one line, with no control character that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else " " for character in text)


def describe_invalid(error: "ValidationError") -> str:
    """Describe the first fault that pydantic found, on one line."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    given = f", not {fault['input']!r}" if fault["type"] == "literal_error" else ""
    return f"{field}: {fault['msg']}{given}" if field else fault["msg"]


@contextmanager
def validating(
    prefix: str, advice: str = "", error_class: type[LoregymError] = LoregymError
) -> Iterator[None]:
    """Report a fault that pydantic finds in the block as a `LoregymError`.

    The message is `prefix`, then the fault, then any `advice`.
    """
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        message = f"{prefix} {describe_invalid(error)}"
        if advice:
            message += f"; {advice}"
        raise error_class(message) from error
