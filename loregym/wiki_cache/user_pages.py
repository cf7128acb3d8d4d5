"""Pages from a user's file: MiniHack's JSON Lines, or a JSON object from monster name to text."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from pydantic import TypeAdapter

from loregym.errors import LoregymError, validating
from loregym.storage import read_text
from loregym.wiki_cache.monsters import monster_table, name_key
from loregym.wiki_cache.names import page_titles
from loregym.wiki_cache.pages import Page, PageStore, usable_pages
from loregym.wiki_cache.wikitext import to_prose

MAX_FILE_BYTES = 2**29
MAX_PAGE_CHARS = 200_000
_ADVICE = (
    "give one JSON object from monster name to text, "
    "or JSON Lines with `wikipedia_title` and `text`"
)


@dataclass(frozen=True)
class _Anchor:
    """A link in an article."""

    href: str = ""
    title: str | None = None  # differs from `href` where the link goes through a redirect


@dataclass(frozen=True)
class _Article:
    """One line of MiniHack's file."""

    wikipedia_title: str
    text: list[str]
    anchors: list[_Anchor] = field(default_factory=list)


def read_pages(path: Path) -> PageStore:
    """Return the usable pages of a file. Their text may be prose or wikitext."""
    content = read_text(path, MAX_FILE_BYTES)
    first_line = content.lstrip().partition("\n")[0]
    read = _read_lines if '"wikipedia_title"' in first_line else _read_object
    texts = read(path, content)
    pages = {}
    for monster in monster_table():
        candidates = (texts[title] for title in page_titles(monster) if texts.get(title))
        text = next(candidates, "")
        if len(text) > MAX_PAGE_CHARS:
            raise LoregymError(
                f"{path}, at {monster!r}: longer than the limit of {MAX_PAGE_CHARS:,} characters"
            )
        prose = to_prose(text)
        if prose:
            pages[monster] = Page(prose)
    return usable_pages(path.name, pages)


def _read_object(path: Path, content: str) -> dict[str, str]:
    with validating(f"{path}:", _ADVICE):
        TypeAdapter(dict[str, str]).validate_json(content)
    texts: dict[str, str] = {}
    # As a list of pairs, so that a name that is given twice is seen twice.
    for name, text in json.loads(content, object_pairs_hook=list):
        _add(texts, name, text, str(path))
    return texts


def _read_lines(path: Path, content: str) -> dict[str, str]:
    adapter = TypeAdapter(_Article)
    texts: dict[str, str] = {}
    redirects = {}
    for number, line in enumerate(content.split("\n"), start=1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        with validating(f"{where}:", _ADVICE):
            article = adapter.validate_json(line)
        _add(texts, article.wikipedia_title, _article_text(article), where)
        for anchor in article.anchors:
            if anchor.title:
                redirects[_link_key(anchor.href)] = _link_key(anchor.title)
    redirected = {name: texts[target] for name, target in redirects.items() if target in texts}
    return redirected | texts


def _add(texts: dict[str, str], name: str, text: str, where: str) -> None:
    key = name_key(name)
    if texts.setdefault(key, text) != text and key in monster_table():
        raise LoregymError(f"{where}: a second, different page for {name!r}; keep one")


def _article_text(article: _Article) -> str:
    """Return an article's paragraphs, one to a line, below its title."""
    lines = [_with_wikitext_heading(paragraph.strip()) for paragraph in article.text]
    title = article.wikipedia_title.strip()
    if lines[:1] != [title]:
        lines.insert(0, title)
    return "\n".join(lines)


def _with_wikitext_heading(line: str) -> str:
    """Turn MiniHack's `Section::::Outer.:Inner.` into `=== Inner ===`, and leave other lines."""
    if not line.startswith("Section::::"):
        return line
    *outer, title = line.removeprefix("Section::::").rstrip(".").split(".:")
    marks = "=" * (2 + len(outer))
    return f"{marks} {title} {marks}"


def _link_key(link: str) -> str:
    return name_key(unquote(link).partition("#")[0])
