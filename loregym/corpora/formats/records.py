"""The JSON objects of a file: one a line, an array of them, or indented ones in a row."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from loregym.corpora.adjustments import Adjustment
from loregym.corpora.annotations import Span, Window, composed
from loregym.corpora.formats.faults import located, misquoted, place, quote
from loregym.corpora.formats.split_names import splits_in_name
from loregym.corpora.text.mentions import RawAnnotations
from loregym.errors import LoregymError
from loregym.storage import read_text

ID_KEYS = ("wnd_id", "sent_id", "sentence_id", "doc_key", "doc_id", "id")
_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined keep their byte-order marks.
_DECODER = json.JSONDecoder()
# An article's name, the sentence's number in it, and perhaps the number of an augmented copy.
_SENTENCE_ID = re.compile(r"(.+?)(?:\.txt)?[-_#:](?:s|sent)?\d+(?:_aug\d*)?")
# These start the ids of sentences that are numbered through a whole file, and name no article.
_COUNTERS = {"s", "sent", "sentence", "id", "example", "train", "dev", "val", "valid", "test"}

Item = TypeVar("Item")
LabelText = Annotated[str, Field(min_length=1)]
# A list that a file may also give as null.
Listed = Annotated[tuple[Item, ...], BeforeValidator(lambda value: [] if value is None else value)]


class JsonModel(BaseModel):
    """This is the base of the models that check a format's JSON. It ignores unknown keys."""

    # With a length to check, pydantic also refuses half a surrogate pair, which no file can hold.
    model_config = ConfigDict(coerce_numbers_to_str=True, str_max_length=2**30, defer_build=True)


def _named_split(value: Any) -> str | None:
    splits = splits_in_name(value) if isinstance(value, str) else set()
    return splits.pop() if len(splits) == 1 else None


class JsonRecord(JsonModel):
    """This is one object of a corpus's file. Its key `split` may say which split it is in."""

    split: Annotated[str | None, BeforeValidator(_named_split)] = None


class QuotedSpan(JsonModel):
    """These are token offsets with an exclusive end, and perhaps the text that they cover."""

    start: int
    end: int
    text: str | None = None

    @property
    def span(self) -> Span:
        """These are the offsets as a span."""
        return Span(self.start, self.end)


def report_misquote(
    annotations: RawAnnotations, trust: bool, span: Span, owner: str, found: str, quoted: str
) -> None:
    """Refuse a span that does not cover its quoted text, or with `trust` only count it."""
    if not trust:
        fault = misquoted(f"[{span.start}, {span.end}) of {owner}", found, quoted)
        raise LoregymError(f"{fault}; in a corpus, the option trust_offsets lets this pass")
    annotations.adjustments[Adjustment.MISQUOTED] += 1


def article_of(sentence_id: str | None) -> str | None:
    """Return the article that a sentence's id names, as `wire_07_3` does `wire_07`.

    Splits are made by document, so taking each sentence for one would put an article in several.
    """
    match = _SENTENCE_ID.fullmatch(sentence_id or "")
    return match[1] if match and match[1].lower() not in _COUNTERS else None


def gold_tokens(
    gold: Mapping[str, Window], name: str, tokens: Sequence[str] | None
) -> Sequence[str]:
    """Return the tokens of the gold window `name`, and refuse predictions that give others."""
    if name not in gold:
        raise LoregymError("this window is not in the gold data")
    if tokens is not None and tuple(map(composed, tokens)) != gold[name].tokens:
        raise LoregymError(
            "this window has other tokens than in the gold data, so its spans do not compare"
        )
    return gold[name].tokens


Model = TypeVar("Model", bound=JsonModel)


def read_records(path: Path, model: type[Model], convert: Callable[[Model], Item]) -> list[Item]:
    """Check and convert each object of a file. An error names its file, line and id."""
    results = []
    for line, value in json_values(path):
        if not isinstance(value, dict):
            raise LoregymError(
                f"{place(path, line)}: expected a JSON object, not {type(value).__name__}"
            )
        name = next((str(value[key]) for key in ID_KEYS if value.get(key)), None)
        with located(path, line, name):
            results.append(convert(model.model_validate(value)))
    return results


def first_keys(path: Path) -> set[str]:
    """Return the keys of a file's first object, or none if it starts with something else."""
    _, first = next(json_values(path), (0, None))
    return set(first) if isinstance(first, dict) else set()


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each value of a file with the number of the line on which it starts."""
    text = read_text(path)
    line_end = "\n" if "\n" in text else "\r"

    def past_space(offset: int) -> int:
        return _SPACE.match(text, offset).end()  # type: ignore[union-attr]

    offset = past_space(0)
    line = 1
    counted = 0  # the offset up to which line ends are counted
    in_array = text.startswith("[", offset)
    if in_array:
        offset = past_space(offset + 1)
    while offset < len(text) and not (in_array and text[offset] == "]"):
        line += text.count(line_end, counted, offset)
        counted = offset
        try:
            value, offset = _DECODER.raw_decode(text, offset)
        except (ValueError, RecursionError) as error:
            readable = text[offset : getattr(error, "pos", offset)]
            raise _unreadable(path, line, readable, error) from error
        yield line, value
        offset = past_space(offset)
        if text.startswith(",", offset):
            offset = past_space(offset + 1)

    if in_array and text[offset:].strip() != "]":
        line += text.count(line_end, counted, offset)
        if offset < len(text):
            raise LoregymError(f"{place(path, line)}: more text follows the array")
        raise LoregymError(f"{place(path, line)}: the array is not closed; is the file cut off?")


def _unreadable(path: Path, line: int, readable: str, error: Exception) -> LoregymError:
    matches = (re.search(rf'"{key}"\s*:\s*"([^"]*)"', readable) for key in ID_KEYS)
    name = next((match[1] for match in matches if match), None)
    where = place(path, line, name)
    if isinstance(error, json.JSONDecodeError):
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        if error.pos < len(error.doc):
            nearby = error.doc[max(0, error.pos - 10) : error.pos + 20]
            cause += f", near {quote(nearby)}"
        return LoregymError(f"{where}: the JSON is broken or cut off: {cause}")
    return LoregymError(f"{where}: the JSON is nested too deeply, or a number in it is too long")
