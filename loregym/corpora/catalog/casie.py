"""CASIE with TextEE's five splits and its labels, on loregym's own tokens and sentences.

TextEE's tokens are not to be had, so no span is dropped for lying off them. An argument outside
its trigger's window counts against recall, as in any corpus whose text loregym cuts.
"""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Span, Window
from loregym.corpora.catalog.public_corpus import (
    PINS_FILE,
    TEXTEE_CREDIT,
    PublicCorpus,
    textee_splits,
)
from loregym.corpora.download import Download
from loregym.corpora.options import Options
from loregym.corpora.splits import Splits
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import text_windows


def load_casie(folder: Path, fold: int, options: Options) -> Splits:
    """Read one of TextEE's five folds from CASIE's folder."""
    return textee_splits(_articles(folder, options.window_sentences), folder, fold)


# Cutting the text takes seconds, and is the same for every fold.
@lru_cache(maxsize=1)
def _articles(folder: Path, window_sentences: int) -> tuple[Window, ...]:
    windows = []
    for path in sorted(folder.glob("annotation/[!.]*.json")):
        article = json.loads(path.read_bytes())
        annotations = _annotations(article)
        windows += text_windows(path.stem, article["content"], annotations, window_sentences)
    return tuple(windows)


def _annotations(article: dict[str, Any]) -> RawAnnotations:
    """Read an article's events, with spans that count characters.

    Only arguments are marked as entities. They are the answers, so none is read as an entity.
    """
    annotations = RawAnnotations()
    adjustments = annotations.adjustments

    def mention(quoted: dict[str, Any], label: str) -> Mention | None:
        start = _nearest(quoted["text"], article["content"], quoted["startOffset"])
        if start is None:
            return None
        if start != quoted["startOffset"]:
            adjustments[Adjustment.MOVED] += 1
        return Mention(Span(start, start + len(quoted["text"])), label)

    # A hopper holds the events that refer to one happening.
    for hopper in article["cyberevent"]["hopper"]:
        adjustments[Adjustment.RELATION] += len(hopper["events"]) - 1
        for event in hopper["events"]:
            trigger = mention(event["nugget"], f"{event['type']}:{event['subtype']}")
            if trigger is None:
                adjustments[Adjustment.MISPLACED_TRIGGER] += 1
                continue
            arguments = [mention(each, each["role"]["type"]) for each in event.get("argument", ())]
            adjustments[Adjustment.MISPLACED_ARGUMENT] += arguments.count(None)
            annotations.events.append([trigger, *sorted(filter(None, arguments))])
    return annotations


def _nearest(quote: str, text: str, offset: int) -> int | None:
    """Return the start of the quote that is nearest to `offset`, if the text has it at all."""
    before = text.rfind(quote, 0, offset + len(quote))
    after = text.find(quote, offset)
    starts = [start for start in (before, after) if start >= 0]
    return min(starts, key=lambda start: abs(start - offset), default=None)


CASIE = PublicCorpus(
    Download(
        name="casie",
        place="casie",
        credit=f"CASIE by Satyapanich et al. (2020), who state no licence, {TEXTEE_CREDIT}",
        pins_file=PINS_FILE,
    ),
    protocol=load_casie,
    options=("window_sentences",),
)
