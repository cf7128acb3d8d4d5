"""The documents to extract from, each with an id of its own, checked before any is handed out."""

import io
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from spacy.tokens import Doc

from loregym.corpora.formats.faults import quote
from loregym.corpora.text.streaming import Passage, passages
from loregym.envs.events.process import DecisionProcess
from loregym.errors import LoregymError
from loregym.inference import entities
from loregym.inference.records import Fields, read_records
from loregym.inference.sources import RECORD_ENDINGS, TEXT_ENDINGS, Source

Text = str | Doc
Texts = Text | Iterable[Text] | Mapping[Any, Text]


class InputDocument(NamedTuple):
    """A plain text to extract from, which is read a block at a time."""

    id: str
    blocks: Iterable[str]  # its text, cut anywhere
    with_entities: Callable[[], entities.MarkedText]  # reads both, or says why it has no entities


def document_passages(
    document: InputDocument, process: DecisionProcess, sentences: int, language: str
) -> Iterator[Passage]:
    """Cut a document into windows, which hold its entities if the process is given those."""
    if not process.gold_entities:
        return passages(document.id, document.blocks, sentences, language)
    marked = document.with_entities()
    marked = marked._replace(text="".join(_without_byte_order_mark([marked.text])))
    return entities.passages_with_entities(document.id, marked, process, sentences, language)


def check_entities(sources: Sequence[Source], texts: Texts | None, fields: Fields) -> None:
    """Refuse any input that lacks sound entities. An iterator is checked only as it is read."""
    for source in sources:
        if _holds_records(source, fields):
            _refuse_records(source)
        entities.from_file(source)
    if isinstance(texts, Collection | Doc):
        for document in text_documents(texts):
            document.with_entities()


def _refuse_records(source: Source) -> NoReturn:
    raise entities.not_given(str(source), "holds records, which have none")


def file_documents(sources: Sequence[Source], fields: Fields) -> Iterator[InputDocument]:
    """The documents of the sources. All but pipes are read through at the call, to find faults."""
    if fields.given and not any(_holds_records(source, fields) for source in sources):
        raise LoregymError(
            "--text-field and --id-field are for CSV, TSV and JSON Lines, and every input is plain "
            "text; give a table the ending .csv or .tsv"
        )
    ids = _Ids()
    for source in sources:
        _check(source, fields, ids)
    return _read(sources, fields)


def text_documents(texts: Texts) -> Iterator[InputDocument]:
    """A document for each string. All but those of an iterator are checked at the call."""
    if isinstance(texts, Collection | Doc):
        _read_through(_strings(_named(texts)))
    return _strings(_named(texts))


class _Ids:
    """Refuses an id that an earlier document has, since the two could not be told apart."""

    def __init__(self) -> None:
        self._owners: dict[str, tuple[Source, int | None]] = {}

    def claim(self, name: str, source: Source, line: int | None = None) -> None:
        if name not in self._owners:
            self._owners[name] = source, line
            return
        first_source, first_line = self._owners[name]
        if line is None and first_line is None:
            advice = "name a folder that holds both, or rename one"
        else:
            advice = "name another field with --id-field, or number the records with --id-field ''"
        raise LoregymError(
            f"{_place(source, line)}: its id, {quote(name)}, is also that of "
            f"{_place(first_source, first_line)}; {advice}"
        )


def _place(source: Source, line: int | None) -> str:
    return str(source) if line is None else f"{source}, line {line}"


def _holds_records(source: Source, fields: Fields) -> bool:
    if source.ending in RECORD_ENDINGS:
        return True
    return fields.given and source.ending not in TEXT_ENDINGS


def _read(sources: Iterable[Source], fields: Fields) -> Iterator[InputDocument]:
    ids = _Ids()
    for source in sources:
        yield from _documents(source, fields, ids)


def _documents(source: Source, fields: Fields, ids: _Ids) -> Iterator[InputDocument]:
    if _holds_records(source, fields):
        for record in read_records(source, fields):
            ids.claim(record.id, source, record.line)
            blocks = _without_byte_order_mark([record.text])
            yield InputDocument(record.id, blocks, partial(_refuse_records, source))
    else:
        ids.claim(source.name, source)
        blocks = _without_byte_order_mark(source.blocks())
        yield InputDocument(source.name, blocks, partial(entities.from_file, source))


def _check(source: Source, fields: Fields, ids: _Ids) -> None:
    """Read a source through, unless that would use it up."""
    origin = source.origin
    if isinstance(origin, Path):
        if origin.is_fifo() or origin.is_char_device():
            return
        try:
            _read_through(_documents(source, fields, ids))
        except OSError as error:
            raise LoregymError(f"{source}: {error.strerror}") from error
        return
    try:
        position = origin.tell() if origin.seekable() else None
    except (OSError, AttributeError):
        position = None
    if position is not None:
        _read_through(_documents(source, fields, ids))
        origin.seek(position)


def _read_through(documents: Iterable[InputDocument]) -> None:
    for document in documents:
        deque(document.blocks, maxlen=0)


def _without_byte_order_mark(blocks: Iterable[str]) -> Iterator[str]:
    """A mark that decoding left at the start becomes a space, so that no offset moves."""
    for number, block in enumerate(blocks):
        yield " " + block[1:] if number == 0 and block.startswith("\ufeff") else block


def _strings(texts: Iterable[tuple[str, Any]]) -> Iterator[InputDocument]:
    for name, text in texts:
        if not isinstance(text, Text):
            raise LoregymError(f"text= takes strings, and {quote(name)} is {quote(text)}")
        string = text if isinstance(text, str) else text.text
        source = Source(name, io.StringIO(string, newline=""), ending="")
        blocks = _without_byte_order_mark(source.blocks())
        yield InputDocument(name, blocks, partial(entities.from_text, name, text))


def _named(texts: Texts) -> Iterable[tuple[str, Any]]:
    if isinstance(texts, Text):
        return [("text", texts)]
    if isinstance(texts, Mapping):
        named = {str(key): text for key, text in texts.items()}
        if len(named) < len(texts) or "" in named:
            raise LoregymError("the keys of text= must differ as strings, and none may be empty")
        return named.items()
    # Going through a data frame gives the names of its columns.
    if hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise LoregymError(
            "text= takes a string, several, or a mapping from ids to strings, "
            f"not {type(texts).__name__}"
        )
    return ((f"text{number}", text) for number, text in enumerate(texts))
