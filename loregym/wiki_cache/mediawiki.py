"""Pages from a MediaWiki API, as they stood at a given time."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version

import requests
from pydantic import BaseModel, Field
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from loregym.errors import LoregymError, validating
from loregym.wiki_cache.monsters import monster_table, name_key
from loregym.wiki_cache.names import page_titles
from loregym.wiki_cache.pages import Page, PageStore, usable_pages
from loregym.wiki_cache.wikitext import is_disambiguation, redirect_target, to_prose

TITLES_PER_REQUEST = 50  # the API's limit for ordinary clients
MAX_REDIRECTS = 3
MAX_CONTINUATIONS = 200
_RETRIED_STATUSES = (429, 500, 502, 503, 504)
_QUERY = {"action": "query", "format": "json", "formatversion": "2"}
_REVISIONS = {"prop": "revisions", "rvprop": "ids|timestamp|content", "rvslots": "main"}
_MOVES = {"list": "logevents", "letype": "move", "leprop": "title|details", "lelimit": "max"}


# The parts of the API's replies that are used, under the API's names.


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
class _ApiPage:
    title: str
    revisions: list[_Revision] = field(default_factory=list)


@dataclass(frozen=True)
class _MoveDetails:
    target_title: str | None = None


@dataclass(frozen=True)
class _Move:
    """An event of the move log. One that was hidden lacks its titles."""

    title: str | None = None
    params: _MoveDetails = _MoveDetails()


@dataclass(frozen=True)
class _Query:
    pages: list[_ApiPage] = field(default_factory=list)
    logevents: list[_Move] = field(default_factory=list)


class _Reply(BaseModel):
    query: _Query | None = None
    continuation: dict[str, str | int] = Field({}, alias="continue")
    error: dict[str, object] = {}


@dataclass(frozen=True)
class Wiki:
    """A MediaWiki site as it stood at one moment."""

    api: str
    as_of: datetime  # with a time zone
    interval: float = 1.0  # seconds between requests, and the unit of the wait before a retry

    def fetch(self, progress: Callable[[Sequence[str]], Iterable[str]] = iter) -> PageStore:
        """Download every monster's page. `progress` wraps the loop over the monsters."""
        monsters = monster_table()
        titles = [title for monster in monsters.values() for title in page_titles(monster.name)]
        pages = {}
        with self._session() as session:
            snapshot = _Snapshot(self, session)
            snapshot.load_latest(titles)
            for key in progress(list(monsters)):
                page = snapshot.monster_page(monsters[key].name)
                if page:
                    pages[key] = page
        return usable_pages(f"{self.api} as of {_timestamp(self.as_of)}", pages)

    def _session(self) -> requests.Session:
        session = requests.Session()
        user_agent = f"loregym/{version('loregym')} (research on reading NetHack's wiki)"
        session.headers["User-Agent"] = user_agent
        retry = Retry(total=4, backoff_factor=self.interval, status_forcelist=_RETRIED_STATUSES)
        session.mount(self.api, HTTPAdapter(max_retries=retry))
        return session


class _Snapshot:
    """The wiki's pages under the titles that they had at the chosen time.

    Redirects are followed here, because the server knows only where they point today. A page
    that is moved takes its revisions along, so the move log says where to look for them.
    """

    def __init__(self, wiki: Wiki, session: requests.Session) -> None:
        self._wiki = wiki
        self._session = session
        self._start = _timestamp(wiki.as_of)
        self._latest: dict[str, _Revision | None] = {}  # by today's title
        self._pinned: dict[str, _Revision | None] = {}  # the same, at the chosen time
        log = self._replies({**_MOVES, "lestart": self._start, "ledir": "newer"})
        self._moves = [move for reply in log for move in reply.logevents]

    def monster_page(self, name: str) -> Page | None:
        """Return the page of the monster that the game calls `name`, if it had one."""
        page = self._first_page(page_titles(name))
        if page is None:
            return None
        # A redirect from another name may lead to a role's page, as "Priestess" does to "Priest".
        title = page.text.partition("\n")[0]
        if name_key(title) in monster_table():
            return self._first_page(page_titles(title)) or page
        return page

    def load_latest(self, titles: Iterable[str]) -> None:
        """Ask for the newest revisions, which serve for every page that was not edited since."""
        titles_today = dict.fromkeys(self._title_today(_title(title)) for title in titles)
        wanted = [title for title in titles_today if title not in self._latest]
        self._latest |= dict.fromkeys(wanted)
        for start in range(0, len(wanted), TITLES_PER_REQUEST):
            batch = "|".join(wanted[start : start + TITLES_PER_REQUEST])
            for reply in self._replies({**_REVISIONS, "titles": batch}):
                for page in reply.pages:
                    if page.revisions:
                        self._latest[page.title] = page.revisions[0]

    def _first_page(self, titles: Iterable[str]) -> Page | None:
        return next(filter(None, map(self._page, titles)), None)

    def _page(self, title: str) -> Page | None:
        """Return the page that a title led to, unless it was empty or a disambiguation."""
        for _ in range(MAX_REDIRECTS + 1):
            title = _title(title)
            revision = self._revision(title)
            if revision is None or is_disambiguation(revision.wikitext):
                return None
            target = redirect_target(revision.wikitext)
            if target is None:
                prose = to_prose(revision.wikitext)
                return Page(f"{title}\n{prose}", revision.revid) if prose else None
            title = target
        return None

    def _title_today(self, title: str) -> str:
        for move in self._moves:
            if move.title == title and move.params.target_title:
                title = move.params.target_title
        return title

    def _revision(self, title: str) -> _Revision | None:
        """Return the revision that stood under a title at the chosen time."""
        self.load_latest([title])
        title = self._title_today(title)
        latest = self._latest[title]
        if latest is None or latest.timestamp <= self._wiki.as_of:
            return latest
        if title not in self._pinned:  # The API takes a date for one title at a time.
            dated = {"titles": title, "rvstart": self._start, "rvdir": "older", "rvlimit": "1"}
            reply = next(self._replies({**_REVISIONS, **dated}))
            revisions = (old for page in reply.pages for old in page.revisions)
            self._pinned[title] = next(revisions, None)
        if self._pinned[title]:
            return self._pinned[title]
        # A redirect that was made later still leads to a page of the chosen time.
        return latest if redirect_target(latest.wikitext) else None

    def _replies(self, parameters: Mapping[str, str | int]) -> Iterator[_Query]:
        """Yield the parts of a query's answer. One that is cut short says how to go on."""
        continuation: dict[str, str | int] = {}
        for _ in range(MAX_CONTINUATIONS):
            reply, continuation = self._request({**parameters, **continuation})
            yield reply
            if not continuation:
                return
        raise LoregymError(f"{self._wiki.api}: the reply never ends; try again later")

    def _request(self, parameters: dict[str, str | int]) -> tuple[_Query, dict[str, str | int]]:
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
        return reply.query, reply.continuation


def _cause(error: requests.RequestException) -> object:
    """Return what went wrong without the address, which holds fifty titles."""
    if error.response is not None:
        return f"HTTP {error.response.status_code}"
    return getattr(error.args[0], "reason", error)


def _title(name: str) -> str:
    """Return the title as MediaWiki normalises it."""
    name = " ".join(name.replace("_", " ").split())
    return name[:1].upper() + name[1:]


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
