"""RAMS's JSON Lines: a passage a line, offsets in the passage's tokens, inclusive ends.

The format is that of Ebner et al. (2020). Its `ent_spans` are the arguments and nothing else, so
reading them as entities would give the answers away.
"""

import re
from itertools import accumulate
from pathlib import Path

from pydantic import Field

from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.records import JsonRecord, LabelText, Listed, read_records
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.errors import LoregymError

# A role is written with the numbers of its event type and its slot, as in evt090arg02victim.
_ROLE_PREFIX = re.compile(r"^evt\d+arg\d+(?=\D)")

_Offsets = tuple[int, int]


class _RamsPassage(JsonRecord):
    doc_key: str
    source_url: str | None = None
    sentences: list[list[str]]
    # A trigger's first and last token, then its types, each with a confidence.
    triggers: Listed[tuple[int, int, list[tuple[LabelText, float]]]] = Field(
        validation_alias="evt_triggers"
    )
    # A trigger, an argument and its role.
    links: Listed[tuple[_Offsets, _Offsets, LabelText]] = Field(validation_alias="gold_evt_links")


def read_rams(path: Path) -> list[Window]:
    """Read a file of RAMS, with a window for each passage."""
    return read_records(path, _RamsPassage, _window)


def _window(passage: _RamsPassage) -> Window:
    arguments: dict[_Offsets, list[Mention]] = {
        (first, last): [] for first, last, types in passage.triggers if types
    }
    for trigger, (first, last), role in passage.links:
        if trigger not in arguments:
            raise LoregymError(f"the link {role} has the trigger {list(trigger)}, of no event type")
        arguments[trigger].append(Mention(Span(first, last + 1), _ROLE_PREFIX.sub("", role)))
    annotations = RawAnnotations()
    for first, last, types in passage.triggers:
        for event_type, _ in types:
            trigger_mention = Mention(Span(first, last + 1), event_type)
            annotations.events.append([trigger_mention, *arguments[first, last]])
    annotations.drop_empty_spans()

    tokens = [token for sentence in passage.sentences for token in sentence]
    sentence_ends = set(accumulate(map(len, passage.sentences)))
    return annotations.window(
        passage.doc_key,
        passage.source_url or passage.doc_key,  # Several passages may come from one article.
        tokens,
        sentence_starts=tuple(sorted({0} | (sentence_ends - {len(tokens)}))),
        split=passage.split,
    )


RAMS = Format(
    names=("rams",),
    description="RAMS (JSON with evt_triggers)",
    read=file_by_file(lambda path, options: read_rams(path)),
    fits=lambda keys: {"sentences", "evt_triggers"} <= keys,
)
