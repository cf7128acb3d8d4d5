"""Rules for the corridor that need only the observation: which wand to use, and what to ask.

The Bestiary's expert and the scripted agents all play by them.
"""

from collections.abc import Collection, Mapping, Sequence

from loregym.envs.nethack.level import WANDS
from loregym.envs.nethack.situation import Situation

Replies = Mapping[str, Collection[str] | None]  # by question: the wands named, or None for no page

OWN_PAGE = ("resists", "confers", "attacks")  # the questions about a monster's own page
KIN = "kin"
_UNKNOWN = 0.5  # the risk of a wand about which attacks have shown nothing


def attacks_favour_spare(situation: Situation) -> bool:
    """Tell whether attacks have proved the spare wand the safer one for the adjacent monster."""
    in_hand, spare = _wands(situation)
    return _risk_by_attacks(situation, in_hand) > _risk_by_attacks(situation, spare)


def should_switch(situation: Situation, replies: Replies) -> bool:
    """Tell whether the spare wand seems the safer one for the adjacent monster.

    Attacks count most, then the monster's own page, then its kin's pages, and last the odds.
    """

    def risk(wand: str) -> tuple[float, int, bool, float]:
        by_attacks = _risk_by_attacks(situation, wand)
        naming = [question for question, wands in replies.items() if wand in (wands or ())]
        by_own_page = sum(question != KIN for question in naming)
        odds = _odds_of_failing(situation, wand) if by_attacks == _UNKNOWN else 0.0
        return by_attacks, by_own_page, KIN in naming, odds

    in_hand, spare = _wands(situation)
    return risk(in_hand) > risk(spare)


def next_question(situation: Situation, replies: Replies, questions: Sequence[str]) -> str | None:
    """Return the first of `questions` not yet asked, unless attacks have settled the choice."""
    if any(_risk_by_attacks(situation, wand) != _UNKNOWN for wand in WANDS):
        return None
    return next((question for question in questions if question not in replies), None)


def worthwhile_question(situation: Situation, replies: Replies) -> str | None:
    """Return the expert's next question. It stops at the first answer that names just one wand."""
    if any(len(wands or ()) == 1 for wands in replies.values()):
        return None
    has_no_page = replies.get("resists", ()) is None
    return next_question(situation, replies, [KIN] if has_no_page else ["resists", KIN, "confers"])


def _wands(situation: Situation) -> tuple[str, str]:
    """Return the wand in hand and the spare."""
    return ("fire", "cold") if situation.wielding_fire else ("cold", "fire")


def _odds_of_failing(situation: Situation, wand: str) -> float:
    """Compare the types still to be found that resist a wand with those that do not."""
    resisting = 1 - getattr(situation, f"{wand}_failed_on_other")
    vulnerable = 1 - getattr(situation, f"{wand}_hurt_others")
    return resisting / vulnerable


def _risk_by_attacks(situation: Situation, wand: str) -> float:
    """How sure it is that a wand will fail on this type, given how many types resist it."""
    spare = WANDS[1 - WANDS.index(wand)]
    if getattr(situation, f"{wand}_failed"):
        return 1.0
    if (
        getattr(situation, f"{wand}_hurt")
        or getattr(situation, f"{spare}_failed")
        or getattr(situation, f"{wand}_failed_on_other") == 1
    ):
        return 0.0
    return 1.0 if getattr(situation, f"{wand}_hurt_others") == 1 else _UNKNOWN
