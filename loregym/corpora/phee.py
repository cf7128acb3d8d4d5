"""PHEE under TextEE's protocol: its three `eeqa` files pooled, then split by TextEE's lists of ids."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

from loregym.corpora.annotations import SPLITS, Argument, Event, Span, Window
from loregym.corpora.records import read_lines
from loregym.storage import read_text


class _Line(BaseModel):
    id: str
    sentence: list[str]
    # The trigger and its type, then each argument and its role. Ends are inclusive.
    event: list[Annotated[list[tuple[int, int, str]], Field(min_length=1)]]


def read_phee(path: Path) -> list[Window]:
    return read_lines(path, _Line, _window)


def _window(line: _Line) -> Window:
    events = tuple(
        Event(
            Span(start, last + 1),
            event_type,
            tuple(Argument(Span(i, j + 1), role.replace(".", "_")) for i, j, role in arguments),
        )
        for (start, last, event_type), *arguments in line.event
    )
    return Window(f"{line.id}_1", line.id, tuple(line.sentence), events=events)


def load_phee(folder: Path, fold: int) -> dict[str, tuple[Window, ...]]:
    pool = {
        window.doc_id: window for part in SPLITS for window in read_phee(folder / "eeqa" / f"{part}.json")
    }
    lists = folder / "textee_splits" / f"split{fold}"
    return {
        part: tuple(pool[doc_id] for doc_id in read_text(lists / f"{part}.txt").split()) for part in SPLITS
    }
