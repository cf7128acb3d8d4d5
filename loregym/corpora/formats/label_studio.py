"""Label Studio's JSON export: tasks, each with a text and the annotations that people submitted.

An annotation has *regions*, which are labelled spans of the text's characters, and *relations*
between them. A region from a `<Labels>` tag of a name in `TRIGGER_TAGS` is a trigger, and any other
is an entity. A relation between a trigger and another region is an argument, labelled by its roles.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic import AliasChoices, Field, NonNegativeInt, model_validator

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Span
from loregym.corpora.formats.countings import countings
from loregym.corpora.formats.faults import located, place, quote, squeezed
from loregym.corpora.formats.format import AnnotationFile, FileWindows, Format, note_on
from loregym.corpora.formats.names import DistinctNames
from loregym.corpora.formats.records import (
    JsonModel,
    LabelText,
    Listed,
    read_records,
    report_misquote,
)
from loregym.corpora.options import Options
from loregym.corpora.text.mentions import Mention, RawAnnotations, RawEvent
from loregym.corpora.text.windows import text_windows
from loregym.errors import LoregymError

TRIGGER_TAGS = ("trigger", "triggers", "event", "events")

_JSON_MIN_KEYS = {"annotation_id", "annotator"}


class _Value(JsonModel):
    start: NonNegativeInt
    end: NonNegativeInt
    text: str | None = None
    labels: Listed[LabelText] = ()


class _Region(JsonModel):
    id: str | None = None
    from_name: str
    value: _Value


class _Relation(JsonModel):
    from_id: str
    to_id: str
    direction: Literal["right", "left", "bi"] | None = None
    labels: Listed[LabelText] = ()


class _Annotation(JsonModel):
    result: Listed[dict[str, Any]]
    was_cancelled: bool | None = None  # The annotator skipped the task.
    ground_truth: bool | None = None
    updated_at: str | None = None

    @property
    def rank(self) -> tuple[bool, str]:
        """One that is marked as the ground truth ranks highest, and then the latest."""
        return bool(self.ground_truth), self.updated_at or ""

    def results_of(self, kind: str) -> list[dict[str, Any]]:
        return [result for result in self.result if str(result.get("type")).lower() == kind]


class _Task(JsonModel):
    id: str | None = None
    data: dict[str, Any]
    annotations: Listed[_Annotation] = Field(
        (), validation_alias=AliasChoices("annotations", "completions")
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_json_min(cls, task: dict[str, Any]) -> dict[str, Any]:
        if "data" not in task and task.keys() >= _JSON_MIN_KEYS:
            raise ValueError("this is a JSON-MIN export, which has no relations; export as JSON")
        return task


class _Text(JsonModel):
    text: str


class _Version(NamedTuple):
    """This is one annotation of a task."""

    file: AnnotationFile
    task_id: str
    name: str
    text: str
    annotation: _Annotation

    def __str__(self) -> str:
        return place(self.file.path, name=self.task_id)


def read_label_studio(files: Sequence[AnnotationFile], options: Options) -> FileWindows:
    """Read each text that has a submitted annotation. A model's predictions are never read."""
    versions: list[_Version] = []
    unreviewed = []
    for file in files:
        tasks = read_records(file.path, _Task, lambda task: (task, _text_of(task)))
        for number, (task, text) in enumerate(tasks, 1):
            task_id = task.id or str(task.data.get("doc_id") or number)
            name = f"{file.path.stem}/{task.data.get('doc_id') or task_id}"
            submitted = [each for each in task.annotations if not each.was_cancelled]
            versions += [_Version(file, task_id, name, text, each) for each in submitted]
            if not submitted:
                unreviewed.append((squeezed(text), place(file.path, name=task_id)))
    annotated = {squeezed(version.text) for version in versions}
    waiting = [task for text, task in unreviewed if text not in annotated]
    chosen, outranked = _best_versions(versions)

    read = FileWindows()
    read.notes += note_on(waiting, "Left out, as nobody has submitted an annotation")
    read.notes += note_on(outranked, "Passed over for a later annotation or the ground truth")
    names = DistinctNames("{}#{}")
    without_role = []
    for version in chosen:
        with located(version.file.path, name=version.task_id):
            document = _Document(version, options)
            windows = text_windows(
                names.take(version.name),
                document.text,
                document.annotations,
                options.window_sentences,
                language=options.language,
            )
        read.windows.setdefault(version.file, []).extend(windows)
        without_role += [version] * document.arguments_without_role
    read.notes += note_on(without_role, "Dropped, as a trigger's relation has no label for a role")
    read.notes += _note_on_no_events(read)
    return read


def _text_of(task: _Task) -> str:
    """An export does not say which field was shown, so it is `text` or else the longest."""
    strings = [value for value in task.data.values() if isinstance(value, str)]
    text = task.data.get("text", max(strings, key=len, default=None))
    if not isinstance(text, str):
        raise LoregymError(f"its data, {quote(task.data)}, has no string in a field `text`")
    return _Text(text=text).text


def _best_versions(versions: Sequence[_Version]) -> tuple[list[_Version], list[_Version]]:
    """The best annotation of each text in each split, and the others that differ from it.

    A later export repeats the tasks of an earlier one, and several people may annotate one task.
    """
    by_text: dict[tuple[str | None, str], list[_Version]] = {}
    for version in versions:
        by_text.setdefault((version.file.split, squeezed(version.text)), []).append(version)
    chosen = []
    outranked = []
    for rivals in by_text.values():
        best = max(reversed(rivals), key=lambda version: version.annotation.rank)
        chosen.append(best)
        outranked += [each for each in rivals if each.annotation.result != best.annotation.result]
    return chosen, outranked


class _Document:
    """This is one version's `text`, as its offsets count it, with its `annotations`."""

    def __init__(self, version: _Version, options: Options) -> None:
        annotation = version.annotation
        _refuse_other_regions(annotation)
        regions = [_Region.model_validate(each) for each in annotation.results_of("labels")]
        relations = [_Relation.model_validate(each) for each in annotation.results_of("relation")]
        self.annotations = RawAnnotations(nested=options.nested)
        self.arguments_without_role = 0
        self._count = self.annotations.adjustments
        self._count[Adjustment.ATTRIBUTE] += len(annotation.result) - len(regions) - len(relations)
        self.text = self._counted_text(version.text, regions, options.trust_offsets)
        self._spans: dict[str, Span] = {}
        self._events: dict[str, list[RawEvent]] = {}  # of each region that is a trigger
        for number, region in enumerate(regions):
            self._add_region(region.id or f"#{number}", region, options.event_types)
        for relation in relations:
            self._add_relation(relation)

    def _counted_text(self, text: str, regions: Sequence[_Region], trust_offsets: bool) -> str:
        counted = min(countings(text), key=lambda way: len(list(_misquoted(way, regions))))
        self._count[Adjustment.RECOUNTED] += counted != text
        for region in regions:
            if not region.value.start <= region.value.end <= len(counted):
                raise LoregymError(
                    f"the span [{region.value.start}, {region.value.end}) of region "
                    f"{quote(region.id)} is not within the {len(counted):,} characters of the text"
                )
        report = partial(report_misquote, self.annotations, trust_offsets)
        for region in _misquoted(counted, regions):
            span = Span(region.value.start, region.value.end)
            found = counted[span.start : span.end]
            report(span, f"region {quote(region.id)}", found, region.value.text or "")
        return counted

    def _add_region(self, name: str, region: _Region, event_types: Sequence[str]) -> None:
        span = Span(region.value.start, region.value.end)
        # One region is listed once for each tag that labels it.
        if self._spans.setdefault(name, span) != span:
            raise LoregymError(f"two regions have the id {quote(name)}")
        for label in region.value.labels:
            if region.from_name.lower() in TRIGGER_TAGS or label in event_types:
                events = self._events.setdefault(name, [])
                event_id = f"{name} ({label})" if self.annotations.nested else ""
                events.append([Mention(span, label, event_id=event_id)])
                self.annotations.events.append(events[-1])
            else:
                self.annotations.entities.append(Mention(span, label))

    def _add_relation(self, relation: _Relation) -> None:
        head, filler = relation.from_id, relation.to_id
        for name in (head, filler):
            if name not in self._spans:
                raise LoregymError(f"a relation refers to {quote(name)}, which is no region's id")
        # The arrow matters only between two triggers.
        if head not in self._events or (relation.direction == "left" and filler in self._events):
            head, filler = filler, head
        if head not in self._events or not relation.labels:
            self._count[Adjustment.RELATION] += 1
            self.arguments_without_role += head in self._events
        elif filler in self._events and not self.annotations.nested:
            self._count[Adjustment.EVENT_ARGUMENT] += len(relation.labels)
        else:
            inner_ids = [event[0].event_id for event in self._events.get(filler, ())] or [""]
            for event in self._events[head]:
                event += [
                    Mention(self._spans[filler], role, event_id=inner_id)
                    for role in relation.labels
                    for inner_id in inner_ids
                ]


def _refuse_other_regions(annotation: _Annotation) -> None:
    """To pass over these would be to read their text as having no events."""
    for result in annotation.result:
        kind = str(result.get("type")).lower()
        if kind != "labels" and (kind.endswith("labels") or "type" not in result):
            raise LoregymError(
                f"a result has the type {quote(result.get('type'))}; loregym reads the regions of "
                "<Labels> on a <Text>"
            )


def _misquoted(text: str, regions: Sequence[_Region]) -> Iterator[_Region]:
    for region in regions:
        value = region.value
        found = _without_escapes(text[value.start : value.end])
        if value.text is not None and found != _without_escapes(value.text):
            yield region


def _without_escapes(text: str) -> str:
    """Label Studio quotes a line end as a backslash and an n."""
    return squeezed(text.replace("\\n", " "))


def _note_on_no_events(read: FileWindows) -> list[str]:
    windows = [window for members in read.windows.values() for window in members]
    labels = Counter(entity.type for window in windows for entity in window.entities)
    if not labels or any(window.events for window in windows):
        return []
    example = json.dumps({"event_types": [labels.most_common()[0][0]]}, ensure_ascii=False)
    return [
        f"Label Studio's regions are all entities, since no <Labels> tag is named {TRIGGER_TAGS[0]}"
        f". If some are events, name their labels in a corpus option such as {example}."
    ]


def _fits(keys: Set[str]) -> bool:
    is_task = "data" in keys and not keys.isdisjoint(("annotations", "completions", "predictions"))
    return is_task or keys >= _JSON_MIN_KEYS


LABEL_STUDIO = Format(
    names=("label-studio",),
    description="Label Studio (its JSON export, with data and annotations)",
    read=read_label_studio,
    options=("window_sentences", "event_types", "nested", "trust_offsets"),
    fits=_fits,
    read_beside_others=True,
)
