"""The choices that a user can make about how a corpus is read."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from loregym.corpora.text.languages import checked_language
from loregym.errors import LoregymError, validating


class Options(BaseModel):
    """These are the corpus options. Each format names those that it heeds.

    Attributes:
        window_sentences: How many sentences a window holds.
        language: The code of the spaCy language whose rules cut text into tokens and sentences.
        trust_offsets: In JSON, count a span that differs from its quoted text, and go on.
        splits: The names of each split's files and folders. Those under `none` mean no split.
        empty_files: In standoff, what an empty `.ann` file means.
        event_types: In standoff, the types of spans that are events.
        nested: In standoff and TextEE, whether an argument may be another event.
        ace_split: In ACE 2005, one of the two usual splits, or one made with a fixed seed.
        informal: In ACE 2005, whether to read the genres `cts` and `un`.
        mentions: In ACE 2005, whether an entity's span is its head or its whole extent.
        times_and_values: In ACE 2005, whether times and values count as entities.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    window_sentences: Annotated[int, Field(ge=1)] = 1
    language: Annotated[str, Field(min_length=1)] = "en"
    trust_offsets: bool = False
    splits: dict[Literal["train", "dev", "test", "none"], list[str]] = {}
    empty_files: Literal["unlabelled", "negative"] | None = None
    event_types: list[str] = []
    nested: bool = False
    ace_split: Literal["529/30/40", "529/28/40", "seeded"] | None = None
    informal: bool = True
    mentions: Literal["head", "extent"] = "head"
    times_and_values: bool = False

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @classmethod
    def checked(cls, given: Mapping[str, Any] | None) -> "Options":
        """Make options from a user's mapping, and refuse an unknown name or a wrong value."""
        with validating("wrong corpus option", f"choose from {', '.join(cls.model_fields)}"):
            options = cls.model_validate(given or {})
        checked_language(options.language)
        return options

    def allow_only(self, names: Collection[str], corpus: str) -> None:
        """Refuse any option that is set and is not in `names`, since it would have no effect."""
        for name in self.model_dump(exclude_defaults=True):
            if name not in names:
                raise LoregymError(f"the corpus option {name} does not apply to {corpus}")
