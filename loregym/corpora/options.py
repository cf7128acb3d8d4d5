"""The choices that a user can make about how a corpus is read."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from loregym.corpora.text.languages import checked_language
from loregym.errors import LoregymError, validating


class Options(BaseModel):
    """The corpus options. Each format names those that it heeds."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    window_sentences: Annotated[int, Field(ge=1)] = 1
    # The code of one of spaCy's blank pipelines, whose rules cut text into tokens and sentences.
    language: Annotated[str, Field(min_length=1)] = "en"
    # In JSON, count a span that differs from its quoted text, and go on.
    trust_offsets: bool = False
    # The names of each part's files and folders.
    splits: dict[Literal["train", "dev", "test", "none"], list[str]] = {}
    # For standoff alone: what an empty .ann file means, and the types of spans that are events.
    empty_files: Literal["unlabelled", "negative"] | None = None
    event_types: list[str] = []
    # For ACE 2005 alone:
    ace_split: Literal["529/30/40", "529/28/40", "seeded"] | None = None
    informal: bool = True  # whether to read the genres cts and un
    mentions: Literal["head", "extent"] = "head"
    times_and_values: bool = False

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @classmethod
    def checked(cls, given: Mapping[str, Any] | None) -> "Options":
        with validating("wrong corpus option", f"choose from {', '.join(cls.model_fields)}"):
            options = cls.model_validate(given or {})
        checked_language(options.language)
        return options

    def allow_only(self, names: Collection[str], corpus: str) -> None:
        """An option that would have no effect is a mistake."""
        for name in self.model_dump(exclude_defaults=True):
            if name not in names:
                raise LoregymError(f"the corpus option {name} does not apply to {corpus}")
