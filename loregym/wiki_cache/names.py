"""Monsters' names in running text. Of the game's table this uses the list of names only."""

import re
from functools import cache

from loregym.wiki_cache.monsters import monster_table, name_key

_TITLE_CHARS = 60
_QUALIFIERS = ("monster", "player monster", "quest guardian")


def page_titles(name: str) -> list[str]:
    """Return the titles under which the wiki may keep a monster's page, the surest first.

    Where a name means several things, such as a role too, the monster's title says which.
    """
    return [*(f"{name} ({qualifier})" for qualifier in _QUALIFIERS), name]


def mentions(text: str) -> list[tuple[str, int]]:
    """Find each name, singular or plural, in a lower-case text. The longest name wins."""
    return [(_forms()[match[0]], match.start()) for match in _names().finditer(text)]


def mask_names(text: str) -> str:
    return _names().sub("monster", text)


def is_part(name: str, longer: str) -> bool:
    """Tell whether `name` occurs in `longer`, as a class's name does in those of its members."""
    return f" {name} ".replace("-", " ") in f" {longer} ".replace("-", " ")


def any_form(name: str) -> str:
    """A regular expression for the singular and the plural."""
    return f"(?:{'|'.join(map(re.escape, _inflections(name)))})"


def split_title(page: str) -> tuple[str, str]:
    """The key of a page's title, empty if its first line is no title, and the text below."""
    first_line, _, rest = page.partition("\n")
    if "\n" not in page or len(first_line) > _TITLE_CHARS or re.search(r"[.{}=]", first_line):
        return "", page
    return name_key(first_line.partition(" (")[0]), rest


def _inflections(name: str) -> list[str]:
    endings = {"y": "ies", "f": "ves", "man": "men", "us": "i", "ex": "ices"}
    irregular = [
        name.removesuffix(one) + many for one, many in endings.items() if name.endswith(one)
    ]
    return [name, f"{name}s", f"{name}es", *irregular]


@cache
def _forms() -> dict[str, str]:
    return {form: name for name in monster_table() for form in _inflections(name)}


@cache
def _names() -> re.Pattern[str]:
    return re.compile(
        rf"\b(?:{'|'.join(map(re.escape, sorted(_forms(), key=len, reverse=True)))})\b"
    )
