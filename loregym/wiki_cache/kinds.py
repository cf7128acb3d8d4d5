"""The questions, the kinds that answer them, and the words by which a text names a kind.

A kind is one sort of resistance or attack, such as "fire" or "theft".
"""

import re

from loregym.errors import LoregymError

# In the order of the game's resistance bits.
RESISTANCES = ("fire", "cold", "sleep", "disintegration", "shock", "poison", "acid", "stone")

# How the words for each kind begin.
_WORDS = {
    "fire": r"fire\b|fiery|flam(?:e|ing)",
    "cold": r"cold|frost|freezing",
    "sleep": r"sleep",
    "disintegration": r"disintegrat",
    "shock": r"shock|electri|lightning",
    "poison": r"(?<!food )poison|venom",
    "acid": r"acid",
    "stone": r"ston(?:e\b|ing)|petrif",
    "paralysis": r"paraly",
    "blindness": r"blind(?!fold| yourself)",
    "confusion": r"confus|stun|hallucin",
    "drain": (
        r"(?:life|level|energy|brain|intelligence)[- ]drain"
        r"|drain\w* (?:\w+ )?(?:life|level|energy|intell)"
    ),
    "theft": r"steal(?!th)|theft|seduc",
    "erosion": r"rust|corro|rots\b|rotting|decay|disenchant",
    "disease": r"disease|sickness|illness|lycanthropy|sliming",
    "holding": r"stick|grab|drown|engulf|swallow|digest|holding",
    "spell": r"spell(?!book)|magic missile",
}
ATTACKS = tuple(_WORDS)
QUESTIONS = {"resists": RESISTANCES, "confers": RESISTANCES, "attacks": ATTACKS}


def kinds_of(question: str) -> tuple[str, ...]:
    """Return the kinds that can answer `question`, which must be one of `QUESTIONS`."""
    if question not in QUESTIONS:
        raise LoregymError(f"unknown question {question!r}; ask one of: {', '.join(QUESTIONS)}")
    return QUESTIONS[question]


def kinds_named(text: str, question: str) -> frozenset[str]:
    """Return the kinds whose names are in a text. This is how the paper reads a prediction."""
    kinds = kinds_of(question)
    return frozenset(kind for kind in kinds if re.search(rf"\b{kind}", text, re.I))


def kinds_meant(text: str, question: str) -> frozenset[str]:
    """Find kinds as `kinds_named` does, and by the wiki's other words too, such as "frost"."""
    return frozenset(
        kind for kind in kinds_of(question) if re.search(rf"\b(?:{_WORDS[kind]})", text, re.I)
    )
