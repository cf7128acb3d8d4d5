"""Telling whether a text says little that other texts have not said.

`overlap` asks whether a document is a copy, and lets stock sentences pass. This is stricter, and
takes texts one at a time: nobody should have to annotate a stock sentence twice.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from loregym.corpora.annotations import Window
from loregym.corpora.overlap import SHINGLE, Fingerprint

# So much of a sentence of 12 words or more remains, in shingles, when one word is changed.
REPEATED_SHARE = 2 / 3


class Wording(NamedTuple):
    """A text's wording is a hashed byte for each word, and a digest of its letters."""

    words: bytes
    digest: int

    @classmethod
    def of(cls, windows: Sequence[Window]) -> Self:
        """Take the wording of one or more windows of a single document."""
        fingerprint = Fingerprint.of(windows)
        return cls(fingerprint.words.tobytes(), int(fingerprint.digests[0]))

    def shingles(self) -> list[bytes]:
        """Return each run of `SHINGLE` words, in order."""
        starts = range(len(self.words) - SHINGLE + 1)
        return [self.words[start : start + SHINGLE] for start in starts]


class KnownText:
    """This is a growing set of texts, which knows their near-duplicates."""

    def __init__(self) -> None:
        self._shingles: set[bytes] = set()
        self._digests: set[int] = set()  # They stand in for the shingles of a very short text.

    def add(self, wording: Wording) -> None:
        """Add one text."""
        self._shingles.update(wording.shingles())
        self._digests.add(wording.digest)

    def add_documents(self, fingerprint: Fingerprint) -> None:
        """Add each document of a fingerprint."""
        for words, digest in zip(fingerprint.split(), fingerprint.digests.tolist(), strict=True):
            self.add(Wording(words.tobytes(), digest))

    def add_windows(self, windows: Sequence[Window]) -> None:
        """Add the documents of these windows, and each window as a text of its own."""
        self.add_documents(Fingerprint.of(windows))
        self.add_documents(Fingerprint.of(*([window] for window in windows)))

    def repeats(self, wording: Wording) -> bool:
        """Tell whether a text is known, or has `REPEATED_SHARE` of its words in known shingles."""
        if wording.digest in self._digests:
            return True
        is_known = [shingle in self._shingles for shingle in wording.shingles()]
        if not any(is_known):
            return False
        covered = np.count_nonzero(np.convolve(is_known, np.ones(SHINGLE)))
        return bool(covered / len(wording.words) >= REPEATED_SHARE)
