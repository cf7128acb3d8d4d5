"""The page store: each monster's prose, and the check that a page is about that monster."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from loregym.downloads import GITHUB, PinnedFile
from loregym.errors import LoregymError
from loregym.storage import data_dir, read_text, write_json
from loregym.wiki_cache.monsters import PACKAGE_DATA, monster_table
from loregym.wiki_cache.records import parse_record

PAPER_PAGES = PinnedFile(
    "wiki/pages-2022.json",
    f"{GITHUB}/kolbytn/nethack-bandits/9c8d2d20052b717b4f8de09f1af4889affca5e95/wiki.json",
    "aa406a299a7feb6b75c912beef48c04a944beb560e4f64cff04e22bc3fcf1bd6",
)


@dataclass(frozen=True)
class Page:
    text: str  # one paragraph to a line
    revision: int | None = None  # the wiki's revision id, where the source gives one


@dataclass(frozen=True)
class PageStore:
    source: str
    pages: dict[str, Page]  # by monster; only pages that pass `is_about`
    format: Literal[1] = 1

    @property
    def texts(self) -> dict[str, str]:
        return {monster: page.text for monster, page in self.pages.items()}


def load_pages() -> Mapping[str, str]:
    """Lower-case monster name to prose, for the monsters that have a usable page."""
    return load_store().texts


def load_store() -> PageStore:
    """The user's own pages if there are any, and otherwise the paper's."""
    if store_path().exists():
        advice = "the store is damaged or from a newer loregym; fetch or import again with --replace"
        return parse_record(read_text(store_path()), TypeAdapter(PageStore), str(store_path()), advice)
    return paper_store()


def paper_store() -> PageStore:
    path = data_dir() / PAPER_PAGES.path
    if not path.exists():
        raise LoregymError(f"no wiki pages in {path.parent}; run `loregym wiki fetch`")
    if not PAPER_PAGES.is_intact(data_dir()):
        raise LoregymError(f"{path}: damaged, since it lacks the pinned hash; run `loregym wiki fetch`")
    texts = json.loads(path.read_bytes())
    return usable_pages("the paper's 2022 pages", {name: Page(text) for name, text in texts.items()})


def usable_pages(source: str, pages: Mapping[str, Page]) -> PageStore:
    """A store of those `pages` that are filed under a monster's key and are about that monster."""
    usable = [name for name in monster_table() if name in pages and is_about(name, pages[name].text)]
    return PageStore(source, {name: pages[name] for name in usable})


def is_about(monster: str, text: str) -> bool:
    """Whether the page names the monster, or has a word of its name in the title, as a class's page does."""
    title = text.partition("\n")[0]
    flagged = _flags()[monster]
    if (title, len(text)) == (flagged["title"], flagged["chars"]):
        return not {"wrong_page", "disambiguation"} & set(flagged["flags"])
    return bool(set(_words(monster)) & set(_words(title))) or bool(
        re.search(rf"\b{re.escape(monster)}", text, re.IGNORECASE)
    )


def page_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def store_path() -> Path:
    return data_dir() / "wiki" / "pages.json"


def save_store(store: PageStore) -> None:
    try:
        write_json(store_path(), asdict(store))
    except OSError as error:
        raise LoregymError(
            f"cannot write {store_path()}: {error.strerror}; set LOREGYM_DATA to a folder that you can write"
        ) from error


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[a-z]+", text.lower()) if word not in ("of", "the")]


@cache
def _flags() -> dict[str, dict]:
    """What is known to be wrong with each of the paper's pages (model-labelled)."""
    return json.loads((PACKAGE_DATA / "pages-2022-flags.json").read_bytes())
