"""The settings of the agent `lm`."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from loregym.devices import Device, Precision
from loregym.errors import LoregymError, validating

KEY_VARIABLE = "OPENAI_API_KEY"


class LMSettings(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """Which model plays, how it is prompted, and how it is reached."""

    model: Annotated[str, Field(min_length=1)]
    examples: NonNegativeInt = 12
    max_tokens: PositiveInt = 2048  # of one reply, with any reasoning
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None  # None for the model's own
    constrain: bool = True

    # For a server.
    base_url: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    requests_per_minute: PositiveFloat | None = None
    retries: NonNegativeInt = 14  # The client's waits then outlast a limit for one minute.
    timeout: PositiveFloat = 600

    # For a local model.
    device: Device = "auto"
    precision: Precision = "auto"

    # These say how the model is reached, and not which agent it is, so entries leave them out.
    unpublished: ClassVar[frozenset[str]] = frozenset(
        {"base_url", "concurrency", "requests_per_minute", "retries", "timeout", "device"}
    )

    @classmethod
    def checked(cls, settings: Mapping[str, Any]) -> Self:
        """Return a user's settings, or say what is wrong with them."""
        if any("key" in name.lower() for name in settings):
            raise LoregymError(f"lm takes its key only from the variable {KEY_VARIABLE}")
        if "model" not in settings:
            raise LoregymError(
                "lm needs a model: add --set model=NAME, and for a server --set base_url=URL"
            )
        with validating("wrong setting for lm:"):
            return cls(**settings)

    @field_validator("base_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("give an address such as http://localhost:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError(f"leave out any password or query, and put a key in {KEY_VARIABLE}")
        return url.rstrip("/")
