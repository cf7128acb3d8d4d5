"""Texts in a CSV, TSV or JSON Lines file: one to a record, read one record at a time."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from loregym.corpora.formats.faults import quote
from loregym.errors import LoregymError
from loregym.inference.sources import JSON_ENDINGS, NOT_TEXT, TABLE_ENDINGS, Source

MAX_CELL_CHARACTERS = 2**27

_DELIMITERS = "\t;,|"
_NO_DELIMITER = "\ud800"  # no source's text has this character
_BLANK = " \t\r\n\ufeff"
_TEXT_NAMES = ("text",)
_ID_NAMES = ("id", "doc_id")
# A name such as report_id, userId or PMID, which may be the record's id or something else's.
_LIKE_AN_ID = re.compile(r"(?i:[\W_]id|^(?:pm|pmc|u|uu|gu|doc)id)$|[a-z]I[dD]$")
# Many tab-separated files quote no cell, so one may read: "Never," he said.
_OPENS_WITH_QUOTATION = re.compile(r'(?<![^\t])"[^"\t]+"[^"\t\r\n][^\t\r\n]*')
# A number keeps its digits as they were written. NaN is how pandas writes an empty cell.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


@dataclass(frozen=True)
class Fields:
    """The fields that hold a record's text and id. `None` takes the one whose name says so."""

    text: str | None = None
    id: str | None = None  # an empty name has the records numbered

    @property
    def given(self) -> bool:
        """Whether the user named either field."""
        return self.text is not None or bool(self.id)

    def among(self, names: Collection[str], place: str) -> tuple[str, str | None]:
        """The names of the text's and the id's field, as a file with these fields spells them."""
        texts = _matches(names, self.text, _TEXT_NAMES)
        if len(texts) != 1:
            raise _unclear("text", self.text, texts, names, place)
        if self.id == "":
            return texts[0], None
        ids = _matches(names, self.id, _ID_NAMES)
        may_have_one = self.id or any(_LIKE_AN_ID.search(name.strip()) for name in names)
        if len(ids) > 1 or (may_have_one and not ids):
            raise _unclear("id", self.id, ids, names, place)
        return texts[0], ids[0] if ids else None


class Record(NamedTuple):
    """One row of a table or one line of JSON Lines, and the line on which the file has it."""

    id: str
    text: str
    line: int


class _Row(NamedTuple):
    """What a record holds in the two fields, before it is checked."""

    line: int
    text: Any
    id: Any
    has_id_field: bool


def read_records(source: Source, fields: Fields) -> Iterator[Record]:
    """The records of a source. Without an id field, they are `NAME:1`, `NAME:2` and so on."""
    for number, row in enumerate(_rows(source, fields), 1):
        place = f"{source}, line {row.line}"
        text = _as_text(row.text, "text", place)
        if not row.has_id_field:
            record_id = f"{source.name}:{number}"
        else:
            record_id = _as_text(row.id, "id", place).strip()
        if not record_id and text.strip():
            raise LoregymError(
                f"{place}: the id is empty; fill it in, or have the records numbered "
                "with --id-field ''"
            )
        if record_id:
            yield Record(record_id, text, row.line)


def _as_text(value: Any, what: str, place: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str):
        raise LoregymError(
            f"{place}: the {what} is {quote(value)}, where a string is needed; "
            f"correct it, or name another field (--{what}-field)"
        )
    odd = NOT_TEXT.search(value)
    if odd:
        raise LoregymError(f"{place}: {odd[0]!a} in the {what} is no character; remove it")
    return value


def _rows(source: Source, fields: Fields) -> Iterator[_Row]:
    lines = source.lines()
    number = 0
    for line in lines:
        number += 1
        if line.strip(_BLANK):
            break
    else:
        return iter(())
    first = line.lstrip("\ufeff")
    # A pipe has no ending to tell its format by.
    looks_like_json = source.ending not in TABLE_ENDINGS and first.lstrip().startswith(("{", "["))
    if source.ending in JSON_ENDINGS or looks_like_json:
        return _json_rows(source, enumerate(chain([first], lines), number), fields)
    if first.startswith("sep=") and len(first.rstrip("\r\n")) == len("sep=;"):
        # This line only tells Excel the delimiter, which the header shows as well.
        number += 1
        first = next(lines, "")
    return _table_rows(source, number, first, lines, fields)


def _json_rows(source: Source, lines: Iterable[tuple[int, str]], fields: Fields) -> Iterator[_Row]:
    chosen = None
    for number, line in lines:
        place = f"{source}, line {number}"
        for record in _json_objects(line.strip(_BLANK), place):
            chosen = chosen or fields.among(record, place)
            text_name, id_name = chosen
            if text_name not in record:
                raise _unclear("text", text_name, [], record, place)
            yield _Row(number, record[text_name], record.get(id_name), id_name is not None)


def _json_objects(line: str, place: str) -> list[dict[Any, Any]]:
    """The object on a line, or those of an array on one line, which is how pandas writes JSON."""
    advice = "each line must be one JSON object"
    if line in ("[", "{", "[{"):
        raise LoregymError(f"{place}: the JSON is spread over several lines; {advice}")
    try:
        value = _JSON.decode(line) if line else []
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        raise LoregymError(f"{place}: the JSON is broken or cut off: {cause}; {advice}") from error
    except RecursionError as error:
        raise LoregymError(f"{place}: the JSON is nested too deeply") from error
    records = value if isinstance(value, list) else [value]
    for record in records:
        if not isinstance(record, dict):
            raise LoregymError(f"{place}: {quote(record)} is no record; {advice}")
    return records


def _table_rows(
    source: Source, header_number: int, header_line: str, lines: Iterable[str], fields: Fields
) -> Iterator[_Row]:
    rows = _cells(source, header_number, header_line, lines, fields)
    _, header = next(rows)
    text_name, id_name = fields.among(header, f"{source}, line {header_number}")
    text_column = header.index(text_name)
    id_column = None if id_name is None else header.index(id_name)
    for number, cells in rows:
        is_blank = not any(cell.strip() for cell in cells)
        # Tables that were joined repeat their header.
        is_header = [cell.lstrip("\ufeff") for cell in cells] == header
        if is_header or (is_blank and len(cells) != len(header)):
            continue
        if len(cells) < len(header) or any(cell.strip() for cell in cells[len(header) :]):
            raise LoregymError(
                f"{source}, line {number}: the header has {len(header)} cells and this row has "
                f"{len(cells)}; put double quotes around a text that holds the delimiter or a "
                "line end"
            )
        record_id = None if id_column is None else cells[id_column]
        yield _Row(number, cells[text_column], record_id, id_column is not None)


def _cells(
    source: Source, header_number: int, header_line: str, lines: Iterable[str], fields: Fields
) -> Iterator[tuple[int, list[str]]]:
    """Each row of a table, with the number of the line on which it starts."""
    # The limit is shared by the whole process, so it is never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    number = header_number
    try:
        delimiter = _delimiter(header_line, fields)
        if delimiter == "\t":
            lines = (_OPENS_WITH_QUOTATION.sub(_quoted_cell, line) for line in lines)
        reader = csv.reader(
            chain([header_line], lines),
            delimiter=delimiter,
            skipinitialspace=f"{delimiter} " in header_line,
            strict=True,
        )
        for cells in reader:
            yield number, cells
            number = header_number + reader.line_num
    except csv.Error as error:
        raise LoregymError(
            f"{source}, line {number}: a quoted cell does not end as it should ({error}); a cell "
            'that starts with " must end with one, and any " within it is written twice'
        ) from error


def _quoted_cell(cell: re.Match[str]) -> str:
    return '"' + cell[0].replace('"', '""') + '"'


def _delimiter(header_line: str, fields: Fields) -> str:
    """The delimiter that gives the header its text field, or else the most cells."""

    def fit(delimiter: str) -> tuple[bool, int]:
        names = next(csv.reader([header_line], delimiter=delimiter, skipinitialspace=True))
        return bool(_matches(names, fields.text, _TEXT_NAMES)), len(names)

    # A table of one column has none, and its texts may hold any of the others unquoted.
    return max(_NO_DELIMITER + _DELIMITERS, key=fit)


def _matches(names: Collection[str], given: str | None, usual: tuple[str, ...]) -> list[str]:
    """The names that are the `given` one, or with none given a `usual` one, in any case."""
    if given is not None and given in names:
        return [name for name in names if name == given]
    wanted = usual if given is None else (given.strip().casefold(),)
    return [name for name in names if name.strip().casefold() in wanted]


def _unclear(
    what: str, given: str | None, matches: list[str], names: Collection[str], place: str
) -> LoregymError:
    if matches:
        fault = f"{' and '.join(map(quote, matches))} could each hold the {what}"
    elif given is None:
        fault = f"it is not plain which field holds the {what}"
    else:
        fault = f"there is no field {quote(given)}"
    shown = [quote(name) for name in list(names)[:20]]
    other_way = {
        "text": "delete any title or comment above the fields",
        "id": "number the records with --id-field ''",
    }
    return LoregymError(
        f"{place}: {fault}; this line has {', '.join(shown) or 'no fields'}. "
        f"Name a field with --{what}-field, or {other_way[what]}"
    )
