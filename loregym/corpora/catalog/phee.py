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
from loregym.corpora.options import Options
from loregym.corpora.splits import Splits


def load_phee(folder: Path, fold: int, options: Options) -> Splits:
    """Read one of TextEE's five folds from PHEE's folder."""
    pool: list[Window] = []
    for split in SPLITS:
        pool += map(_renamed, read_eeqa(folder / "eeqa" / f"{split}.json"))
    return textee_splits(pool, folder, fold)


def _renamed(window: Window) -> Window:
    """Return the window with its id and its roles as TextEE writes them."""
    events = []
    for trigger, event_type, arguments in window.events:
        renamed = tuple(Argument(span, role.replace(".", "_")) for span, role in arguments)
        events.append(Event(trigger, event_type, renamed))
    return Window(f"{window.id}_1", window.id, window.tokens, events=tuple(events))


PHEE = PublicCorpus(
    Download(
        name="phee",
        place="phee",
        credit=f"PHEE by Sun et al. (2022), {TEXTEE_CREDIT}",
        pins_file=PINS_FILE,
    ),
    protocol=load_phee,
)
