"""Cutting plain text into tokens: spaCy's words, split at any punctuation inside them."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex
import spacy
from spacy.pipeline import Sentencizer
from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]
from spacy.util import (
    compile_infix_regex,
    compile_prefix_regex,
    compile_suffix_regex,
    get_lang_class,
)
from spacy.vocab import Vocab

from loregym.corpora.annotations import Characters, composed
from loregym.corpora.text.languages import WORD_FINDERS, checked_language

MAX_RUN = 1_000  # characters with no white space among them, or with nothing else
LONG_WORD = 80  # A run of this many characters is a link, a sequence, or text without spaces.
MAX_VOCABULARY = 30_000  # spaCy remembers every word that it sees, so past this it starts afresh.

STOPS = frozenset(Sentencizer.default_punct_chars)
UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}"  # Each of their characters is a token.

# A run of letters and digits, or any other one character as a reader sees it.
_PIECE = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}\p{{M}}]--[{UNSPACED_SCRIPTS}]]+|\X")
_CLITIC = regex.compile(r"(?i)n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll)")
_GAP_AND_RUN = regex.compile(r"(\s*)(\S*)")
_LONG_RUN = regex.compile(rf"(?<!\S)\S{{{MAX_RUN + 1},}}|(?<!\s)\s{{{MAX_RUN + 1},}}")
# The flag (?r) matches from the end.
_LAST_WORD = regex.compile(r"(?r)\s*\S*")
_LAST_UNSPACED = regex.compile(rf"(?r)[{UNSPACED_SCRIPTS}]")
_LAST_BASE = regex.compile(r"(?r)\P{M}")


class Token(NamedTuple):
    """A token has its place in the text. One with no `word` holds white space alone."""

    gap: str  # the white space before it
    written: str  # its characters in the text
    word: str  # the same in composed form (NFC)
    start: int
    is_stop: bool = False  # A full stop that spaCy leaves on its word, as in "Dr.", is none.

    @property
    def is_lower(self) -> bool:
        """This is true for a word of lower-case letters alone, unlike "p53" or "mRNA"."""
        return self.word.isalpha() and self.word.islower()


def tokenize(blocks: Iterable[str], first: int = 0, language: str = "en") -> Iterator[Token]:
    """Yield the tokens of a text that starts at the offset `first`.

    The text comes in `blocks`, and where it was cut into those makes no difference.
    """
    for text in _stretches(blocks):
        normal = composed(text)
        if normal == text:
            yield from _tokens(text, first, language)
        else:
            yield from _as_written(_tokens(normal, 0, language), normal, text, first)
        first += len(text)


def _stretches(blocks: Iterable[str]) -> Iterator[str]:
    """The same text, cut where a word ends and within each run of over `MAX_RUN` characters."""
    held = ""
    for block in blocks:
        held += block
        cuts = [0]
        for run in _LONG_RUN.finditer(held):
            cuts.extend(_cuts_in_run(held, *run.span()))
        # The next block may go on with the last word.
        cuts.append(_LAST_WORD.match(held, cuts[-1]).start())
        yield from (held[start:end] for start, end in pairwise(cuts) if start < end)
        held = held[cuts[-1] :]
    if held:
        yield held


def _cuts_in_run(text: str, start: int, end: int) -> Iterator[int]:
    """Cut between tokens where the script allows it, and else keep an accent with its letter."""
    while end - start > MAX_RUN:
        reach = (start + 1, start + MAX_RUN + 1)
        found = _LAST_UNSPACED.search(text, *reach) or _LAST_BASE.search(text, *reach)
        start = found.start() if found else start + MAX_RUN
        yield start


def _tokens(text: str, first: int, language: str) -> Iterator[Token]:
    """The tokens of a text in composed form."""
    start = first
    for gap, run in _GAP_AND_RUN.findall(text):
        start += len(gap)
        if run.isascii() and run.isalpha():
            yield Token(gap, run, run, start)
        elif run:
            split = _split_short_run if len(run) < LONG_WORD else _split_run
            for word, offset, is_stop in split(run, language):
                yield Token("" if offset else gap, word, word, start + offset, is_stop)
        elif gap:
            yield Token(gap, "", "", start)
        start += len(run)


def _split_run(run: str, language: str) -> list[tuple[str, int, bool]]:
    """Each token of a run without white space, with its offset and whether it is a stop."""
    pieces = []
    for start, end in _spacy_words(run, language):
        if _CLITIC.fullmatch(run, start, end):
            pieces.append((run[start:end], start, False))
            continue
        for found in _PIECE.finditer(run, start, end):
            piece = found[0]
            is_stop = piece in STOPS and (end - start == 1 or not piece.isascii())
            pieces.append((piece, found.start(), is_stop))
    return pieces


# spaCy's own cache stops taking words after a text's first abbreviation or contraction.
_split_short_run = lru_cache(maxsize=MAX_VOCABULARY)(_split_run)


def _spacy_words(run: str, language: str) -> list[Characters]:
    if len(_tokenizer(language).vocab) > MAX_VOCABULARY:
        _tokenizer.cache_clear()
    if len(run) >= LONG_WORD and language not in WORD_FINDERS:
        # spaCy's affix rules take quadratic time, so they see only the end, which may hold a stop.
        run = run[-4:].rjust(len(run), "x")
    return [(word.idx, word.idx + len(word)) for word in _tokenizer(language)(run)]


@cache
def _tokenizer(language: str) -> Tokenizer:
    """spaCy's rules over a bare vocabulary, since only the offsets are of use."""
    if checked_language(language) in WORD_FINDERS:
        return spacy.blank(language).tokenizer
    rules = get_lang_class(language).Defaults
    return Tokenizer(
        Vocab(),
        # The exceptions without punctuation would read "wed" as "we'd" and "Id" as "I'd".
        {word: rule for word, rule in rules.tokenizer_exceptions.items() if not word.isalpha()},
        compile_prefix_regex(rules.prefixes or ()).search,
        compile_suffix_regex(rules.suffixes or ()).search,
        compile_infix_regex(rules.infixes or ()).finditer,
        rules.token_match,
        max_cache_size=2 * MAX_VOCABULARY,
    )


def _as_written(tokens: Iterable[Token], normal: str, text: str, first: int) -> Iterator[Token]:
    """Move tokens from `normal`, the composed form of `text`, to their places in `text`."""
    # Both forms decompose to the same characters, so a count of those names a place in either.
    normal_counts = _decomposed_counts(normal)
    text_counts = _decomposed_counts(text)
    done = 0
    for token in tokens:
        start = bisect_left(text_counts, normal_counts[token.start])
        end = bisect_left(text_counts, normal_counts[token.start + len(token.word)])
        if end > done:
            yield Token(text[done:start], text[start:end], token.word, first + start, token.is_stop)
        done = end


def _decomposed_counts(text: str) -> list[int]:
    """For each offset, the length of the text before it in decomposed form (NFD)."""
    lengths = {character: len(unicodedata.normalize("NFD", character)) for character in set(text)}
    return list(accumulate(map(lengths.__getitem__, text), initial=0))
