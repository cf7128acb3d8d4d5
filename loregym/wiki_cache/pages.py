"""The page store: each monster's prose, and the check that a page is about that monster."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from loregym.downloads import GITHUB, PinnedFile
from loregym.errors import LoregymError, validating
from loregym.storage import data_dir, read_text, write_json
from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.names import is_part, mentions, split_title
from loregym.wiki_cache.page_groups import page_flags

PAPER_PAGES = PinnedFile(
    "wiki/pages-2022.json",
    f"{GITHUB}/kolbytn/nethack-bandits/9c8d2d20052b717b4f8de09f1af4889affca5e95/wiki.json",
    "aa406a299a7feb6b75c912beef48c04a944beb560e4f64cff04e22bc3fcf1bd6",
)


@dataclass(frozen=True)
class Page:
    """One page of the wiki, as prose. Its first line may be its title."""

    text: str  # one paragraph to a line
    revision: int | None = None  # the wiki's revision id, where the source gives one


@dataclass(frozen=True)
class PageStore:
    """The pages from one source. Several monsters may share a page."""

    source: str
    pages: dict[str, Page]  # by monster; only pages that pass `is_about`
    format: Literal[1] = 1

    @property
    def texts(self) -> dict[str, str]:
        """Each monster's prose."""
        return {monster: page.text for monster, page in self.pages.items()}


def load_pages() -> Mapping[str, str]:
    """Return the prose on each monster that has a usable page, by the monster's lower-case name."""
    return load_store().texts


def load_store() -> PageStore:
    """Return the pages that the user fetched or imported, if any, and otherwise the paper's."""
    path = store_path()
    if not path.exists():
        return paper_store()
    advice = "the store is damaged or from a newer loregym; fetch or import again with --overwrite"
    with validating(f"{path}:", advice):
        return TypeAdapter(PageStore).validate_json(read_text(path))


def paper_store() -> PageStore:
    """Return the pages of 2022 that the paper's authors published."""
    path = data_dir() / PAPER_PAGES.path
    if not path.exists():
        raise LoregymError(f"no wiki pages in {path.parent}; run `loregym wiki fetch`")
    if not PAPER_PAGES.is_intact(data_dir()):
        raise LoregymError(
            f"{path}: damaged, since it lacks the pinned hash; run `loregym wiki fetch`"
        )
    texts = json.loads(path.read_bytes())
    pages = {name: Page(text) for name, text in texts.items()}
    return usable_pages("the paper's 2022 pages", pages)


def usable_pages(source: str, pages: Mapping[str, Page]) -> PageStore:
    """Make a store of the pages that are filed under a monster's key and are about that monster."""
    usable = {
        name: pages[name]
        for name in monster_table()
        if name in pages and is_about(name, pages[name].text)
    }
    return PageStore(source, usable)


def is_about(monster: str, text: str) -> bool:
    """Tell whether `text` is the monster's page, perhaps a shared one, and no disambiguation."""
    title, body = split_title(text)
    in_2022 = page_flags()[monster]
    title_in_2022, _ = split_title(in_2022["title"] + "\n")
    if title == title_in_2022:
        if "disambiguation" in in_2022["flags"]:
            # A much longer text under that title is a real page, written since.
            return len(text) > 2 * in_2022["chars"]
        return "wrong_page" not in in_2022["flags"]
    if title and is_part(title, monster):
        return True
    # Any page may mention a monster in passing, so only a class's page counts beyond its opening.
    is_class_page = title and title not in monster_table()
    opening = body.strip().partition("\n")[0]
    searched = body if is_class_page else opening
    named = [name for name, _ in mentions(searched.lower())]
    names_no_subject = not title and not named
    return monster in named or names_no_subject


def page_hash(text: str) -> str:
    """Return the hash by which a file of answers records the page that it read."""
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def store_path() -> Path:
    """Return the file of the pages that the user fetched live or imported."""
    return data_dir() / "wiki" / "pages.json"


def page_files() -> list[Path]:
    """Return the files from which pages may be read."""
    return [store_path(), data_dir() / PAPER_PAGES.path]


def save_store(store: PageStore) -> None:
    """Make `store` the one that `load_store` returns. An empty one is refused."""
    if not store.pages:
        raise LoregymError(
            f"{store.source}: no page is about a monster of NetHack 3.6, so nothing was stored"
        )
    try:
        write_json(store_path(), asdict(store))
    except OSError as error:
        raise LoregymError(
            f"cannot write {store_path()}: {error.strerror}; "
            "set LOREGYM_DATA to a folder that you can write"
        ) from error
