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
from loregym.corpora.formats.brat.document import read_document, to_draft
from loregym.corpora.splits import Splits
from loregym.corpora.text.mentions import Mention, RawAnnotations, WindowBounds
from loregym.corpora.text.windows import on_tokens


def load_genia(folder: Path, fold: int) -> Splits:
    sentences, ranges = (
        json.loads((folder / "textee_splits" / name).read_bytes())
        for name in ("token_map.json", "seg_map.json")
    )
    pool = [
        window
        for part in ("train", "devel")
        for path in sorted((folder / part).glob("*.a2"))
        for window in _section(path, sentences[path.stem], ranges[path.stem])
    ]
    splits = textee_splits(pool, folder, fold)
    return {
        part: tuple(sorted(windows, key=lambda w: w.doc_id)) for part, windows in splits.items()
    }


def _section(path: Path, sentences: list[list[list[int]]], ranges: list[list[int]]) -> list[Window]:
    """One section of an article, with TextEE's token offsets and its windows' sentence ranges."""
    document = read_document(path)
    text = document.text
    found = document.annotations
    partners: dict[str, set[str]] = {}
    for names in found.equivalents:
        for name in names:
            partners.setdefault(name, set()).update(set(names) - {name})

    def with_partners(event_type: str, role: str, target: str) -> list[tuple[str, str]]:
        return [(role, name) for name in (target, *sorted(partners.get(target, ())))]

    draft = to_draft(found, with_partners)
    draft.adjustments[Adjustment.RELATION] -= len(found.equivalents)
    draft.adjustments[Adjustment.EQUIVALENT] += sum(
        len(partners.get(name, ())) for event in found.events for _, name in event.arguments
    )
    offsets = [(start, end) for sentence in sentences for start, end in sentence]
    layout = WindowBounds([list(map(len, sentences[first:last])) for first, last in ranges])
    draft = _without_losses(on_tokens(draft, text, offsets), offsets, layout)
    article = "-".join(path.stem.split("-")[:2])
    windows = layout.cut(
        path.stem, draft, [text[start:end] for start, end in offsets], text, offsets
    )
    return [replace(window, doc_id=article) for window in windows]


def _without_losses(
    draft: RawAnnotations, offsets: list[Characters], layout: WindowBounds
) -> RawAnnotations:
    def fits(mention: Mention, beside: Mention) -> bool:
        start, end = mention.span
        in_window = layout.holds(layout.number(beside.span), mention.span)
        return in_window and mention.characters == (offsets[start][0], offsets[end - 1][1])

    kept = RawAnnotations(
        [entity for entity in draft.entities if fits(entity, entity)], adjustments=draft.adjustments
    )
    del kept.adjustments[Adjustment.WIDENED]
    kept.adjustments[Adjustment.ENTITY_OUTSIDE] += len(draft.entities) - len(kept.entities)
    for trigger, *arguments in draft.events:
        if not fits(trigger, trigger):
            kept.adjustments[Adjustment.PROTOCOL_EVENT] += 1
            continue
        near = sorted(argument for argument in arguments if fits(argument, trigger))
        kept.adjustments[Adjustment.PROTOCOL_ARGUMENT] += len(arguments) - len(near)
        kept.events.append([trigger, *near])
    return kept


GENIA = PublicCorpus(
    Download(
        name="genia2013",
        place="genia2013",
        credit=f"The Genia task of the BioNLP Shared Task 2013, by DBCLS, {TEXTEE_CREDIT}",
        pins_file=PINS_FILE,
    ),
    protocol=load_genia,
)
