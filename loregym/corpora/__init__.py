"""Annotated corpora: the annotation model, readers, the catalog of public corpora and the scorer."""

from loregym.corpora.annotations import Argument, Corpus, Document, Entity, Event, Span, Window
from loregym.corpora.loading import load_corpus
from loregym.corpora.schema import Schema
from loregym.corpora.scoring import score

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
    "score",
]
