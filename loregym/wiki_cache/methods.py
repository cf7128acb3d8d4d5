"""The ways to get from a page to an answer. None of them sees the game's table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from loregym.wiki_cache.claims import Claim, find_claims, supporting_claims
from loregym.wiki_cache.kinds import kinds_meant, kinds_named
from loregym.wiki_cache.model import Prompt, QAModel
from loregym.wiki_cache.rationales import Pages, Rationale, Rationales
from loregym.wiki_cache.reader import read
from loregym.wiki_cache.sentences import sentences_about, split_sentences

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


def keyword(pages: Pages, question: str) -> Rationales:
    """Apply the paper's baseline, which takes every kind that the page names."""
    rationales: Rationales = {monster: [] for monster in pages}
    for monster, page in pages.items():
        for paragraph in page.splitlines():
            for sentence in split_sentences(paragraph):
                kinds = kinds_named(sentence, question)
                if kinds:
                    rationales[monster].append(Rationale(kinds, "named", sentence))
    return rationales


def paper(model: QAModel, pages: Pages, question: str, whole: bool = True) -> Rationales:
    """Follow the paper: ask the model about the page, and take every kind that it names.

    Unless `whole`, the page is cut to the model's first window.
    """
    asked = [
        (monster, Prompt(wording, page, whole))
        for monster, page in pages.items()
        for wording in _PAPER_QUESTIONS[question]
    ]
    replies = model.ask([prompt for _, prompt in asked])
    rationales: Rationales = {monster: [] for monster in pages}
    for (monster, prompt), reply in zip(asked, replies, strict=True):
        kinds = kinds_named(reply, question)
        rationales[monster].append(Rationale(kinds, prompt.question, reply))
    return rationales


def rules(pages: Pages, question: str) -> Rationales:
    """Take what cue words find in the sentences on the monster, and what follows from that.

    The cue words are tuned on all of the paper's pages, so no score on those is held out.
    """
    claims_on = _claims_by_monster(pages)
    return {monster: _rationales(claims, question) for monster, claims in claims_on.items()}


def stated_rules(pages: Pages, question: str) -> Rationales:
    """Take what cue words find in the sentences on the monster, and nothing that it implies."""
    return {
        monster: [rationale for rationale in rationales if rationale.basis == "stated"]
        for monster, rationales in rules(pages, question).items()
    }


def focused(model: QAModel, pages: Pages, question: str) -> Rationales:
    """Apply `rules`, and have the model confirm each sentence that seems to state a resistance."""
    claims_on = _claims_by_monster(pages)
    prompts = {
        (monster, claim): _focused_prompt(monster, claim)
        for monster, claims in claims_on.items()
        for claim in claims
        if claim.relation in _FOCUSED_QUESTIONS and question in _FOCUSED_QUESTIONS
    }
    replies = dict(zip(prompts, model.ask(list(prompts.values())), strict=True))
    rationales = {}
    for monster, claims in claims_on.items():
        confirmed = [_confirmed(claim, replies.get((monster, claim))) for claim in claims]
        rationales[monster] = _rationales(confirmed, question)
    return rationales


WITHOUT_MODEL: dict[str, Callable[[Pages, str], Rationales]] = {
    "rules": rules,
    "rules-stated": stated_rules,
    "keyword": keyword,
}
WITH_MODEL: dict[str, Callable[[QAModel, Pages, str], Rationales]] = {
    "reader": read,
    "focused": focused,
    "paper": paper,
    "paper-cut": partial(paper, whole=False),
}
# Their answer to one question takes in what the page says on the others.
INFERRING = ("rules", "focused")
TUNED_ON_EVERY_PAGE = ("rules", "rules-stated", "focused")


def _claims_by_monster(pages: Pages) -> dict[str, list[Claim]]:
    return {monster: find_claims(sentences_about(monster, page)) for monster, page in pages.items()}


def _focused_prompt(monster: str, claim: Claim) -> Prompt:
    # Without the name, the monsters of a shared page share one reply.
    subject = monster if len(claim.sentence.subjects) > 1 else "monster"
    wording = _FOCUSED_QUESTIONS[claim.relation].format(subject)
    return Prompt(wording, claim.sentence.text)


def _confirmed(claim: Claim, reply: str | None) -> Claim:
    """Keep the kinds that the model's reply confirms.

    A reply names one item of a list, so it confirms all, unless the sentence is on several
    monsters.
    """
    # "Intrinsic" is the wiki's word for a resistance, so it is a yes that names no kind.
    if reply is None or reply == "intrinsic":
        return claim
    named = claim.kinds & kinds_meant(reply, claim.relation)
    if named and len(claim.sentence.subjects) <= 1:
        return claim
    return replace(claim, kinds=named)


def _rationales(claims: list[Claim], question: str) -> list[Rationale]:
    claims = [claim for claim in claims if claim.kinds]
    rationales = []
    for claim in supporting_claims(claims, question):
        basis = "stated" if claim.relation == question else "implied"
        rationales.append(Rationale(claim.kinds, basis, claim.sentence.text))
    return list(dict.fromkeys(rationales))
