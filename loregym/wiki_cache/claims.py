"""What a monster's sentences claim, found by cue words, and the answers that follow from it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from loregym.wiki_cache.kinds import ATTACKS, RESISTANCES, kinds_meant
from loregym.wiki_cache.sentences import Sentence


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b")


# The patterns read a sentence in lower case, in which "monster" stands for each name.
_CLAUSE_END = re.compile(
    r"[;—]| - "
    r"|\b(?:but|although|though|however|while|whereas|so|because|despite|since|especially)\b"
    r"|(?=\b(?:if|unless|until|without)\b)"
)
_NEGATION = _words(r"not|no|never|nor|cannot|lack\w*|without|unable|\w+n't")
_CONDITION = _words(r"if|unless|until")
_PLAYER = _words(r"you|your|yourself|players?|characters?|hero|pets?|opponents?|be sure")
_ITEM = _words(
    r"(?:wand|ring|amulet|potion|scroll|spell)s? (?:of|versus)"
    r"|scales?|mail|cloak|shield|smock|extrinsic"
)
_RESISTANCE = _words(r"resist\w*|immun\w+|unaffected")
_EATING = _words(r"corpses?|eat\w*|globs?|meat|tins?|tinned|consum\w+|food|meal")
_GIVING = _words(r"(?:grant|giv|provid|gain|obtain|bestow|get)\w*|chance")
_CONVEYING = _words(r"(?:convey|confer|impart)\w*|sources? of")
_OWNING = _words(
    r"resists?|immun\w+|unaffected|resistant|resistances? to"
    r"|(?:^monster|has|have|possess\w*|their|its) .*resist\w+"
)
_SAME = _words(
    r"(?:corresponding|respective|associated|matching|same|appropriate)"
    r" (?:\w+ )?(?:resistance|intrinsic)s?"
)
_ATTACKING = _words(
    r"attacks?|bites?|stings?|touch|gaze|breath\w*|spit\w*|claws?|passive|explo\w+|inflicts?|deals?"
    r"|can|may|capable of|ability to|able to|spell-?cast\w+"
)
_DONE_TO_IT = _words(r"(?:be|is|are)(?: \w+)? (?:\w+ed|hurt|dealt)|vulnerable|weak|them|him|her")
_TOXIC = _words(
    r"(?:is|are|being)(?: \w+)? (?:poisonous|acidic)|(?:poisonous|acidic) (?:to eat|corpses?)"
)
_CONFERS_NOTHING = _words(
    r"(?:not|never|\w+n't)(?: \w+)? leaves?(?: \w+){0,2} corpses?|no corpses?|no intrinsics"
    r"|(?:not|nor)(?: \w+){0,3} (?:grant|give|convey|confer)(?: any)? intrinsics"
)
_THREAT = _words(
    r"(?:if|unless|until|^ ?with|without|lack\w*)(?: [\w']+){0,5}"
    r" (?:fire|cold|shock|poison)[ -]resist\w+"
)

# For each question, the claims that answer it and the kinds for which they do. A creature
# withstands what its body holds and the element that it deals out, and these are also what its
# corpse tends to confer.
_IMPLIED_BY: dict[str, dict[str, Iterable[str]]] = {
    "confers": {
        "confers": RESISTANCES,
        "flesh": ["poison"],
        "attacks": ["fire", "cold", "shock", "poison"],
    },
    "resists": {
        "resists": RESISTANCES,
        "confers": RESISTANCES,
        "flesh": ["poison", "acid"],
        "attacks": ["fire", "cold", "shock", "poison", "acid", "disintegration"],
    },
    "attacks": {"attacks": ATTACKS},
}


@dataclass(frozen=True)
class Claim:
    """What one clause says about some kinds.

    `relation` is one of:

    - a question's name, or "not " and that name for a denial;
    - "flesh", for a poisonous or acidic body;
    - "confers nothing", where eating the monster gives nothing;
    - "confers resistances", where it gives whatever the monster resists.
    """

    relation: str
    kinds: frozenset[str]
    sentence: Sentence


def find_claims(sentences: Iterable[Sentence]) -> list[Claim]:
    """Return what each clause of the sentences claims."""
    claims = []
    for sentence in sentences:
        for clause in _CLAUSE_END.split(sentence.masked):
            for relation, kinds in _read_clause(clause, sentence.masked):
                if kinds:
                    claims.append(Claim(relation, kinds, sentence))
    return claims


def supporting_claims(claims: Sequence[Claim], question: str) -> list[Claim]:
    """Return the claims that answer `question`, each cut down to the kinds that it supports."""
    stated = [claim for claim in claims if claim.relation == question]
    if question == "confers":
        relations = {claim.relation for claim in claims}
        if "confers nothing" in relations:
            return []
        if "confers resistances" in relations:
            return supporting_claims(claims, "resists")
        if stated:  # A page that tells what the corpse gives tells all of it.
            return stated
    denials = [claim for claim in claims if claim.relation == f"not {question}"]
    denied = {kind for claim in denials for kind in claim.kinds}
    implied = []
    for claim in claims:
        implied_kinds = _IMPLIED_BY[question].get(claim.relation, ())
        kinds = claim.kinds.intersection(implied_kinds) - denied
        if kinds and claim.relation != question:
            implied.append(replace(claim, kinds=kinds))
    return stated + implied


def _read_clause(clause: str, sentence: str) -> Iterator[tuple[str, frozenset[str]]]:
    """Yield the relation and the kinds of each claim in one clause of `sentence`."""
    denial = "not " if _NEGATION.search(clause) else ""
    if _CONFERS_NOTHING.search(clause):
        yield "confers nothing", frozenset(RESISTANCES)
    toxic = _TOXIC.search(clause)
    if toxic and not denial:
        yield "flesh", kinds_meant(toxic[0], "resists")
    if _SAME.search(clause) and _EATING.search(clause) and not denial:
        yield "confers resistances", frozenset(RESISTANCES)
    threat = _THREAT.search(clause)  # "Dangerous if you lack cold resistance."
    if threat:
        yield "attacks", kinds_meant(threat[0], "attacks")
    elif _RESISTANCE.search(clause):
        relation = _whose_resistance(clause, sentence)
        if relation and not _CONDITION.search(clause):
            # These words describe the monster's body, and name no resistance.
            without_flesh = re.sub(r"poisonous|acidic", "", clause)
            yield denial + relation, kinds_meant(without_flesh, "resists")
    elif not denial and _describes_attack(clause):
        yield "attacks", kinds_meant(clause, "attacks")


def _whose_resistance(clause: str, sentence: str) -> str | None:
    """Tell whose a resistance is: the eater's ("confers"), the monster's ("resists") or None."""
    if _ITEM.search(clause) and not _EATING.search(clause):
        return None
    if _CONVEYING.search(clause) or (_EATING.search(sentence) and _GIVING.search(clause)):
        return "confers"
    owning = _OWNING.search(clause)
    if owning and not _PLAYER.search(clause[: owning.end()]):
        return "resists"
    return None


def _describes_attack(clause: str) -> bool:
    """Tell whether the clause is on what the monster does, and not on what is done to it."""
    cue = _ATTACKING.search(clause)
    if not cue or _PLAYER.search(clause[: cue.start()]):
        return False
    return not any(pattern.search(clause) for pattern in (_CONDITION, _EATING, _ITEM, _DONE_TO_IT))
