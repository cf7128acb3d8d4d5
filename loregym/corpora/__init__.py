"""Annotated corpora: the annotation model, splits, the schema and the scorer.

`text` cuts plain text into windows, `formats` reads and writes files, and `catalog` holds the
public corpora. `load_corpus` is the way in to all three.
"""

from loregym.corpora.annotations import (
    Argument,
    Corpus,
    Document,
    Entity,
    Event,
    EventArgument,
    Span,
    Window,
)
from loregym.corpora.formats.textee import read_textee, write_textee
from loregym.corpora.loading import load_corpus
from loregym.corpora.schema import Schema
from loregym.corpora.scoring import score
from loregym.corpora.text.windows import text_windows

__all__ = [
    "Argument",
    "Corpus",
    "Document",
    "Entity",
    "Event",
    "EventArgument",
    "Schema",
    "Span",
    "Window",
    "load_corpus",
    "read_textee",
    "score",
    "text_windows",
    "write_textee",
]
