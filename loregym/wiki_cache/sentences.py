"""Which sentences of a page are about a given monster, in the game and not in a variant of it.

Many pages cover a whole class, so the subject is followed from headings and from sentence to
sentence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.names import any_form, is_part, mask_names, mentions, split_title

# Variants of NetHack and its early versions, whose monsters differ.
VARIANT = re.compile(
    r"slash\W?(?:em|them|\d)|\b(?!nethack)\w+hack\b|nethack (?:brass|fourk|4\b)|hack'em"
    r"|\bvariants\b|\bthe variant\b|^(?:in )?(?:net)?hack (?:[12]\.|3\.[0-3])",
    re.IGNORECASE,
)
_ROLE = re.compile(r"\b(?:is|are) (?:one of the|a)(?: \w+)? roles?\b")
_HEADING = re.compile(r"(=+) *(.+?) *=+")
_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"”)]))(?<!e\.g\.)(?<!i\.e\.)\s+(?=[\"“(]?[A-Z])"
)
_COMPARISON = re.compile(r"\b(?:like|unlike|as with|than|similar to)(?: \w+){0,2} $")
_SUBJECT_WORDS = 4  # a name among the first so many words is taken as the sentence's subject
_WHOLE_PAGE: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Sentence:
    """A sentence of a page, and the monsters that it is about."""

    text: str
    # In lower case, with "monster" for each name, so that "fire" in a name is not read as a kind.
    masked: str
    subjects: frozenset[str]  # empty: whatever the page as a whole is about


def sentences_about(monster: str, page: str) -> list[Sentence]:
    """Return the sentences on `monster`, on one whose name is part of its name, or on its class."""
    return [
        sentence
        for sentence in _sentences(page)
        if not sentence.subjects or any(is_part(subject, monster) for subject in sentence.subjects)
    ]


def split_sentences(paragraph: str) -> list[str]:
    """Cut a paragraph or a list item into sentences."""
    return _SENTENCE_END.split(paragraph.removeprefix("BULLET::::-").strip())


@lru_cache(maxsize=512)
def _sentences(page: str) -> list[Sentence]:
    title, body = split_title(page)
    # A role's page is about the player. The monster of that name has one of its own.
    is_player_monster = page.partition("\n")[0].endswith("(player monster)")
    opening = body.partition("\n")[0]
    if not is_player_monster and _ROLE.search(opening):
        return []
    sentences = []
    sections = {0: _WHOLE_PAGE}  # the subjects of the open sections, by depth
    for paragraph in _without_variants(_join_rows(body, title)):
        heading = _HEADING.fullmatch(paragraph)
        if heading:
            depth = len(heading[1])
            sections = {outer: sections[outer] for outer in sections if outer < depth}
            enclosing = sections[max(sections)]
            sections[depth] = _subjects(heading[2].lower(), title, enclosing)
            continue
        subjects = sections[max(sections)]
        for text in split_sentences(paragraph):
            if VARIANT.search(text):
                break
            # The paper's pages run some tables' cells together.
            spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
            plain = _spell_out_members(spaced.lower(), title)
            subjects = _subjects(plain, title, subjects)
            sentences.append(Sentence(text, mask_names(plain), subjects))
    return sentences


def _join_rows(body: str, title: str) -> list[str]:
    """Join a table that has one cell to a line. A cell that names a member begins a row."""
    paragraphs: list[str] = []
    in_row = False
    for line in map(str.strip, body.splitlines()):
        begins_row = line.lower() in _adjectives(title)
        is_cell = not line.endswith((".", ".)", ":", "="))
        continues_row = in_row and is_cell and not begins_row
        if continues_row:
            paragraphs[-1] += f" | {line}"
        else:
            paragraphs.append(line)
        in_row = begins_row or continues_row
    return paragraphs


def _without_variants(paragraphs: list[str]) -> Iterator[str]:
    """Drop each passage on a variant. It runs on until a monster is named or a heading comes."""
    in_variant = False
    for paragraph in paragraphs:
        opening = split_sentences(paragraph)[0]
        resumes = mentions(opening.lower()) or _HEADING.fullmatch(paragraph)
        in_variant = bool(VARIANT.search(opening)) or (in_variant and not resumes)
        if not in_variant:
            yield paragraph


def _subjects(text: str, title: str, previous: frozenset[str]) -> frozenset[str]:
    """Return the monsters that a text is about. If it names none, they are the `previous` ones."""
    mentioned = [
        (name, offset)
        for name, offset in mentions(text)
        if not _COMPARISON.search(text, max(offset - 50, 0), offset)
    ]
    on_whole_class = title and re.search(rf"\b(?:all|any|every) {any_form(title)}\b", text)
    if on_whole_class or any(name == title for name, _ in mentioned):
        return _WHOLE_PAGE
    subjects = {
        name
        for name, offset in mentioned
        if name in _members(title) or text.count(" ", 0, offset) < _SUBJECT_WORDS
    }
    group = title and re.match(rf"(\w+ ){any_form(title)}\b", text)
    if group:  # "Baby X" is every "baby ... X".
        subjects |= {name for name in _members(title) if name.startswith(group[1])}
    return frozenset(subjects) or previous


def _spell_out_members(text: str, title: str) -> str:
    """Give the class's name to each member in "red and blue X", and at the head of a row."""
    if not _adjectives(title):
        return text
    adjective = "|".join(map(re.escape, _adjectives(title)))
    noun = any_form(title)
    in_list = rf"\b(?:{adjective})(?=(?:(?:,? and|,? or|,) (?:{adjective}))+ {noun}\b)"
    heading_row = rf"^(?:{adjective})\b(?! {noun}| resist)"
    return re.sub(f"{in_list}|{heading_row}", lambda match: f"{match[0]} {title}", text)


@cache
def _adjectives(title: str) -> list[str]:
    """Return the words that tell a class's members apart, such as "red" for "dragon"."""
    suffix = f" {title}"
    return sorted(name.removesuffix(suffix) for name in _members(title) if name.endswith(suffix))


@cache
def _members(title: str) -> frozenset[str]:
    """Return the monsters whose names hold a page's title, such as "red dragon" for "dragon"."""
    return frozenset(name for name in monster_table() if name != title and is_part(title, name))
