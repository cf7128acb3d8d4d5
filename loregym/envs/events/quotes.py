"""Spans as a reply names them: by their words, and where those recur, by which occurrence."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from loregym.corpora.annotations import Span

BLANK = "\N{OPEN BOX}"  # stands for a token that is only white space, which could not be quoted


class Quotes:
    """Finds quotes in a window. A quote is whole tokens, in any letter case and spacing."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self._tokens = [token if token.strip() else BLANK for token in tokens]
        self.text = " ".join(self._tokens)
        spellings = [_spelling(token) for token in self._tokens]
        self._spelled = "".join(spellings)
        boundaries = accumulate(map(len, spellings), initial=0)
        self._token_at = {offset: token for token, offset in enumerate(boundaries)}

    def words(self, span: Span) -> str:
        """Return a span's words as `text` has them."""
        return " ".join(self._tokens[span.start : span.end])

    def find(self, words: str) -> list[Span]:
        """Return each occurrence of these words, in the text's order."""
        wanted = _spelling(words)
        spans = []
        offset = self._spelled.find(wanted) if wanted else -1
        while offset >= 0:
            end = offset + len(wanted)
            if offset in self._token_at and end in self._token_at:
                spans.append(Span(self._token_at[offset], self._token_at[end]))
            offset = self._spelled.find(wanted, offset + 1)
        return spans

    def cite(self, span: Span) -> dict[str, Any]:
        """Return the keys with which a reply names a span."""
        words = self.words(span)
        occurrences = self.find(words)
        if len(occurrences) == 1:
            return {"text": words}
        return {"text": words, "occurrence": occurrences.index(span) + 1}


def _spelling(words: str) -> str:
    return "".join(unicodedata.normalize("NFD", word).casefold() for word in words.split())
