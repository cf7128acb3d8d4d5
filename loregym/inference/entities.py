"""The entities that a run trained with `gold_entities=True` must be given with any new text."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from spacy.tokens import Doc

from loregym.corpora.annotations import Entity, Span
from loregym.corpora.formats.brat.document import counted_text
from loregym.corpora.formats.brat.lines import read_annotations
from loregym.corpora.formats.faults import quote
from loregym.corpora.formats.files import sibling
from loregym.corpora.text.mentions import Mention
from loregym.corpora.text.streaming import Passage, passages
from loregym.corpora.text.windows import CharacterSpans
from loregym.envs.events.process import DecisionProcess
from loregym.errors import LoregymError, printable
from loregym.inference.sources import Source

_log = logging.getLogger("loregym")


class MarkedText(NamedTuple):
    """A whole text, and its entities with spans that count its characters."""

    text: str
    entities: list[Mention]


def entity_file(source: Source) -> Path | None:
    """Return the `.a1` file beside a text file, if it has one."""
    return sibling(source.origin, ".a1") if isinstance(source.origin, Path) else None


def from_file(source: Source) -> MarkedText:
    """Read a text file with its `.a1` file, whose spans must cover the text that they quote."""
    path = entity_file(source)
    if not isinstance(source.origin, Path):
        raise not_given(str(source), "is no file")
    if path is None:
        raise not_given(str(source), f"has no {source.origin.stem}.a1 beside it")
    standoff = read_annotations([path])
    text = counted_text("".join(source.blocks()), source.origin, standoff)
    return MarkedText(text, [Mention(bound.span, bound.type) for bound in standoff.spans.values()])


def from_text(name: str, text: str | Doc) -> MarkedText:
    """Take the `ents` of a spaCy `Doc`. A string has none, and is refused."""
    if isinstance(text, str):
        raise not_given(quote(name), "is a plain string")
    if not text.has_annotation("ENT_IOB"):
        raise not_given(f"the Doc {quote(name)}", "has never had its ents set")
    entities = [Mention(Span(ent.start_char, ent.end_char), ent.label_) for ent in text.ents]
    return MarkedText(text.text, entities)


def not_given(document: str, fault: str) -> LoregymError:
    """Make the error for a document that comes without entities."""
    return LoregymError(
        f"this run was trained with gold_entities=True, so it must be given the entities, and "
        f"{document} {fault}; give text files with an .a1 file each, or in Python spaCy Docs"
    )


def passages_with_entities(
    name: str, marked: MarkedText, process: DecisionProcess, sentences: int, language: str
) -> Iterator[Passage]:
    """Yield a document's passages, each with the entities that lie within its window."""
    for entity_type in sorted({entity.label for entity in marked.entities}):
        if entity_type not in process.schema.entity_roles:
            _warn_of_new_type(entity_type)
    spans = CharacterSpans(marked.text, marked.entities)
    lost = len(marked.entities)
    for passage in passages(name, [marked.text], sentences, language):
        if passage.window is None:
            yield passage
            continue
        entities = tuple(map(Entity._make, spans.within(passage.window)))
        lost -= len(entities)
        yield passage._replace(window=replace(passage.window, entities=entities))
    if lost:
        message = f"{name}: left out {lost:,} of its entities, which no one window holds."
        _log.warning(printable(message))


@cache
def _warn_of_new_type(entity_type: str) -> None:
    message = f"This run was not trained on the entity type {entity_type!r}, so expect mistakes."
    _log.warning(printable(message))
