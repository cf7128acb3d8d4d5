"""A document in parts: annotation tools are slow on a long one, and the readers have limits."""

from loregym.corpora.annotations import MAX_WINDOW_TOKENS, Window
from loregym.corpora.text.streaming import Passage

PART_TOKENS = MAX_WINDOW_TOKENS
PART_CHARACTERS = 500_000


class Part:
    """A part is a run of one document's passages, and most often all of them.

    `number` counts the parts of that document from 1.
    """

    def __init__(self, number: int = 1) -> None:
        self.number = number
        self.passages: list[Passage] = []
        self.tokens = 0

    def takes(self, passage: Passage) -> bool:
        """Tell whether the next passage belongs to this document, and has room in this part."""
        if not self.passages:
            return True
        characters = passage.start + len(passage.text) - self.passages[0].start
        has_room = self.tokens + _tokens(passage) <= PART_TOKENS and characters <= PART_CHARACTERS
        return passage.start > 0 and has_room

    def following(self, passage: Passage) -> "Part":
        """Return the empty part for a passage that this one does not take."""
        return Part(self.number + 1 if passage.start else 1)

    def add(self, passage: Passage) -> None:
        """Add the next passage."""
        self.passages.append(passage)
        self.tokens += _tokens(passage)

    def name(self, pattern: str) -> str:
        """Return the document's id, or for a further part the `pattern` of that and its number."""
        doc_id = self.passages[0].doc_id
        return doc_id if self.number == 1 else pattern.format(doc_id, self.number)

    @property
    def text(self) -> str:
        """This is the part's text."""
        return "".join(passage.text for passage in self.passages)

    @property
    def windows(self) -> list[Window]:
        """These are the windows of its passages."""
        return [passage.window for passage in self.passages if passage.window]


def _tokens(passage: Passage) -> int:
    return len(passage.window.tokens) if passage.window else 0
