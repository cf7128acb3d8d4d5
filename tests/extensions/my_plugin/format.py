"""A corpus format with one sentence on each line."""

from loregym.corpora import Event, Span, Window
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.table import FORMATS
from loregym.storage import read_text


def read_slashed(path, options):
    """Each line is a sentence, in which a trigger is written `word/Type`."""
    windows = []
    for number, line in enumerate(read_text(path).splitlines()):
        words = [word.partition("/") for word in line.split()]
        tokens = tuple(token for token, _, _ in words)
        events = tuple(Event(Span(i, i + 1), kind) for i, (_, _, kind) in enumerate(words) if kind)
        windows.append(Window(f"{path.stem}-{number}", path.stem, tokens, events=events))
    return windows


FORMATS.append(
    Format(
        names=("slashed",),
        description="slashed triggers (.slashed)",
        read=file_by_file(read_slashed),
        annotation_endings=(".slashed",),
    )
)
