"""Tokens and sentences of plain text. They come from the text alone, never from its annotation."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import regex  # type: ignore[import-untyped]
from spacy.pipeline import Sentencizer
from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]
from spacy.util import (
    compile_infix_regex,
    compile_prefix_regex,
    compile_suffix_regex,
    get_lang_class,
)
from spacy.vocab import Vocab

from loregym.corpora.annotations import Characters
from loregym.corpora.languages import checked_language

LONG_SENTENCE = 200  # A sentence of more tokens is taken for a list, and cut at its line ends.
MAX_VOCABULARY = (
    30_000  # spaCy remembers every word that it has seen, so past this it starts afresh.
)

# A run of letters and digits, or any other one character as a reader sees it.
_PIECE = regex.compile(r"(?V1)[[\p{L}\p{N}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?=\S)\X")
_CLITIC = regex.compile(r"(?i)n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll)")
_LONG_RUN = regex.compile(r"(?<!\S)\S{80,}")  # spaCy's affix rules take quadratic time on these
_LINE_END = regex.compile(r"\r\n|[\r\n\u2028\u2029]")
_STOPS = frozenset(Sentencizer.default_punct_chars)
_CLOSERS = frozenset("\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09")
# Beyond spaCy's own abbreviations, and in any case, as transcripts have no capitals.
_ABBREVIATION = regex.compile(
    r"(?i)dr|drs|mr|mrs|ms|prof|st|mt|jr|sr|gen|lt|col|maj|capt|cmdr|sgt|cpl|pvt|pfc|spc|adm|brig|gov|sen|rep"
    r"|rev|hon|pres|supt|det|insp|al|fig|figs|eq|ref|refs|cf|vs|approx|ca|sp|spp|vol|ave|blvd"
)


class Token(NamedTuple):
    """A token with no `text` holds the white space at the end of what was tokenized."""

    gap: str  # the white space before it
    text: str
    start: int
    is_stop: bool = False  # whether it may end a sentence


Marked = Iterator[tuple[Token, bool]]  # each token, and whether a sentence begins with it
_NO_TOKEN = Token("", "", 0)


@cache
def _tokenizer(language: str) -> Tokenizer:
    """spaCy's rules over a bare vocabulary, since only the offsets are of use."""
    rules = get_lang_class(checked_language(language)).Defaults
    return Tokenizer(
        Vocab(),
        # The exceptions without punctuation would read "wed" as "we'd" and "Id" as "I'd".
        {word: rule for word, rule in rules.tokenizer_exceptions.items() if not word.isalpha()},
        compile_prefix_regex(rules.prefixes or ()).search,
        compile_suffix_regex(rules.suffixes or ()).search,
        compile_infix_regex(rules.infixes or ()).finditer,
        max_cache_size=2 * MAX_VOCABULARY,
    )


def segment(text: str, breaks: Iterable[int] = (), language: str = "en") -> list[list[Characters]]:
    """The tokens of each sentence. No token or sentence crosses an offset in `breaks`."""
    sentences: list[list[Characters]] = []
    for first, last in pairwise(sorted({0, *breaks, len(text)})):
        for (_, word, start, _), begins in mark_sentences(
            tokenize(text[first:last], first, language)
        ):
            if word:
                if begins:
                    sentences.append([])
                sentences[-1].append((start, start + len(word)))
    return sentences


def tokenize(text: str, first: int = 0, language: str = "en") -> Iterator[Token]:
    """spaCy's words, split at any punctuation inside them. `text` starts at the offset `first`."""
    if len(_tokenizer(language).vocab) > MAX_VOCABULARY:
        _tokenizer.cache_clear()
    words = _tokenizer(language)(_LONG_RUN.sub(lambda run: "x" * len(run[0]), text))
    done = 0
    for start, length in words.to_array(["IDX", "LENGTH"]).tolist():
        word = text[start : start + length]
        if (word.isascii() and word.isalnum()) or _CLITIC.fullmatch(word):
            yield Token(text[done:start], word, first + start)
            done = start + length
            continue
        for piece in _PIECE.finditer(text, start, start + length):
            # A full stop that spaCy left inside a word belongs to an abbreviation or a number.
            is_stop = piece[0] in _STOPS and (length == 1 or not piece[0].isascii())
            yield Token(text[done : piece.start()], piece[0], first + piece.start(), is_stop)
            done = piece.end()
    if done < len(text):
        yield Token(text[done:], "", first + len(text))


def mark_sentences(tokens: Iterable[Token]) -> Marked:
    """Find where sentences begin, holding back at most `LONG_SENTENCE` tokens.

    One line end is no boundary, as much text is wrapped, unless the sentence is too long to be one.
    """
    held: list[tuple[Token, bool]] = []
    length = 0
    for token, begins in _by_punctuation(tokens):
        if begins:
            yield from held
            held, length = [], 0
        held.append((token, begins))
        length += 1
        if length > LONG_SENTENCE:
            for each, first in held:
                yield each, first or (each.gap != " " and bool(_LINE_END.search(each.gap)))
            held = []
    yield from held


def _by_punctuation(tokens: Iterable[Token]) -> Marked:
    before = last = opening = _NO_TOKEN  # the two latest tokens, and the sentence's first
    stop = ""  # the stop that only closing marks have followed
    for token in tokens:
        gap, text, _, is_stop = token
        begins = not (text and last.text) or (len(gap) > 1 and len(_LINE_END.findall(gap)) > 1)
        if stop and (begins or not (is_stop or (not gap and text in _CLOSERS))):
            if gap or not stop.isascii():
                begins = begins or not _continues(opening, before, last, text)
            stop = ""
        if begins:
            opening = token
        if is_stop and (begins or text != "." or gap or not _abbreviates(before, last)):
            stop = text
        yield token, begins
        before, last = last, token


def _continues(opening: Token, before: Token, last: Token, text: str) -> bool:
    """Whether a stop is none after all: in "No. 5", or before a lower-case word in text that has capitals."""
    if text.isdigit():
        return last.text == "." and not last.gap and before.text.endswith(("No", "no", "Nos"))
    return text.isalpha() and text.islower() and opening.text[0].isupper()


def _abbreviates(before: Token, word: Token) -> bool:
    dotted = (
        len(word.text) == 1 and word.text.isalpha() and not word.gap and before.text == "."
    )  # "b.i.d."
    return dotted or bool(_ABBREVIATION.fullmatch(word.text))
