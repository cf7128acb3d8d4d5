"""The ways to get from a page to an answer. None of them sees the game's table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from loregym.wiki_cache.findings import Finding, conclude, find
from loregym.wiki_cache.kinds import kinds_meant, kinds_named
from loregym.wiki_cache.model import Prompt, QAModel
from loregym.wiki_cache.sentences import sentences_about, split_sentences


@dataclass(frozen=True)
class Evidence:
    """An answer is the union of the kinds of its evidence."""

    kinds: frozenset[str]
    basis: str  # how the text bears on the question
    text: str  # a sentence of the page, or the model's reply


Pages = Mapping[str, str]  # by monster
Reading = dict[str, list[Evidence]]  # by monster

# The paper's wordings and spelling. The one for conferred resistances follows its code.
_PAPER_QUESTIONS = {
    "resists": ("What is it resistant to?", "What is it's resistance?"),
    "confers": ("What resistance does eating its corpse confer?",),
    "attacks": ("What attack does it do?", "What type of damage does it do?"),
}
# Sentences on attacks are not put to the model, since every wording lowered F1 on the dev half.
_FOCUSED_QUESTIONS = {
    "resists": "What is the {} resistant to?",
    "confers": "What resistance does eating the {} give?",
}


def keyword(pages: Pages, question: str) -> Reading:
    """The paper's baseline: every kind that the page names."""
    reading: Reading = {monster: [] for monster in pages}
    for monster, page in pages.items():
        for paragraph in page.splitlines():
            for sentence in split_sentences(paragraph):
                kinds = kinds_named(sentence, question)
                if kinds:
                    reading[monster].append(Evidence(kinds, "named", sentence))
    return reading


def paper(model: QAModel, pages: Pages, question: str, whole: bool = True) -> Reading:
    """The paper's protocol: every kind that the model names when it is asked about the page."""
    asked = [
        (monster, Prompt(wording, page, whole))
        for monster, page in pages.items()
        for wording in _PAPER_QUESTIONS[question]
    ]
    reading: Reading = {monster: [] for monster in pages}
    for (monster, prompt), reply in zip(
        asked, model.ask([prompt for _, prompt in asked]), strict=True
    ):
        reading[monster].append(Evidence(kinds_named(reply, question), prompt.question, reply))
    return reading


def rules(pages: Pages, question: str) -> Reading:
    """What cue words find in the sentences on the monster, and what follows from that."""
    return {monster: _evidence(found, question) for monster, found in _findings(pages).items()}


def focused(model: QAModel, pages: Pages, question: str) -> Reading:
    """Apply `rules`, and have the model confirm each sentence that seems to state a resistance."""
    findings = _findings(pages)
    prompts = {
        (monster, finding): _focused_prompt(monster, finding)
        for monster, found in findings.items()
        for finding in found
        if finding.relation in _FOCUSED_QUESTIONS and question in _FOCUSED_QUESTIONS
    }
    replies = dict(zip(prompts, model.ask(list(prompts.values())), strict=True))
    return {
        monster: _evidence(
            [_confirmed(finding, replies.get((monster, finding))) for finding in found], question
        )
        for monster, found in findings.items()
    }


WITHOUT_MODEL: dict[str, Callable[[Pages, str], Reading]] = {"rules": rules, "keyword": keyword}
WITH_MODEL: dict[str, Callable[[QAModel, Pages, str], Reading]] = {
    "focused": focused,
    "paper": paper,
    "paper-cut": partial(paper, whole=False),
}


def _findings(pages: Pages) -> dict[str, list[Finding]]:
    return {monster: find(sentences_about(monster, page)) for monster, page in pages.items()}


def _focused_prompt(monster: str, finding: Finding) -> Prompt:
    # Without the name, the monsters of a shared page share one reply.
    subject = monster if len(finding.sentence.subjects) > 1 else "monster"
    return Prompt(_FOCUSED_QUESTIONS[finding.relation].format(subject), finding.sentence.text)


def _confirmed(finding: Finding, reply: str | None) -> Finding:
    """Keep the kinds that the model's reply confirms.

    A reply names one item of a list, so it confirms all, unless the sentence is on several
    monsters.
    """
    # "Intrinsic" is the wiki's word for a resistance, so it is a yes that names no kind.
    if reply is None or reply == "intrinsic":
        return finding
    named = finding.kinds & kinds_meant(reply, finding.relation)
    return (
        finding if named and len(finding.sentence.subjects) <= 1 else replace(finding, kinds=named)
    )


def _evidence(findings: list[Finding], question: str) -> list[Evidence]:
    supports = conclude([finding for finding in findings if finding.kinds], question)
    evidence = (
        Evidence(
            found.kinds, "stated" if found.relation == question else "implied", found.sentence.text
        )
        for found in supports
    )
    return list(dict.fromkeys(evidence))
