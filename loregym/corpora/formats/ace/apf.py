"""An ACE document's files: the `.apf.xml` as a tree with line numbers, and the `.sgm` as text."""

import html
import re
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from loregym.corpora.formats.faults import place, quote
from loregym.corpora.text.windows import MAX_DOCUMENT_CHARACTERS, Markup
from loregym.errors import LoregymError
from loregym.storage import read_text

MAX_APF_BYTES = 2**26
MAX_DEPTH = 50

_TAG = re.compile(r"<(?=[^<>]+>)(/?)\s*(\w*)[^<>]*>")
_ESCAPE = re.compile(r"&(?:amp|lt|gt|quot|apos);")
_METADATA = {"DOCID", "DOCNO", "DOCTYPE", "DATETIME", "ENDTIME"}
_BLOCKS = {
    "BODY",
    "HEADLINE",
    "TEXT",
    "P",
    "TURN",
    "SPEAKER",
    "POST",
    "POSTER",
    "POSTDATE",
    "SUBJECT",
}


def read_sgm(path: Path) -> tuple[str, Markup]:
    """Read the text that ACE's offsets count, and what its markup says about it.

    That text is all but the tags. A line end counts as one character, and `&amp;` as five.
    """
    source = re.sub(r"\r\n?", "\n", read_text(path, 4 * MAX_DOCUMENT_CHARACTERS))
    if re.search(r"(?i)<DOC[\s>]", source) and not re.search(r"(?i)</DOC\s*>", source):
        line = source.rstrip().count("\n") + 1
        raise LoregymError(
            f"{place(path, line, path.stem)}: there is no </DOC>; is the file cut off?"
        )
    first, *rest = _TAG.split(source)
    pieces = [first]
    shown = [first]  # the same pieces, with spaces over the header's
    breaks = []
    length = len(first)
    for closing, tag, piece in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if tag.upper() in _BLOCKS:
            breaks.append(length)
        pieces.append(piece)
        is_metadata = tag.upper() in _METADATA and not closing
        shown.append(" " * len(piece) if is_metadata else piece)
        length += len(piece)
    plain = "".join(shown)
    escapes = dict(escape.span() for escape in _ESCAPE.finditer(plain))
    return "".join(pieces), Markup(unescaped(plain), breaks, escapes)


def unescaped(text: str) -> str:
    """Replace each escape by its character, padded so that no offset moves."""
    return _ESCAPE.sub(lambda escape: html.unescape(escape[0]).ljust(len(escape[0])), text)


class Apf:
    """This is a parsed `.apf.xml` file, whose errors name the line and the nearest id.

    No DTD is fetched, and no entity beyond XML's own five is expanded.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        # Each element has its line and the nearest id.
        self._origins: dict[Element, tuple[int, str | None]] = {}
        self._ids: list[str | None] = [None]  # the nearest id of each open element
        self._builder = TreeBuilder()
        parser = expat.ParserCreate()
        self._parser = parser
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._builder.data
        parser.EntityDeclHandler = self._entity
        parser.SkippedEntityHandler = self._entity
        try:
            parser.Parse(read_text(path, MAX_APF_BYTES), True)
        except expat.ExpatError as error:
            self._refuse(f"the XML is broken or cut off: {expat.ErrorString(error.code)}")
        self.root = self._builder.close()
        del self._parser  # It refers back to this object, which would keep the tree in memory.

    def error(self, element: Element, message: str) -> LoregymError:
        """Make an error that says where an element is."""
        return LoregymError(f"{place(self._path, *self._origins[element])}: {message}")

    def attribute(self, element: Element, name: str) -> str:
        """Return an attribute that an element must have."""
        value = element.get(name, "").strip()
        if not value:
            raise self.error(element, f"<{element.tag}> has no {name}")
        return value

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._ids.append(attributes.get("ID") or attributes.get("DOCID") or self._ids[-1])
        if len(self._ids) > MAX_DEPTH + 1:
            self._refuse(f"elements are nested past the limit of {MAX_DEPTH}")
        element = self._builder.start(tag, attributes)
        self._origins[element] = (self._parser.CurrentLineNumber, self._ids[-1])

    def _end(self, tag: str) -> None:
        self._ids.pop()
        self._builder.end(tag)

    def _entity(self, name: str, *_: object) -> None:
        self._refuse(f"the XML entity {quote(name)} is not expanded; write its text in its place")

    def _refuse(self, message: str) -> NoReturn:
        where = place(self._path, self._parser.CurrentLineNumber, self._ids[-1])
        raise LoregymError(f"{where}: {message}")
