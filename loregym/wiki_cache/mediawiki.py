"""Pages from a MediaWiki API, as they stood at a given time."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

import requests
from pydantic import BaseModel, Field
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from loregym.errors import LoregymError, validating
from loregym.wiki_cache.monsters import monster_table
from loregym.wiki_cache.pages import Page, PageStore, usable_pages
from loregym.wiki_cache.wikitext import is_disambiguation, redirect_target, to_prose

TITLES_PER_REQUEST = 50  # the API's limit for ordinary clients
MAX_REDIRECTS = 3
_QUERY = {
    "action": "query",
    "prop": "revisions",
    "rvprop": "ids|timestamp|content",
    "rvslots": "main",
    "format": "json",
    "formatversion": "2",
}


@dataclass(frozen=True)
class _Slot:
    content: str = ""  # absent where the text was hidden


@dataclass(frozen=True)
class _Revision:
    revid: int
    timestamp: datetime
    slots: dict[str, _Slot]

    @property
    def wikitext(self) -> str:
        return self.slots.get("main", _Slot()).content


@dataclass(frozen=True)
class _Article:
    title: str
    revisions: list[_Revision] = field(default_factory=list)


@dataclass(frozen=True)
class _Query:
    pages: list[_Article] = field(default_factory=list)


class _Reply(BaseModel):
    query: _Query | None = None
    continuation: dict[str, str | int] = Field({}, alias="continue")
    error: dict[str, object] = {}


@dataclass(frozen=True)
class Wiki:
    api: str
    as_of: datetime  # with a time zone
    interval: float = 1.0  # seconds between requests, and the unit of the wait before a retry

    def fetch(self, progress: Callable[[Sequence[str]], Iterable[str]] = iter) -> PageStore:
        """Every monster's page. Where a name means several things, its title ends in "(monster)"."""
        titles = {
            key: [_title(f"{monster.name} (monster)"), _title(monster.name)]
            for key, monster in monster_table().items()
        }
        pages = {}
        with requests.Session() as session:
            session.headers["User-Agent"] = (
                f"loregym/{version('loregym')} (research on reading NetHack's wiki)"
            )
            retry = Retry(
                total=4, backoff_factor=self.interval, status_forcelist=(429, 500, 502, 503, 504)
            )
            session.mount(self.api, HTTPAdapter(max_retries=retry))
            history = _History(self, session)
            history.load_latest([title for options in titles.values() for title in options])
            for key in progress(list(titles)):
                if page := next(filter(None, map(history.page, titles[key])), None):
                    pages[key] = page
        return usable_pages(f"{self.api} as of {_timestamp(self.as_of)}", pages)


class _History:
    """Redirects are followed here and not by the server, which knows only where they point today."""

    def __init__(self, wiki: Wiki, session: requests.Session) -> None:
        self._wiki = wiki
        self._session = session
        self._latest: dict[str, _Revision | None] = {}
        self._pinned: dict[str, _Revision | None] = {}

    def page(self, title: str) -> Page | None:
        for _ in range(MAX_REDIRECTS + 1):
            revision = self._revision(title)
            if revision is None or is_disambiguation(revision.wikitext):
                return None
            target = redirect_target(revision.wikitext)
            if target is None:
                prose = to_prose(revision.wikitext)
                return Page(f"{title}\n{prose}", revision.revid) if prose else None
            title = _title(target)
        return None

    def load_latest(self, titles: Sequence[str]) -> None:
        self._latest |= dict.fromkeys(titles)
        for start in range(0, len(titles), TITLES_PER_REQUEST):
            for article in self._articles("|".join(titles[start : start + TITLES_PER_REQUEST])):
                if article.revisions:
                    self._latest[article.title] = article.revisions[0]

    def _revision(self, title: str) -> _Revision | None:
        if title not in self._latest:
            self.load_latest([title])
        latest = self._latest[title]
        if latest is None or latest.timestamp <= self._wiki.as_of:
            return latest
        if title not in self._pinned:  # The API takes a date for one title at a time.
            start = _timestamp(self._wiki.as_of)
            articles, _ = self._request(
                {"titles": title, "rvstart": start, "rvdir": "older", "rvlimit": 1}
            )
            self._pinned[title] = next(
                (old for article in articles for old in article.revisions), None
            )
        # A page that was renamed later took its history along, and left a new redirect behind.
        return self._pinned[title] or (latest if redirect_target(latest.wikitext) else None)

    def _articles(self, titles: str) -> Iterator[_Article]:
        """A reply that is cut short leaves some pages without their revision, and says how to go on."""
        continuation: dict[str, str | int] = {}
        for _ in range(TITLES_PER_REQUEST + 1):
            articles, continuation = self._request({"titles": titles, **continuation})
            yield from articles
            if not continuation:
                return
        raise LoregymError(f"{self._wiki.api}: the reply never ends; try again later")

    def _request(
        self, parameters: dict[str, str | int]
    ) -> tuple[list[_Article], dict[str, str | int]]:
        api = self._wiki.api
        time.sleep(self._wiki.interval)
        try:
            response = self._session.get(api, params={**_QUERY, **parameters}, timeout=60)
            response.raise_for_status()
        except requests.RequestException as error:
            raise LoregymError(f"cannot read {api}: {_cause(error)}; no page was stored") from error
        advice = "is this the api.php of MediaWiki 1.32 or later?"
        with validating(f"{api}:", advice):
            reply = _Reply.model_validate_json(response.content)
        if reply.query is None:
            raise LoregymError(f"{api} refused the query: {reply.error.get('info', advice)}")
        return reply.query.pages, reply.continuation


def _cause(error: requests.RequestException) -> object:
    """The error without the address, which holds fifty titles."""
    if error.response is not None:
        return f"HTTP {error.response.status_code}"
    return getattr(error.args[0], "reason", error)


def _title(name: str) -> str:
    """The title as MediaWiki normalises it."""
    name = " ".join(name.replace("_", " ").split())
    return name[:1].upper() + name[1:]


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
