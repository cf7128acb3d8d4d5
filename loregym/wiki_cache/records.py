"""Checked reading of JSON, with errors that name the file and the place."""

from typing import TypeVar

import pydantic

from loregym.errors import LoregymError

T = TypeVar("T")


def parse_record(text: str | bytes, shape: pydantic.TypeAdapter[T], where: str, advice: str) -> T:
    try:
        return shape.validate_json(text)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        place = f", at {'.'.join(map(str, first['loc']))!r}" if first["loc"] else ""
        raise LoregymError(f"{where}{place}: {first['msg']}; {advice}") from error
