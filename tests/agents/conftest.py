from dataclasses import replace

import pytest

from loregym.corpora import Argument, Event, Span
from loregym.corpora.formats.textee import write_textee
from loregym.corpora.loading import load_corpus


def as_hire(window):
    employer, employee = (entity.span for entity in window.entities)
    arguments = (Argument(employer, "Employer"), Argument(employee, "Employee"))
    hire = Event(Span(employer.end, employee.start), "Hire", arguments)
    return replace(window, id=f"{window.id}-hire", events=(hire,))


@pytest.fixture(scope="session")
def ambiguous(tmp_path_factory, toy):
    """The toy corpus, in which "saw" is a Hire half of the time. Only asking can tell when."""
    folder = tmp_path_factory.mktemp("ambiguous")
    for split, windows in load_corpus(toy).splits.items():
        sure = [window for window in windows if window.events]
        saw = [window for window in windows if not window.events]
        plain, hires = (saw, saw) if split == "train" else (saw[::2], saw[1::2])
        write_textee(folder / f"{split}.jsonl", [*sure, *plain, *map(as_hire, hires)])
    return str(folder)
