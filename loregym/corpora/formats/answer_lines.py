"""A file of answers: JSON Lines, to which each answer is added as soon as it is given."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from loregym.corpora.annotations import Argument, Entity, Proposal, Span, Window
from loregym.corpora.answers import Answer
from loregym.corpora.formats.faults import misquoted, squeezed
from loregym.corpora.formats.records import (
    JsonModel,
    LabelText,
    Listed,
    QuotedSpan,
    first_keys,
    read_records,
)
from loregym.corpora.formats.textee import json_line
from loregym.corpora.text.mentions import tidy_label
from loregym.errors import LoregymError
from loregym.storage import read_text

FORMAT_KEY = "loregym_answer"  # It marks a line as an answer, and holds the format's number.

MEANINGS = {"yes": True, "no": False, "skip": None}
_WORDS = {meaning: word for word, meaning in MEANINGS.items()}

_Label = Annotated[LabelText, AfterValidator(tidy_label)]
_Word = Annotated[
    Literal["yes", "no", "skip"], BeforeValidator(lambda typed: str(typed).strip().lower())
]


class _Argument(QuotedSpan):
    role: _Label


class _Entity(QuotedSpan):
    entity_type: _Label


class _AnswerLine(JsonModel):
    loregym_answer: Literal[1]
    answer: _Word
    event_type: _Label
    trigger: QuotedSpan
    argument: _Argument | None = None
    doc_id: str = ""
    text: str | None = None
    tokens: list[str] = Field(min_length=1)
    sentence_starts: Listed[int] = ()
    entity_mentions: Listed[_Entity] = ()


def holds_answers(path: Path) -> bool:
    """Tell whether a JSON file starts with an answer."""
    return FORMAT_KEY in first_keys(path)


def read_answers(path: Path) -> list[Answer]:
    """Read every line of a file of answers, in order."""
    keys = first_keys(path)
    if keys and FORMAT_KEY not in keys:
        raise LoregymError(
            f"{path} holds no answers, since its first line has no {FORMAT_KEY}; name the file "
            "that `loregym extract --ask` wrote"
        )
    return read_records(path, _AnswerLine, _answer)


def _answer(line: _AnswerLine) -> Answer:
    inner_starts = {start for start in line.sentence_starts if 0 < start < len(line.tokens)}
    window = Window(
        line.doc_id,
        line.doc_id,
        tuple(line.tokens),
        entities=tuple(Entity(given.span, given.entity_type) for given in line.entity_mentions),
        sentence_starts=(0, *sorted(inner_starts)),
        source_text=line.text,
    )
    trigger = _checked_span(window, line.trigger, "trigger")
    argument = None
    if line.argument:
        argument = Argument(_checked_span(window, line.argument, "argument"), line.argument.role)
    return Answer(window, Proposal(trigger, line.event_type, argument), MEANINGS[line.answer])


def _checked_span(window: Window, given: QuotedSpan, name: str) -> Span:
    offsets = f"[{given.start}, {given.end}) of the {name}"
    if not window.holds(given.span):
        count = len(window.tokens)
        raise LoregymError(f"the span {offsets} is empty or outside the {count} tokens")
    found = window.words(given.span)
    if given.text is not None and squeezed(given.text) != squeezed(found):
        raise LoregymError(misquoted(offsets, found, given.text))
    return given.span


def check_appendable(path: Path) -> None:
    """Refuse a file that cannot take another line, before anyone answers in vain."""
    if not os.access(path, os.W_OK):
        raise LoregymError(f"{path}: Permission denied, so no answer could be saved")
    if read_text(path).lstrip().startswith("["):
        raise LoregymError(
            f"{path} is a JSON array, to which no answer can be added; save it with one answer on "
            "each line"
        )


def append_answer(path: Path, answer: Answer) -> None:
    """Add a line to the file, whole or not at all. It is on the disk when this returns."""
    line = json_line(_fields(answer)).encode(errors="backslashreplace")
    path.parent.mkdir(parents=True, exist_ok=True)
    # Without a buffer the line is one write, which no Ctrl-C and no other writer can split.
    with path.open("ab+", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - 1))
        if file.read(1) not in (b"", b"\n"):  # An editor has dropped the last line end.
            line = b"\n" + line
        if file.write(line) < len(line):
            file.truncate(size)
            raise LoregymError(f"{path}: the disk is full, so the last answer was not saved")
        os.fsync(file.fileno())


def _fields(answer: Answer) -> dict[str, Any]:
    window, proposal, is_right = answer

    def mention(span: Span) -> dict[str, Any]:
        return {"text": window.text(span), "start": span.start, "end": span.end}

    fields: dict[str, Any] = {
        FORMAT_KEY: 1,
        "answer": _WORDS[is_right],
        "event_type": proposal.type,
        "trigger": mention(proposal.trigger),
    }
    if proposal.argument:
        fields["argument"] = {"role": proposal.argument.role, **mention(proposal.argument.span)}
    fields["doc_id"] = window.doc_id
    fields["text"] = window.text(Span(0, len(window.tokens)))
    fields["tokens"] = window.tokens
    fields["sentence_starts"] = window.sentence_starts
    if window.entities:
        fields["entity_mentions"] = [
            {"entity_type": entity_type, **mention(span)} for span, entity_type in window.entities
        ]
    return fields
