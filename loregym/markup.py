"""Pages and spreadsheet cells, in which a user's text stays text."""

import base64
import re
import zlib

from jinja2 import Environment, PackageLoader, StrictUndefined

# A spreadsheet that expects semicolons or tabs starts a cell after each, and a row at a line end.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=(?:"|[^\S\t\r\n])*[=+\-@])')


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula.

    Quotes around a cell do not stop that.
    """
    return _FORMULA_START.sub(r"\1'", text)


def _hue(label: str) -> int:
    """Return an angle on the colour wheel that is the same for a label on every page."""
    return zlib.crc32(label.encode()) % 360


def _inline(image: bytes, kind: str) -> str:
    """Return an address that holds the image itself, so that a page needs no other file."""
    return f"data:image/{kind};base64,{base64.b64encode(image).decode()}"


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters["hue"] = _hue
TEMPLATES.filters["inline"] = _inline
