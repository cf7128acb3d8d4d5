"""PHEE under TextEE's protocol: its three `eeqa` files pooled, then split by TextEE's lists."""

from pathlib import Path

from loregym.corpora.annotations import SPLITS, Argument, Event, Window
from loregym.corpora.catalog.public_corpus import (
    PINS_FILE,
    TEXTEE_CREDIT,
    PublicCorpus,
    textee_splits,
)
from loregym.corpora.download import Download
from loregym.corpora.formats.dygie import read_eeqa
from loregym.corpora.splits import Splits


def load_phee(folder: Path, fold: int) -> Splits:
    pool = [
        _renamed(window)
        for part in SPLITS
        for window in read_eeqa(folder / "eeqa" / f"{part}.json")
    ]
    return textee_splits(pool, folder, fold)


def _renamed(window: Window) -> Window:
    """With the window's id and the roles as TextEE writes them."""
    events = tuple(
        Event(
            trigger,
            event_type,
            tuple(Argument(span, role.replace(".", "_")) for span, role in arguments),
        )
        for trigger, event_type, arguments in window.events
    )
    return Window(f"{window.id}_1", window.id, window.tokens, events=events)


PHEE = PublicCorpus(
    Download(
        name="phee",
        place="phee",
        credit=f"PHEE by Sun et al. (2022), {TEXTEE_CREDIT}",
        pins_file=PINS_FILE,
    ),
    protocol=load_phee,
)
