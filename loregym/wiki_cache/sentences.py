"""Which sentences of a page are about a given monster, in the game itself and not in a variant of it.

Many pages cover a whole class, so the subject is followed from headings and from sentence to sentence.
"""

import re
from dataclasses import dataclass
from functools import cache, lru_cache

from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.names import any_form, is_part, mask_names, mentions, split_title

# Variants of NetHack, whose monsters differ.
VARIANT = re.compile(
    r"slash\W?(?:em|them|\d)|\b(?!nethack)\w+hack\b|nethack (?:brass|fourk|4\b)|hack'em|\bvariants\b|\bthe variant\b",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(=+) *(.+?) *=+")
_SENTENCE_END = re.compile(r"(?:(?<=[.!?])|(?<=[.!?][\"”)]))(?<!e\.g\.)(?<!i\.e\.)\s+(?=[\"“(]?[A-Z])")
_COMPARISON = re.compile(r"\b(?:like|unlike|as with|than|similar to)(?: \w+){0,2} $")
_SUBJECT_WORDS = 4  # a name among the first so many words is taken as the sentence's subject
_WHOLE_PAGE: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Sentence:
    text: str
    masked: str  # lower-case, with "monster" for each name, so that "fire" in a name is not read as a kind
    subjects: frozenset[str]  # empty: whatever the page as a whole is about


def sentences_about(monster: str, page: str) -> list[Sentence]:
    """The sentences on `monster`, on a monster whose name is part of its own, or on its page's class."""
    return [
        sentence
        for sentence in _sentences(page)
        if not sentence.subjects or any(is_part(subject, monster) for subject in sentence.subjects)
    ]


def split_sentences(paragraph: str) -> list[str]:
    return _SENTENCE_END.split(paragraph.removeprefix("BULLET::::-").strip())


@lru_cache(maxsize=512)
def _sentences(page: str) -> list[Sentence]:
    title, body = split_title(page)
    sentences = []
    sections = {0: _WHOLE_PAGE}  # the subjects of the open sections, by depth
    for paragraph in body.splitlines():
        if heading := _HEADING.fullmatch(paragraph):
            depth = len(heading[1])
            sections = {outer: subjects for outer, subjects in sections.items() if outer < depth}
            sections[depth] = _subjects(heading[2].lower(), title, sections[max(sections)])
            continue
        subjects = sections[max(sections)]
        for text in split_sentences(paragraph):
            if VARIANT.search(text):
                break
            # The paper's pages run a table's cells together.
            plain = _spell_out_members(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower(), title)
            subjects = _subjects(plain, title, subjects)
            sentences.append(Sentence(text, mask_names(plain), subjects))
    return sentences


def _subjects(text: str, title: str, previous: frozenset[str]) -> frozenset[str]:
    found = [(name, at) for name, at in mentions(text) if not _COMPARISON.search(text, max(at - 50, 0), at)]
    on_class = title and re.search(rf"\b(?:all|any|every) {any_form(title)}\b", text)
    if on_class or title in dict(found):
        return _WHOLE_PAGE
    named = {name for name, at in found if name in _members(title) or text.count(" ", 0, at) < _SUBJECT_WORDS}
    return frozenset(named) or previous


def _spell_out_members(text: str, title: str) -> str:
    """Give the class's name to each member in "red and blue X", and to one that heads a table's row."""
    adjectives = [name.removesuffix(f" {title}") for name in _members(title) if name.endswith(f" {title}")]
    if not adjectives:
        return text
    one = "|".join(map(re.escape, sorted(adjectives)))
    noun = any_form(title)
    listed = rf"\b(?:{one})(?=(?:(?:,? and|,? or|,) (?:{one}))+ {noun}\b)"
    return re.sub(rf"{listed}|^(?:{one})\b(?! {noun}| resist)", lambda match: f"{match[0]} {title}", text)


@cache
def _members(title: str) -> frozenset[str]:
    return frozenset(name for name in monster_table() if name != title and is_part(title, name))
