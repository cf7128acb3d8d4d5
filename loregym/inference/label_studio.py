"""What was found, as drafts for Label Studio: tasks with predictions, and a labelling config."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from loregym.corpora.annotations import UNTYPED, Span, Window
from loregym.corpora.formats.label_studio import TRIGGER_TAGS
from loregym.corpora.schema import Schema
from loregym.corpora.text.streaming import Passage
from loregym.inference.extractor import Finding
from loregym.inference.parts import Part
from loregym.storage import atomic

TASKS = "tasks.json"
CONFIG = "config.xml"

# The names of the config's tags, to which each region refers.
_TEXT_TAG = "text"
_TRIGGER_TAG = TRIGGER_TAGS[0]
_ENTITY_TAG = "entity"


@contextmanager
def label_studio_folder(folder: Path, schema: Schema) -> Iterator["TaskWriter"]:
    """Yield a writer of tasks. Both of the folder's files appear when the block ends."""
    with atomic(folder / TASKS) as scratch, scratch.open("w", encoding="utf-8") as file:
        writer = TaskWriter(file)
        yield writer
        writer.finish()
    with atomic(folder / CONFIG) as scratch:
        scratch.write_text(labelling_config(schema, writer.entity_types), encoding="utf-8")


def labelling_config(schema: Schema, entity_types: Iterable[str] = ()) -> str:
    """Return the XML that gives a project the schema's labels, and any further `entity_types`."""
    view = ElementTree.Element("View")
    if schema.role_names:
        relations = ElementTree.SubElement(view, "Relations", choice="multiple")
        for role in schema.role_names:
            ElementTree.SubElement(relations, "Relation", value=role)
    entities = dict.fromkeys((*schema.entity_roles, *sorted(entity_types), UNTYPED))
    tags = ((_TRIGGER_TAG, "Triggers", schema.roles), (_ENTITY_TAG, "Entities", entities))
    for name, heading, labels in tags:
        ElementTree.SubElement(view, "Header", value=heading)
        tag = ElementTree.SubElement(view, "Labels", name=name, toName=_TEXT_TAG)
        for label in labels:
            ElementTree.SubElement(tag, "Label", value=label)
    ElementTree.SubElement(view, "Text", name=_TEXT_TAG, value="$text")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


class TaskWriter:
    """Writes a JSON array with a task for each document, or for each part of a long one."""

    def __init__(self, file: IO[str]) -> None:
        self.entity_types: set[str] = set()  # Given entities may have types that a run has not.
        self._file = file
        self._part = Part()
        self._separator = "\n"
        file.write("[")

    def add(self, finding: Finding) -> None:
        """Take the next passage. A new document, or a full part of one, starts a new task."""
        if not self._part.takes(finding.passage):
            self._write_part()
            self._part = self._part.following(finding.passage)
        self._part.add(finding.passage)

    def finish(self) -> None:
        """Write the last task, and end the array."""
        self._write_part()
        self._file.write("\n]\n")

    def _write_part(self) -> None:
        part = self._part
        if not part.tokens:
            return
        self.entity_types |= {entity.type for each in part.windows for entity in each.entities}
        task = {
            "data": {"text": part.text, "doc_id": part.name("{}--{}")},
            "predictions": [{"model_version": "loregym", "result": _results(part.passages)}],
        }
        self._file.write(self._separator + json.dumps(task, ensure_ascii=False))
        self._separator = ",\n"


def _results(passages: Sequence[Passage]) -> list[dict[str, Any]]:
    """The regions and relations of a task. Offsets count code points, as Label Studio does."""
    text = "".join(passage.text for passage in passages)
    regions: list[dict[str, Any]] = []
    # Label Studio keeps one relation for each pair of regions.
    roles: dict[tuple[str, str], list[str]] = {}

    def add_region(window: Window, span: Span, tag: str, label: str) -> str:
        start, end = (offset - passages[0].start for offset in window.characters(span) or ())
        region = {"id": f"r{len(regions) + 1}", "type": "labels"}
        value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
        regions.append(region | {"from_name": tag, "to_name": _TEXT_TAG, "value": value})
        return region["id"]

    for window in (passage.window for passage in passages if passage.window):
        entities = {
            span: add_region(window, span, _ENTITY_TAG, label) for span, label in window.entities
        }
        events = {
            event: add_region(window, event.trigger, _TRIGGER_TAG, event.type)
            for event in dict.fromkeys(window.events)
        }
        for event, event_id in events.items():
            for argument in event.arguments:
                if argument.event is None and argument.span not in entities:
                    entities[argument.span] = add_region(
                        window, argument.span, _ENTITY_TAG, UNTYPED
                    )
                filler = events[argument.event] if argument.event else entities[argument.span]
                roles.setdefault((event_id, filler), []).append(argument.role)
    return regions + [
        {"type": "relation", "from_id": head, "to_id": to, "direction": "right", "labels": labels}
        for (head, to), labels in roles.items()
    ]
