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
    href: str = ""
    title: str | None = None  # differs from `href` where the link goes through a redirect


@dataclass(frozen=True)
class _Article:
    wikipedia_title: str
    text: list[str]
    anchors: list[_Anchor] = field(default_factory=list)


def read_pages(path: Path) -> PageStore:
    """The usable pages of the file. Their text may be prose or wikitext."""
    content = read_text(path, MAX_FILE_BYTES)
    is_lines = '"wikipedia_title"' in content.lstrip().partition("\n")[0]
    texts = _read_lines(path, content) if is_lines else _read_object(path, content)
    pages = {}
    for monster in monster_table():
        text = next(filter(None, map(texts.get, page_titles(monster))), "")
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
    for name, text in json.loads(content, object_pairs_hook=list):
        _add(texts, name, text, str(path))
    return texts


def _read_lines(path: Path, content: str) -> dict[str, str]:
    shape = TypeAdapter(_Article)
    texts: dict[str, str] = {}
    anchors = []
    for number, line in enumerate(content.split("\n"), start=1):
        if line.strip():
            with validating(f"{path}, line {number}:", _ADVICE):
                article = shape.validate_json(line)
            _add(texts, article.wikipedia_title, _join(article), f"{path}, line {number}")
            anchors += article.anchors
    targets = {
        _link_key(anchor.href): _link_key(anchor.title) for anchor in anchors if anchor.title
    }
    return {name: texts[target] for name, target in targets.items() if target in texts} | texts


def _add(texts: dict[str, str], name: str, text: str, where: str) -> None:
    key = name_key(name)
    if texts.setdefault(key, text) != text and key in monster_table():
        raise LoregymError(f"{where}: a second, different page for {name!r}; keep one")


def _join(article: _Article) -> str:
    lines = [_heading(paragraph.strip()) for paragraph in article.text]
    title = article.wikipedia_title.strip()
    return "\n".join(lines if lines[:1] == [title] else [title, *lines])


def _heading(line: str) -> str:
    """This layout writes a heading as `Section::::Outer.:Inner.`"""
    if not line.startswith("Section::::"):
        return line
    *outer, title = line.removeprefix("Section::::").rstrip(".").split(".:")
    marks = "=" * (2 + len(outer))
    return f"{marks} {title} {marks}"


def _link_key(link: str) -> str:
    return name_key(unquote(link).partition("#")[0])
