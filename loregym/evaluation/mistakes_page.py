"""A web page with the scores, the mistakes in sum, and each window's gold beside its prediction."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from loregym.corpora.scoring import METRICS
from loregym.envs.family import Annotations
from loregym.evaluation.breakdown import Mistake, mistake_totals, mistakes
from loregym.evaluation.highlighting import STYLE, highlight
from loregym.markup import TEMPLATES
from loregym.storage import atomic


class _Pair(NamedTuple):
    """One window, drawn twice."""

    window: str
    gold: Markup
    predicted: Markup
    mistakes: list[Mistake]


def write_mistakes_page(path: Path, annotations: Annotations, scores: Mapping[str, Any]) -> None:
    """Write the page, which needs no other file and runs no script."""
    events = {window.id: window.events for window in annotations.predicted}
    page = TEMPLATES.get_template("mistakes.html").generate(
        style=STYLE,
        metrics=METRICS,
        scores=scores,
        pairs=_pairs(annotations),
        **mistake_totals(annotations.gold, events),
    )
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(page)


def _pairs(annotations: Annotations) -> Iterator[_Pair]:
    """The windows that have an event on either side."""
    for gold, predicted in zip(*annotations, strict=True):
        if gold.events or gold.unreachable or predicted.events:
            made = list(mistakes([gold], {gold.id: predicted.events}))
            yield _Pair(gold.id, highlight(gold), highlight(predicted), made)
