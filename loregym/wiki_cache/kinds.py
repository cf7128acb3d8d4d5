"""The questions, the kinds that answer them, and the words by which a text names a kind."""

import re

from loregym.errors import LoregymError

# In the order of the game's resistance bits.
RESISTANCES = ("fire", "cold", "sleep", "disintegration", "shock", "poison", "acid", "stone")
ATTACKS = (
    *RESISTANCES,
    *("paralysis", "blindness", "confusion", "drain", "theft", "erosion", "disease", "holding", "spell"),
)
QUESTIONS = {"resists": RESISTANCES, "confers": RESISTANCES, "attacks": ATTACKS}


def kinds_of(question: str) -> tuple[str, ...]:
    """The kinds that can answer `question`."""
    if question not in QUESTIONS:
        raise LoregymError(f"unknown question {question!r}; ask one of: {', '.join(QUESTIONS)}")
    return QUESTIONS[question]


def kinds_named(text: str, question: str) -> frozenset[str]:
    """The paper's way to read a prediction out of a text: the kinds whose own name it holds."""
    return frozenset(kind for kind in kinds_of(question) if re.search(rf"\b{kind}", text, re.IGNORECASE))
