"""The one exception for mistakes that a user can put right."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class LoregymError(ValueError):
    """Bad input or a missing resource. The message says what, where and what to do; the CLI prints only it."""


def describe_invalid(error: "ValidationError") -> str:
    """The first fault that pydantic found, on one line."""
    fault = error.errors()[0]
    field = ".".join(map(str, fault["loc"]))
    return f"{field}: {fault['msg']}" if field else fault["msg"]
