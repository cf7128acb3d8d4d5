"""Annotated corpora: the annotation model, readers, the catalog of public corpora and the scorer."""

from loregym.corpora.annotations import Argument, Corpus, Document, Entity, Event, Span, Window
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
    "Schema",
    "Span",
    "Window",
    "load_corpus",
    "read_textee",
    "score",
    "text_windows",
    "write_textee",
]
