"""Monsters' names in running text. Of the game's table this uses the list of names only."""

import re
from functools import cache

from loregym.wiki_cache.monsters import monster_table, name_key

_MAX_TITLE_CHARS = 60
_PLURAL_ENDINGS = {"y": "ies", "f": "ves", "man": "men", "us": "i", "ex": "ices"}
_QUALIFIERS = ("monster", "player monster", "quest guardian")


def page_titles(name: str) -> list[str]:
    """Return the titles under which the wiki may keep a monster's page, the surest first.

    Where a name means several things, such as a role too, the monster's title says which.
    """
    return [*(f"{name} ({qualifier})" for qualifier in _QUALIFIERS), name]


def mentions(text: str) -> list[tuple[str, int]]:
    """Return each monster that a lower-case text names, with the offset. The longest name wins."""
    matches = _name_pattern().finditer(text)
    return [(_name_by_form()[match[0]], match.start()) for match in matches]


def mask_names(text: str) -> str:
    """Put "monster" in place of each name in a lower-case text."""
    return _name_pattern().sub("monster", text)


def is_part(name: str, longer: str) -> bool:
    """Tell whether `name` occurs in `longer`, as a class's name does in those of its members."""
    return f" {name} ".replace("-", " ") in f" {longer} ".replace("-", " ")


def any_form(name: str) -> str:
    """Return a regular expression for a name's singular and plural."""
    alternatives = "|".join(map(re.escape, _inflections(name)))
    return f"(?:{alternatives})"


def split_title(page: str) -> tuple[str, str]:
    """Return the key of a page's title, or "" if its first line is none, and the text below."""
    first_line, newline, body = page.partition("\n")
    is_prose = len(first_line) > _MAX_TITLE_CHARS or re.search(r"[.{}=]", first_line)
    if is_prose or not newline:
        return "", page
    without_qualifier = first_line.partition(" (")[0]
    return name_key(without_qualifier), body


def _inflections(name: str) -> list[str]:
    irregular = [
        name.removesuffix(singular) + plural
        for singular, plural in _PLURAL_ENDINGS.items()
        if name.endswith(singular)
    ]
    return [name, f"{name}s", f"{name}es", *irregular]


@cache
def _name_by_form() -> dict[str, str]:
    return {form: name for name in monster_table() for form in _inflections(name)}


@cache
def _name_pattern() -> re.Pattern[str]:
    longest_first = sorted(_name_by_form(), key=len, reverse=True)
    alternatives = "|".join(map(re.escape, longest_first))
    return re.compile(rf"\b(?:{alternatives})\b")
