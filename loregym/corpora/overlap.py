"""Finding text that two sets of documents share, whatever the documents are called.

Documents are compared as sequences of words, so case, punctuation and the cuts between sentences
do not matter. Shared phrases and a stock sentence are ordinary. These are copies:

- two documents with the same letters;
- two documents that share most of their words, in runs of `SHINGLE` or more;
- documents that lie mostly within a longer one, as its sentences or sections do;
- a document that is pieced together from the sentences of others;
- long passages that stand word for word in both.
"""

import hashlib
import unicodedata
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from loregym.corpora.annotations import Window, documents

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

SHINGLE = 4  # Words are matched in runs of this many, which are called shingles.
STOCK_DOCUMENTS = 4  # Words that more documents of one side have are a stock phrase.
# Many versions of one document share their words too. They differ from documents with a stock
# phrase in being at most this share of their side, and this many.
VERSIONS_SHARE = 0.1
MAX_VERSIONS = 50
# A shorter document is a copy only if it is the same, has events and is no stock phrase.
MIN_WORDS = 12
EDITED_SHARE = 0.8  # of two documents' words, which an edited copy keeps
CONTAINED_SHARE = 0.6  # of a document's words, for it to lie within another
CONTAINED_WORDS = 40  # that the longer document must share with all that lie within it
PIECE_WORDS = 8  # A shorter piece of another document counts only if it is all of that document.
PASSAGE_WORDS = 100  # in a row, with gaps shorter than a run

_WORD = regex.compile(r"\p{Han}|[[\p{L}\p{M}\p{N}]--\p{Han}]+", regex.VERSION1)


@dataclass(frozen=True)
class Fingerprint:
    """A fingerprint is enough of some documents to know them again: a hashed byte a word."""

    words: NDArray[np.uint8]  # (words,), document after document
    lengths: Ints  # (documents,), in words
    digests: NDArray[np.uint64]  # (documents,), of the letters

    @classmethod
    def of(cls, *splits: Sequence[Window]) -> Self:
        """Take the fingerprint of the documents in one or more splits."""
        hashed = []
        digests = []
        for document in chain(*map(documents, splits)):
            tokens = [_token(token) for window in document.windows for token in window.tokens]
            hashed.append(b"".join([token.hashes for token in tokens]))
            letters = b"".join([token.letters for token in tokens])
            digests.append(hashlib.blake2b(letters, digest_size=8).digest())
        return cls(
            words=np.frombuffer(b"".join(hashed), np.uint8),
            lengths=np.array([len(words) for words in hashed], np.int64),
            digests=np.frombuffer(b"".join(digests), "<u8"),
        )

    def split(self) -> list[NDArray[np.uint8]]:
        """Return each document's hashed words."""
        return np.split(self.words, self.lengths.cumsum())[:-1]


def copied_windows(windows: Sequence[Window], other: Fingerprint) -> list[Window]:
    """Return the windows whose text `other` has too.

    Of a document that is at least half copied, all windows are returned.
    """
    fingerprint = Fingerprint.of(windows)
    copied, quoted = _copied_words(_Shingles(fingerprint), _Shingles(other))
    counts = Counter(fingerprint.digests.tolist())
    other_counts = Counter(other.digests.tolist())

    found: list[Window] = []
    for document, digest in zip(documents(windows), fingerprint.digests.tolist(), strict=True):
        words = copied[digest]
        if digest in other_counts:
            is_stock = max(counts[digest], other_counts[digest]) > STOCK_DOCUMENTS
            has_events = any(window.events for window in document.windows)
            if len(words) >= MIN_WORDS or (has_events and not is_stock):
                found += document.windows
        elif words.any() and words.mean() >= 0.5:
            found += document.windows
        elif words.any() or quoted[digest].any():
            with_copies = _holding(document.windows, words)
            with_quotes = _holding(document.windows, quoted[digest])
            found += [
                window
                for window, is_copied, is_quoted in zip(
                    document.windows, with_copies, with_quotes, strict=True
                )
                if is_copied or (is_quoted and window.events)
            ]
    return found


def _holding(windows: Sequence[Window], copied: Flags) -> list[bool]:
    """Whether each window of one document holds a copied word."""
    lengths = [sum(len(_token(token).hashes) for token in window.tokens) for window in windows]
    parts = np.split(copied, np.cumsum(lengths)[:-1])
    return [bool(part.any()) for part in parts]


def letters(tokens: Sequence[str]) -> bytes:
    """Return a text's letters and digits, which neither case nor the cuts between tokens change."""
    return b"".join([_token(token).letters for token in tokens])


class _HashedToken(NamedTuple):
    letters: bytes
    hashes: bytes  # a byte for each word in it


@lru_cache(maxsize=2**17)
def _token(token: str) -> _HashedToken:
    folded = unicodedata.normalize("NFKC", token).casefold()
    words = [word.encode() for word in _WORD.findall(folded)]
    return _HashedToken(b"".join(words), bytes(zlib.crc32(word) & 0xFF for word in words))


class _Shingles:
    """These are all runs of `SHINGLE` words in some documents, each document taken once."""

    def __init__(self, fingerprint: Fingerprint) -> None:
        distinct = dict(zip(fingerprint.digests.tolist(), fingerprint.split(), strict=True))
        self.digests = list(distinct)
        self.lengths = np.array([len(words) for words in distinct.values()], np.int64)
        # (words,), the document of each word
        self.owners = np.repeat(np.arange(len(distinct)), self.lengths)
        words = np.concatenate([np.zeros(0, np.uint8), *distinct.values()])

        # (runs,), the first word of each run, and the run's bytes packed into one number
        self.starts = np.flatnonzero(self.owners[: 1 - SHINGLE] == self.owners[SHINGLE - 1 :])
        self.values = np.zeros(len(self.starts), np.int64)
        for offset in range(SHINGLE):
            self.values = self.values << 8 | words[self.starts + offset]
        # The index pairs each run with each document that has it, sorted by the run's value.
        # A pair is packed into one integer, since those sort fastest.
        keys = _distinct(_pack(self.values, self.owners[self.starts]))
        self.index_values, self.index_owners = _unpack(keys)
        versions = min(int(VERSIONS_SHARE * len(distinct)), MAX_VERSIONS)
        self.most_versions = max(versions, STOCK_DOCUMENTS)  # that one document may have here

    def in_more_than(self, count: int) -> Ints:
        """Return the runs that more than `count` documents have."""
        later = self.index_values[count:]
        return later[later == self.index_values[:-count]]

    def by_document(self, *positions: Ints) -> dict[int, Flags]:
        """For each document, by its digest, which of its words are at any of these positions."""
        flags = np.zeros(len(self.owners), bool)
        flags[np.concatenate(positions)] = True
        return dict(zip(self.digests, np.split(flags, self.lengths.cumsum()), strict=False))


class _Matches:
    """The words of one side that lie in a run which a document of the other side has.

    A word is listed once for each such document, its partner. Stock phrases do not count.
    """

    def __init__(self, side: _Shingles, other: _Shingles, stock: Ints) -> None:
        telling = ~np.isin(side.values, stock)  # (runs,)
        starts = side.starts[telling]
        # (documents,), how many words of each lie in a run that is no stock phrase
        self.lengths = np.bincount(side.owners[_covered(starts)], minlength=len(side.digests))

        # A run's entries in the other side's index lie side by side, one for each partner.
        first = np.searchsorted(other.index_values, side.values[telling], "left")
        counts = np.searchsorted(other.index_values, side.values[telling], "right") - first
        partners = other.index_owners[_ranges(first, counts)]
        keys = _covered(_pack(partners, np.repeat(starts, counts)))
        self.partners, self.positions = _unpack(keys)
        self.owners = side.owners[self.positions]
        # (matches,), the words of the match's document or of its partner, whichever has fewer
        self._shorter = np.minimum(side.lengths[self.owners], other.lengths[self.partners])

    def shared(self, chosen: Flags) -> Ints:
        """Count the words of each document that the chosen matches cover."""
        firsts = np.unique(self.positions[chosen], return_index=True)[1]
        return np.bincount(self.owners[chosen][firsts], minlength=len(self.lengths))

    def passage_words(self) -> Ints:
        """Return the length of the passage in which each match lies."""
        breaks = np.diff(self.positions, prepend=0) > SHINGLE
        breaks |= np.diff(self.partners, prepend=-1) != 0
        breaks |= np.diff(self.owners, prepend=-1) != 0
        passages = breaks.cumsum()
        return np.bincount(passages)[passages]

    def in_pieces(self) -> Flags:
        """Flag the matches that lie in a passage which is too long to be a mere phrase."""
        return self.passage_words() >= np.minimum(self._shorter, PIECE_WORDS)

    def pieced_words(self) -> Ints:
        """Count each document's words in pieces, or give 0 unless those make up most of it."""
        shared = self.shared(self.in_pieces())
        return np.where(shared >= EDITED_SHARE * self.lengths, shared, 0)


class _Pairs:
    """The pairs of a left and a right document that share a run which is no stock phrase.

    Each rule returns the positions of the words on the left that it takes for copied.
    """

    def __init__(self, left: _Shingles, right: _Shingles, *stock: Ints) -> None:
        phrases = _distinct(np.concatenate(stock))
        self._left = on_left = _Matches(left, right, phrases)
        self._right = on_right = _Matches(right, left, phrases)
        # Both sides list the same pairs. `_left_pairs` and `_right_pairs` give each match's pair,
        # and the other arrays have the shape (pairs,).
        pairs, self._left_pairs, self._left_words = np.unique(
            _pack(on_left.owners, on_left.partners), return_inverse=True, return_counts=True
        )
        _, self._right_pairs, self._right_words = np.unique(
            _pack(on_right.partners, on_right.owners), return_inverse=True, return_counts=True
        )
        self._left_documents, self._right_documents = _unpack(pairs)
        self._left_lengths = on_left.lengths[self._left_documents]
        self._right_lengths = on_right.lengths[self._right_documents]

    def edited(self) -> Ints:
        """Two documents share most of their words."""
        lengths = self._left_lengths + self._right_lengths
        edited = self._left_words + self._right_words >= EDITED_SHARE * lengths
        edited &= np.minimum(self._left_words, self._right_words) >= MIN_WORDS
        return self._left.positions[edited[self._left_pairs]]

    def contained(self) -> Ints:
        """Documents lie mostly within a longer one."""
        in_right = _mostly_shared(self._left_words, self._left_lengths)
        shared = self._right.shared(in_right[self._right_pairs])
        in_right &= shared[self._right_documents] >= CONTAINED_WORDS

        in_left = _mostly_shared(self._right_words, self._right_lengths)
        shared = self._left.shared(in_left[self._left_pairs])
        in_left &= shared[self._left_documents] >= CONTAINED_WORDS
        return self._left.positions[(in_right | in_left)[self._left_pairs]]

    def pieced(self, min_words: int) -> Ints:
        """A document on either side has `min_words`, and most of its words, from the other side."""
        left = self._left
        on_left = left.pieced_words()[left.owners] >= min_words
        on_right = self._right.pieced_words()[left.partners] >= min_words
        return left.positions[(on_left | on_right) & left.in_pieces()]

    def long_passages(self) -> Ints:
        """Two documents have the same long passage."""
        return self._left.positions[self._left.passage_words() >= PASSAGE_WORDS]


def _copied_words(left: _Shingles, right: _Shingles) -> tuple[dict[int, Flags], dict[int, Flags]]:
    """For each document on the left, by its digest, its copied words and its quoted words.

    Quoted words are too few to tell from a stock sentence, unless they report an event.
    """
    sides = (left, right)
    pairs = _Pairs(left, right, *(side.in_more_than(STOCK_DOCUMENTS) for side in sides))
    versions = _Pairs(left, right, *(side.in_more_than(side.most_versions) for side in sides))
    copied = left.by_document(
        pairs.edited(),
        pairs.contained(),
        pairs.pieced(CONTAINED_WORDS),
        pairs.long_passages(),
        versions.edited(),
    )
    return copied, left.by_document(pairs.pieced(MIN_WORDS))


def _mostly_shared(shared_words: Ints, lengths: Ints) -> Flags:
    return shared_words >= np.maximum(CONTAINED_SHARE * lengths, PIECE_WORDS)


def _pack(major: Ints, minor: Ints) -> Ints:
    """One number for each pair of numbers, so that numpy can sort and count the pairs."""
    return major << 31 | minor


def _unpack(keys: Ints) -> tuple[Ints, Ints]:
    return np.divmod(keys, 2**31)


def _ranges(firsts: Ints, counts: Ints) -> Ints:
    """`range(first, first + count)` for each first and count, joined into one array."""
    places = counts.cumsum() - counts  # where each range begins in the result
    return np.arange(counts.sum()) + np.repeat(firsts - places, counts)


def _covered(starts: Ints) -> Ints:
    """The positions in the runs that begin at `starts`, in order and each once."""
    return _distinct(np.add.outer(starts, np.arange(SHINGLE)).ravel())


def _distinct(values: Ints) -> Ints:
    """As `np.unique`, which is several times slower on large arrays of integers."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) > 0]
