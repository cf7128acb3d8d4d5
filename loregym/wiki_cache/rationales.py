"""What every method of reading takes and returns."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Rationale:
    """A text that supports part of an answer. The answer is the union of its rationales' kinds."""

    kinds: frozenset[str]
    basis: str  # how the text bears on the question
    text: str  # a sentence of the page, or the model's reply
    start: int | None = None  # the text's offset in the page, where the method keeps it


Pages = Mapping[str, str]  # by monster
Rationales = dict[str, list[Rationale]]  # by monster
