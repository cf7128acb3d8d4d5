"""What a monster's sentences say, found by cue words, and the answers that follow from it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from loregym.wiki_cache.kinds import ATTACKS, RESISTANCES, kinds_meant
from loregym.wiki_cache.sentences import Sentence


def _words(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{alternatives})\b")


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
_BARREN = _words(
    r"(?:not|never|\w+n't)(?: \w+)? leaves?(?: \w+){0,2} corpses?|no corpses?|no intrinsics"
    r"|(?:not|nor)(?: \w+){0,3} (?:grant|give|convey|confer)(?: any)? intrinsics"
)
_THREAT = _words(
    r"(?:if|unless|until|^ ?with|without|lack\w*)(?: [\w']+){0,5}"
    r" (?:fire|cold|shock|poison)[ -]resist\w+"
)

# For each question, the findings that answer it and the kinds for which they do. A creature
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
class Finding:
    """What one clause says about some kinds.

    `relation` is a question's name, "not " and that name for a denial, "flesh" for a poisonous or
    acidic body, "barren" where eating gives nothing, or "confers own" where it gives whatever the
    monster resists.
    """

    relation: str
    kinds: frozenset[str]
    sentence: Sentence


def find(sentences: Iterable[Sentence]) -> list[Finding]:
    return [
        Finding(relation, kinds, sentence)
        for sentence in sentences
        for clause in _CLAUSE_END.split(sentence.masked)
        for relation, kinds in _read_clause(clause, sentence.masked)
        if kinds
    ]


def conclude(findings: Sequence[Finding], question: str) -> list[Finding]:
    """The findings that answer `question`, each cut down to the kinds that it supports."""
    denied = {
        kind
        for finding in findings
        if finding.relation == f"not {question}"
        for kind in finding.kinds
    }
    stated = [finding for finding in findings if finding.relation == question]
    if question == "confers":
        relations = {finding.relation for finding in findings}
        if "barren" in relations:
            return []
        if "confers own" in relations:
            return conclude(findings, "resists")
        if stated:  # A page that tells what the corpse gives tells all of it.
            return stated
    implied = [
        replace(
            finding,
            kinds=finding.kinds.intersection(_IMPLIED_BY[question].get(finding.relation, ()))
            - denied,
        )
        for finding in findings
        if finding.relation != question
    ]
    return stated + [finding for finding in implied if finding.kinds]


def _read_clause(clause: str, sentence: str) -> Iterator[tuple[str, frozenset[str]]]:
    denial = "not " if _NEGATION.search(clause) else ""
    if _BARREN.search(clause):
        yield "barren", frozenset(RESISTANCES)
    toxic = _TOXIC.search(clause)
    if toxic and not denial:
        yield "flesh", kinds_meant(toxic[0], "resists")
    if _SAME.search(clause) and _EATING.search(clause) and not denial:
        yield "confers own", frozenset(RESISTANCES)
    threat = _THREAT.search(clause)  # "Dangerous if you lack cold resistance."
    if threat:
        yield "attacks", kinds_meant(threat[0], "attacks")
    elif _RESISTANCE.search(clause):
        relation = _whose_resistance(clause, sentence)
        if relation and not _CONDITION.search(clause):
            yield denial + relation, kinds_meant(re.sub(r"poisonous|acidic", "", clause), "resists")
    elif not denial and _describes_attack(clause):
        yield "attacks", kinds_meant(clause, "attacks")


def _whose_resistance(clause: str, sentence: str) -> str | None:
    """The eater's ("confers"), the monster's ("resists"), or none of the two."""
    if _ITEM.search(clause) and not _EATING.search(clause):
        return None
    if _CONVEYING.search(clause) or (_EATING.search(sentence) and _GIVING.search(clause)):
        return "confers"
    owning = _OWNING.search(clause)
    return "resists" if owning and not _PLAYER.search(clause[: owning.end()]) else None


def _describes_attack(clause: str) -> bool:
    cue = _ATTACKING.search(clause)
    if not cue or _PLAYER.search(clause[: cue.start()]):
        return False
    return not any(pattern.search(clause) for pattern in (_CONDITION, _EATING, _ITEM, _DONE_TO_IT))
