"""Which monsters share a wiki page, so that a split can keep them together.

It needs no pages: the titles of the paper's pages are packaged.
"""

import json
from collections.abc import Iterable
from functools import cache

from loregym.wiki_cache.monsters import PACKAGE_DATA


@cache
def page_flags() -> dict[str, dict]:
    """Return the title of each of the paper's pages, and what is wrong with it (model-labelled)."""
    return json.loads((PACKAGE_DATA / "pages-2022-flags.json").read_bytes())


def by_page(monsters: Iterable[str]) -> list[list[str]]:
    """Group monsters by their page of 2022. One that was given the wrong page stands alone."""
    groups: dict[str, list[str]] = {}
    for monster in monsters:
        page = page_flags()[monster]
        title = monster if "wrong_page" in page["flags"] else page["title"].lower()
        groups.setdefault(title, []).append(monster)
    return list(groups.values())
