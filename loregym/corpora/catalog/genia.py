"""Genia 2013 under TextEE's protocol: its tokens, its windows, its five splits, and its losses.

Gold that TextEE drops is dropped here too, and not scored, so that figures compare with its own.
"""

import json
from dataclasses import replace
from pathlib import Path

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Characters, Window
from loregym.corpora.catalog.public_corpus import (
    PINS_FILE,
    TEXTEE_CREDIT,
    PublicCorpus,
    textee_splits,
)
from loregym.corpora.download import Download
from loregym.corpora.formats.brat.document import raw_annotations, read_document
from loregym.corpora.formats.brat.lines import Standoff
from loregym.corpora.options import Options
from loregym.corpora.splits import Splits
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.corpora.text.windows import WindowBounds, on_tokens


def load_genia(folder: Path, fold: int, options: Options) -> Splits:
    """Read one of TextEE's five folds from Genia's folder."""
    token_map = json.loads((folder / "textee_splits/token_map.json").read_bytes())
    window_map = json.loads((folder / "textee_splits/seg_map.json").read_bytes())
    pool = []
    for subfolder in ("train", "devel"):
        for path in sorted((folder / subfolder).glob("*.a2")):
            pool += _section(path, token_map[path.stem], window_map[path.stem])
    return {
        split: tuple(sorted(windows, key=lambda window: window.doc_id))
        for split, windows in textee_splits(pool, folder, fold).items()
    }


def _section(path: Path, sentences: list[list[list[int]]], ranges: list[list[int]]) -> list[Window]:
    """Read one section of an article.

    `sentences` has the start and end of each token of each sentence, and `ranges` has each
    window's first sentence and the one past its last.
    """
    document = read_document(path)
    text = document.text
    offsets = [(start, end) for sentence in sentences for start, end in sentence]
    tokens = [text[start:end] for start, end in offsets]
    sentence_lengths = [len(sentence) for sentence in sentences]
    bounds = WindowBounds([sentence_lengths[first:last] for first, last in ranges])

    annotations = on_tokens(_with_equivalents(document.annotations), text, offsets)
    annotations = _without_losses(annotations, offsets, bounds)
    windows = bounds.cut(path.stem, annotations, tokens, text, offsets)
    article = "-".join(path.stem.split("-")[:2])
    return [replace(window, doc_id=article) for window in windows]


def _with_equivalents(standoff: Standoff) -> RawAnnotations:
    """As in TextEE, each entity that an `Equiv` line joins to an argument is an argument too."""
    partners: dict[str, set[str]] = {}
    for names in standoff.equivalents:
        for name in names:
            partners.setdefault(name, set()).update(set(names) - {name})

    def with_partners(event_type: str, role: str, target: str) -> list[tuple[str, str]]:
        return [(role, name) for name in (target, *sorted(partners.get(target, ())))]

    annotations = raw_annotations(standoff, with_partners)
    targets = [target for event in standoff.events for _, target in event.arguments]
    added = sum(len(partners.get(target, ())) for target in targets)
    annotations.adjustments[Adjustment.EQUIVALENT] += added
    annotations.adjustments[Adjustment.RELATION] -= len(standoff.equivalents)
    return annotations


def _without_losses(
    annotations: RawAnnotations, offsets: list[Characters], bounds: WindowBounds
) -> RawAnnotations:
    """Drop what TextEE drops: spans that end inside a token or lie outside their window."""

    def fits(mention: Mention, beside: Mention) -> bool:
        start, end = mention.span
        in_window = bounds.holds(bounds.number(beside.span), mention.span)
        return in_window and mention.characters == (offsets[start][0], offsets[end - 1][1])

    entities = [entity for entity in annotations.entities if fits(entity, entity)]
    adjustments = annotations.adjustments
    del adjustments[Adjustment.WIDENED]
    adjustments[Adjustment.ENTITY_OUTSIDE] += len(annotations.entities) - len(entities)
    events = []
    for trigger, *arguments in annotations.events:
        if not fits(trigger, trigger):
            adjustments[Adjustment.PROTOCOL_EVENT] += 1
            continue
        kept = sorted(argument for argument in arguments if fits(argument, trigger))
        adjustments[Adjustment.PROTOCOL_ARGUMENT] += len(arguments) - len(kept)
        events.append([trigger, *kept])
    return RawAnnotations(entities, events, adjustments=adjustments)


GENIA = PublicCorpus(
    Download(
        name="genia2013",
        place="genia2013",
        credit=f"The Genia task of the BioNLP Shared Task 2013, by DBCLS, {TEXTEE_CREDIT}",
        pins_file=PINS_FILE,
    ),
    protocol=load_genia,
)
