"""Grouping tokens into sentences, from the text alone and never from its annotation.

A stop is a mark that can end a sentence, such as "." or "?". The rules here decide which stops do,
and `line_ends.py` decides which line ends do.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex

from loregym.corpora.text.languages import WordLists, word_lists
from loregym.corpora.text.line_ends import lines_with_breaks
from loregym.corpora.text.tokens import STOPS, Token, tokenize

MAX_SENTENCE_TOKENS = 500
MAX_SENTENCE_CHARACTERS = 10_000

SentenceTokens = list[Token]

_CLOSERS = frozenset("\"')]}\u2019\u201d\u00bb\u300d\u300f\uff09")
_GERMAN_CLOSERS = frozenset("\u201c\u2018\u00ab")  # Other languages open a quotation with these.
_MARKS = STOPS | _CLOSERS | _GERMAN_CLOSERS
_NO_TOKEN = Token("", "", "", 0)

# The abbreviations that often end a sentence, beside dotted ones such as "U.S.".
_FINAL_ABBREVIATIONS = frozenset(["al", "co", "corp", "etc", "inc", "jr", "ltd", "usw"])
_LEADING_ABBREVIATIONS = frozenset(["e.g", "i.e", "v.s"])
# A letter after one of these words names a kind of thing, and is nobody's initial.
_LETTERED = regex.compile(
    r"(?i:vitamin[ae]?|витамин\w*|h[eé]patit\w+|influenza|type|group|class|grade|stage|phase"
    r"|factor|complex|plan|appendix|table|figure|panel|cytochrome|\w+(?:mycin|icin|sporine?|zyme))"
    r"|[a-z]{2,}(?:[^aouh]in|[^eh]ase|gen)|kappa"
)


def segment(
    text: str, breaks: Iterable[int] = (), language: str = "en"
) -> Iterator[SentenceTokens]:
    """Yield the sentences of a text. No token or sentence crosses an offset in `breaks`."""
    for first, last in pairwise(sorted({0, *breaks, len(text)})):
        for sentence in split_sentences([text[first:last]], first, language):
            if sentence[0].word:
                yield sentence


def split_sentences(
    blocks: Iterable[str], first: int = 0, language: str = "en"
) -> Iterator[SentenceTokens]:
    """Yield the sentences of a text of any length, which comes in `blocks` and starts at `first`.

    White space at the end of the text, or a long run of it, is a sentence of one empty token.
    """
    words = word_lists(language)
    sentence: SentenceTokens = []
    limit = 0  # A token that starts at this offset or later begins another sentence.
    for line, is_break in lines_with_breaks(tokenize(blocks, first, language), words):
        if is_break or not sentence[0].word:
            limit = 0
        for token in line:
            if (
                token.start >= limit
                or len(sentence) == MAX_SENTENCE_TOKENS
                or (sentence[-1].word in _MARKS and _ends_before(token, sentence, language))
            ):
                if sentence:
                    yield sentence
                sentence = []
                limit = token.start + MAX_SENTENCE_CHARACTERS
            sentence.append(token)
    if sentence:
        yield sentence


def _ends_before(following: Token, sentence: SentenceTokens, language: str) -> bool:
    """Whether a stop at the end of `sentence` ends it, given the token that follows."""
    if following.is_stop or _closes(following, sentence[-1], language):
        return False
    end = len(sentence)
    while end > 1 and _closes(sentence[end - 1], sentence[end - 2], language):
        end -= 1
    stop = sentence[end - 1]
    if stop.word not in STOPS or (stop.word.isascii() and not following.gap):
        return False
    if following.is_lower and sentence[0].word[0].isupper():
        return False
    if end == 1 or stop.gap or stop.word not in ".\uff0e":
        return stop.is_stop
    return _dot_ends(sentence[:end][-4:], following, language)


def _closes(token: Token, previous: Token, language: str) -> bool:
    """Whether this token is a bracket or quotation mark that belongs to what comes before it."""
    if token.gap:
        return language == "fr" and token.word == "\u00bb"
    return token.word in _CLOSERS or (token.word in _GERMAN_CLOSERS and previous.word.isascii())


def _dot_ends(ending: Sequence[Token], following: Token, language: str) -> bool:
    """Whether a full stop ends a sentence. `ending` is the stop with up to three tokens before."""
    earlier, before, word, dot = (_NO_TOKEN, _NO_TOKEN, *ending)[-4:]
    words = word_lists(language)
    name = word.word.lower()
    if word.word.isdigit():
        return _number_ends(before, word, dot, following, words)
    if following.word.isdigit() and word.word in ("No", "no", "Nos"):
        return False
    is_letter = len(word.word) == 1 and word.word.isalpha()
    if is_letter and before.word == "." and not (word.gap and dot.is_stop):
        # The letter belongs to "U.S.", "b.i.d.", "z. B." or "J. K. Rowling".
        may_end = language == "en" and not word.gap
        is_leading = f"{earlier.word.lower()}.{name}" in _LEADING_ABBREVIATIONS
        return may_end and not is_leading and words.opens_sentence(following.word)
    if dot.is_stop and name not in words.abbreviations:
        return True
    if is_letter:
        return _letter_ends(earlier, before, word, following, language)
    # spaCy also leaves the stop on words that are no abbreviations, such as "IL-17A" and "mL".
    is_abbreviation = name in words.abbreviations or word.word in words.spacy_abbreviations
    if not is_abbreviation:
        return word.word.isalnum()
    return name in _FINAL_ABBREVIATIONS and words.opens_sentence(following.word)


def _number_ends(
    before: Token, number: Token, dot: Token, following: Token, words: WordLists
) -> bool:
    """Whether a stop after a number ends a sentence, rather than an ordinal or an item's number."""
    is_small = len(number.word) <= 3
    if is_small and before is _NO_TOKEN:
        return False
    if following.word.isdigit() and not following.gap:
        return False
    is_caseless = following.word.isalpha() and following.word.lower() == following.word.upper()
    if dot.is_stop or is_caseless:
        return True
    # spaCy leaves the stop on a number in the languages that write "am 3. Mai".
    if not is_small:
        return following.word[0].isupper()
    return words.opens_sentence(following.word) and before.word.lower() not in words.function_words


def _letter_ends(
    earlier: Token, before: Token, letter: Token, following: Token, language: str
) -> bool:
    """Whether a stop after one letter ends a sentence, as in "vitamin D." but not "J. Smith"."""
    if before is _NO_TOKEN or letter.word == "v":
        return False
    if letter.word.isupper() and following.is_lower:  # "wild-type E. coli"
        return False
    if _LETTERED.fullmatch(before.word):
        return True
    ends_compound = not letter.gap and before.word in "-/\u00b0" and earlier.word.isalnum()
    is_unit = language == "en" and before.word.isdigit() and letter.word.islower()
    if ends_compound or is_unit:
        return following.word[0].isupper()
    if letter.word.islower() and language != "en":
        return False
    # A second letter may be an initial too, as in "J. A. Smith".
    return len(following.word) > 1 and word_lists(language).opens_sentence(following.word)
