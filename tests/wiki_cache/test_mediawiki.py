import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from loregym import LoregymError
from loregym.wiki_cache.mediawiki import Wiki

AS_OF = datetime(2026, 5, 2, tzinfo=UTC)
OLD = "2025-01-01T00:00:00Z"
NEW = "2026-08-01T00:00:00Z"

# Title to revisions, newest first.
HISTORY = {
    "Yeti": [
        (2, NEW, "It resists fire."),
        (1, OLD, "{{monster|resistances=cold}}It is [[fur]]ry."),
    ],
    "Killer bee": [(3, OLD, "It hums.")],
    "Soldier ant": [(4, OLD, "It marches.")],
    "Gnome": [(5, OLD, "A race.")],
    "Gnome (monster)": [(6, OLD, "It digs.")],
    "Red naga": [(8, NEW, "A page of its own."), (7, OLD, "#REDIRECT [[naga#Red naga]]")],
    "Naga": [(9, OLD, "They coil.")],
    "Newt": [(10, NEW, "Written later.")],
    "Fox": [(11, NEW, "#REDIRECT [[Fox (animal)]]")],
    "Fox (animal)": [(12, OLD, "It was renamed later.")],
    "Orc": [(13, OLD, "Several things. {{disambig}}")],
    "Ape": [(14, OLD, "#REDIRECT [[Ape]]")],
    "Wolf": [(15, OLD, "#REDIRECT [[Killer bee]]")],
    "Priest": [(16, OLD, "The player's role.")],
    "Priest (player monster)": [(17, OLD, "It prays.")],
    "Priestess": [(18, OLD, "#REDIRECT [[Priest]]")],
    "Acolyte": [(19, OLD, "Several things. {{disambig}}")],
    "Acolyte (quest guardian)": [(20, OLD, "It guards.")],
    # Moved twice, with no redirect left behind.
    "Jackal (canine)": [(22, NEW, "It howls."), (21, OLD, "It barks.")],
    # Moved, to make room for another page.
    "Owlbear": [(24, NEW, "A newer thing of that name.")],
    "Owlbear (beast)": [(23, OLD, "It hugs.")],
}
# The time, the old title and the new one, oldest first.
MOVES = [
    (OLD, "Yeti", "Naga"),
    (NEW, "Jackal", "Jackal (dog)"),
    (NEW, "Owlbear", "Owlbear (beast)"),
    (NEW, "Jackal (dog)", "Jackal (canine)"),
    (NEW, None, None),
]


def move_log(query):
    """The logevents module, with one event to a reply."""
    assert (query["letype"], query["ledir"]) == ("move", "newer")
    place = int(query.get("lecontinue", 0))
    moves = [(title, target) for stamp, title, target in MOVES if stamp >= query["lestart"]]
    title, target = moves[place]
    event = {"title": title, "params": {"target_ns": 0, "target_title": target}}
    reply = {"query": {"logevents": [event if title else {"actionhidden": True}]}}
    if place + 1 < len(moves):
        reply["continue"] = {"lecontinue": str(place + 1), "continue": "-||"}
    return reply


def mediawiki(query, headers):
    """The revisions module, with one page's text to a reply, so that batches must be continued."""
    if query.get("list") == "logevents":
        return 200, move_log(query)
    titles = query["titles"].split("|")
    assert headers["User-Agent"].startswith("loregym/")
    if len(titles) > (1 if "rvstart" in query else 50):
        return 200, {"error": {"info": "too many titles"}}
    pages = {
        title: {"title": title} if title in HISTORY else {"title": title, "missing": True}
        for title in titles
    }
    place = int(query.get("rvcontinue", 0))
    waiting = [title for title in titles if title in HISTORY][place:]
    for title in waiting[:1]:
        revisions = [
            {"revid": revid, "timestamp": stamp, "slots": {"main": {"content": text}}}
            for revid, stamp, text in HISTORY[title]
            if stamp <= query.get("rvstart", "9")
        ]
        if revisions:
            pages[title]["revisions"] = revisions[:1]
    reply = {"query": {"pages": list(pages.values())}}
    if len(waiting) > 1:
        reply["continue"] = {"rvcontinue": str(place + 1), "continue": "||"}
    return 200, reply


def test_pages_as_they_stood(serve):
    store = Wiki(serve(mediawiki), AS_OF, interval=0).fetch()
    assert {monster: (page.revision, page.text) for monster, page in store.pages.items()} == {
        "yeti": (1, "Yeti\nIt is furry."),
        "killer bee": (3, "Killer bee\nIt hums."),
        "soldier ant": (4, "Soldier ant\nIt marches."),
        "gnome": (6, "Gnome (monster)\nIt digs."),
        "red naga": (9, "Naga\nThey coil."),
        "fox": (12, "Fox (animal)\nIt was renamed later."),
        "priest": (17, "Priest (player monster)\nIt prays."),
        "priestess": (17, "Priest (player monster)\nIt prays."),
        "acolyte": (20, "Acolyte (quest guardian)\nIt guards."),
        "jackal": (21, "Jackal\nIt barks."),
        "owlbear": (23, "Owlbear\nIt hugs."),
    }
    assert store.source.endswith("as of 2026-05-02T00:00:00Z")


def test_requests_are_spaced_and_retried(serve):
    failures = [503, 429]
    times = []

    def flaky(query, headers):
        if failures:
            return failures.pop(), b""
        times.append(time.monotonic())
        return mediawiki(query, headers)

    assert "killer bee" in Wiki(serve(flaky), AS_OF, interval=0.02).fetch().pages
    assert min(later - earlier for earlier, later in pairwise(times)) >= 0.02


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((403, b""), "HTTP 403"),
        ((503, b""), "too many 503"),
        ((200, b"<html>Are you human?</html>"), "Invalid JSON.*api.php"),
        (
            (200, {"error": {"code": "readapidenied", "info": "Log in."}}),
            "refused the query: Log in.",
        ),
        ((200, {"query": {}, "continue": {"rvcontinue": "1"}}), "never ends"),
    ],
)
def test_a_failing_wiki(serve, reply, message):
    with pytest.raises(LoregymError, match=message):
        Wiki(serve(lambda query, headers: reply), AS_OF, interval=0).fetch()
