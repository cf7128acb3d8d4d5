"""The zero-shot reader: a model answers an open question on each sentence that may bear on it.

The code only picks the sentences and says whom they are about. What a sentence states is left to
the model. The wordings were chosen on the dev half of the paper's pages.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from loregym.wiki_cache.kinds import kinds_meant
from loregym.wiki_cache.model import Prompt, QAModel
from loregym.wiki_cache.names import any_form, is_part, mask_names, mentions, split_title
from loregym.wiki_cache.rationales import Pages, Rationale, Rationales
from loregym.wiki_cache.sentences import split_sentences

READER_MODEL = "google/flan-t5-large"

_WORDINGS = {
    "resists": "What resistances does the {} have?",
    "confers": "What resistance can you gain by eating the {}?",
    "attacks": "What kind of attack does the {} have?",
}
_MAY_DECLINE = ' (If the question is unanswerable, say "unanswerable")'
_ON_RESISTANCE = re.compile(r"resist|immun")
_FULL_STOP = re.compile(r"[.!?][\"”)]*$")
_PRONOUN = re.compile(r"\b(?:(?P<possessive>their|its|his)|they|it|he|she)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Sentence:
    text: str
    start: int  # its offset in the page
    masked: str  # in lower case and without names, so that "fire" in a name is not read as a kind
    names: frozenset[str]  # the monsters that it names, and the page's title if it has that
    topics: frozenset[str]  # the latest names in its paragraph or heading, its own included


def read(model: QAModel, pages: Pages, question: str) -> Rationales:
    """Return the sentences of each page in which the model finds an answer to `question`."""
    found = _ask(model, pages, question)
    if question != "resists":
        return found
    # A model takes a resistance that the corpse gives for the monster's own, too.
    conferred = _ask(model, pages, "confers")
    return {monster: _without(found[monster], conferred[monster]) for monster in pages}


def _ask(model: QAModel, pages: Pages, question: str) -> Rationales:
    asked = [
        (monster, sentence, _prompt(model, sentence, subject, question))
        for monster, page in pages.items()
        for sentence, subject in _sentences_on(monster, page)
        if _bears_on(sentence, question)
    ]
    replies = model.ask([prompt for _, _, prompt in asked])
    rationales: Rationales = {monster: [] for monster in pages}
    for (monster, sentence, _), reply in zip(asked, replies, strict=True):
        in_reply = kinds_meant(mask_names(reply.lower()), question)
        kinds = in_reply & kinds_meant(sentence.masked, question)
        if kinds:
            rationales[monster].append(Rationale(kinds, "stated", sentence.text, sentence.start))
    return rationales


def _without(rationales: list[Rationale], others: list[Rationale]) -> list[Rationale]:
    """Take from each sentence the kinds that it supports among `others`."""
    taken = {other.start: other.kinds for other in others}
    remaining = []
    for rationale in rationales:
        kinds = rationale.kinds - taken.get(rationale.start, frozenset())
        if kinds:
            remaining.append(replace(rationale, kinds=kinds))
    return remaining


def _bears_on(sentence: _Sentence, question: str) -> bool:
    """Tell whether a sentence names a kind, and speaks of resistance just if the question does."""
    on_resistance = bool(_ON_RESISTANCE.search(sentence.masked))
    if on_resistance != (question != "attacks"):
        return False
    return bool(kinds_meant(sentence.masked, question))


def _prompt(model: QAModel, sentence: _Sentence, subject: str, question: str) -> Prompt:
    wording = _WORDINGS[question].format(subject)
    context = sentence.text if subject in sentence.names else _naming(subject, sentence.text)
    if model.is_unifiedqa:
        return Prompt(wording, context)
    return Prompt(wording + _MAY_DECLINE, context, unified=False)


def _naming(subject: str, text: str) -> str:
    """Put the subject in place of a sentence's first pronoun, or else before the sentence."""
    pronoun = _PRONOUN.search(text)
    if not pronoun:
        return f"About the {subject}: {text}"
    name = f"the {subject}'s" if pronoun["possessive"] else f"the {subject}"
    return text[: pronoun.start()] + name + text[pronoun.end() :]


def _sentences_on(monster: str, page: str) -> Iterator[tuple[_Sentence, str]]:
    """Yield the sentences that may be on a monster, each with the name to ask about.

    On a shared page, these are the sentences on the monster and those on the whole class.
    """
    title, _ = split_title(page)
    for sentence in _sentences(page):
        own_names = sorted(name for name in sentence.topics if is_part(name, monster))
        if title == monster:
            yield sentence, monster
        elif own_names:
            yield sentence, max(own_names, key=len)
        elif not sentence.topics or title in sentence.topics:
            yield sentence, title or monster


@lru_cache(maxsize=512)
def _sentences(page: str) -> list[_Sentence]:
    """Return a page's full sentences. A table's cell or a list's item says too little alone."""
    title, _ = split_title(page)
    sentences = []
    in_heading: frozenset[str] = frozenset()
    offset = 0
    for paragraph in page.splitlines():
        if paragraph.startswith("=="):
            in_heading = _names(paragraph, title)
        topics = in_heading
        for text in split_sentences(paragraph):
            start = page.index(text, offset)
            offset = start + len(text)
            names = _names(text, title)
            topics = names or topics
            if _FULL_STOP.search(text):
                sentences.append(_Sentence(text, start, mask_names(text.lower()), names, topics))
    return sentences


def _names(text: str, title: str) -> frozenset[str]:
    names = {name for name, _ in mentions(text.lower())}
    if title and re.search(rf"\b{any_form(title)}\b", mask_names(text.lower())):
        names.add(title)
    return frozenset(names)
