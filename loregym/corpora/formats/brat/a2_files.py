"""Predictions as BioNLP's `.a2` files, whose lines refer to the corpus's own `.a1` files."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from loregym.corpora.annotations import Span, Window
from loregym.corpora.formats.brat.document import read_document
from loregym.corpora.formats.brat.labels import LabelKind, original_labels
from loregym.corpora.formats.brat.lines import TextBound
from loregym.corpora.formats.brat.writing import StandoffWriter
from loregym.corpora.formats.files import document_name, ending
from loregym.corpora.text.mentions import Mention
from loregym.corpora.text.windows import CharacterSpans
from loregym.errors import LoregymError
from loregym.storage import atomic


def gold_files(windows: Iterable[Window]) -> dict[Path, str]:
    """Return the standoff file of each document, with the name of its file of predictions."""
    names = {}
    for window in windows:
        path = window.standoff_file
        if path is None:
            raise LoregymError(
                f"the window {window.id!r} was not read from standoff files; BioNLP's format and "
                "score need a corpus of .txt files with .a1 and .a2, or with .ann"
            )
        # A document's id has its folders too. In genia2013 it names a whole article.
        stem = document_name(path)
        names[path] = window.doc_id if Path(window.doc_id).name == stem else stem
    return names


def write_a2_files(folder: Path, predicted: Sequence[Window]) -> None:
    """Write an `.a2` file for each document of a corpus's windows, which hold what was found."""
    names = gold_files(predicted)
    for path, name in names.items():
        if (folder / f"{name}.a2").resolve() == path.resolve():
            raise LoregymError(f"{path} is the corpus's gold; write the predictions somewhere else")
    by_file: dict[Path | None, list[Window]] = {}
    for window in predicted:
        by_file.setdefault(window.standoff_file, []).append(window)
    for path, name in names.items():
        content = "".join(f"{line}\n" for line in _lines(path, by_file[path]))
        with atomic(folder / f"{name}.a2") as scratch:
            scratch.write_text(content, encoding="utf-8", newline="")


def _lines(gold_file: Path, windows: Sequence[Window]) -> list[str]:
    document = read_document(gold_file)
    spans = document.annotations.spans
    given = {name: bound for name, bound in spans.items() if ending(bound.origin.path) == ".a1"}
    places = CharacterSpans(document.text, [Mention(given[name].span, name) for name in given])
    labels = original_labels(gold_file.parent)
    type_names = {label: name for name, label in labels.types.items()}
    role_names = {label: name for name, label in labels.roles.items()}

    def name_of(kind: LabelKind, label: str) -> str:
        return (role_names if kind == "role" else type_names).get(label, label)

    last_number = max((int(name[1:]) for name in given if name[1:].isdecimal()), default=0)
    writer = StandoffWriter(document.text, name_of, first_span_number=last_number + 1)
    for window in windows:
        used = {argument.span for event in window.events for argument in event.arguments}
        entities = tuple(entity for entity in window.entities if entity.span in used)
        writer.add(replace(window, entities=entities), _given_ids(window, places, given))
    return writer.lines


def _given_ids(
    window: Window, places: CharacterSpans, given: dict[str, TextBound]
) -> dict[Span, str]:
    """The id of each span of the `.a1` file, unless the agent gave those tokens another type."""
    types = dict(window.entities)
    ids: dict[Span, str] = {}
    for span, name in places.within(window):
        if types.get(span) in (None, given[name].type):
            ids.setdefault(span, name)
    return ids
