"""Tokens and sentences of plain text. They come from the text alone, never from its annotation."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

import regex  # type: ignore[import-untyped]
from spacy.lang.en import English
from spacy.pipeline import Sentencizer
from spacy.tokenizer import Tokenizer  # type: ignore[import-not-found]
from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex
from spacy.vocab import Vocab

from loregym.corpora.annotations import Characters

LONG_SENTENCE = 200  # A sentence of more tokens is taken for a list, and cut at its line ends.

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


@cache
def _tokenizer() -> Tokenizer:
    """spaCy's English rules over a bare vocabulary, since only the offsets are of use."""
    english = English.Defaults
    return Tokenizer(
        Vocab(),
        # The exceptions without punctuation would read "wed" as "we'd" and "Id" as "I'd".
        {word: rule for word, rule in english.tokenizer_exceptions.items() if not word.isalpha()},
        compile_prefix_regex(english.prefixes or ()).search,
        compile_suffix_regex(english.suffixes or ()).search,
        compile_infix_regex(english.infixes or ()).finditer,
        max_cache_size=200_000,
    )


def segment(text: str, breaks: Iterable[int] = ()) -> list[list[Characters]]:
    """The tokens of each sentence. No token or sentence crosses an offset in `breaks`."""
    return [
        part
        for start, end in pairwise(sorted({0, *breaks, len(text)}))
        for sentence in _sentences(text, start, end)
        for part in _shortened(text, sentence)
    ]


def _tokens(text: str, first: int, last: int) -> Iterator[tuple[int, int, bool]]:
    """spaCy's words, split at any punctuation inside them. The flag marks a stop that may end a sentence."""
    words = _tokenizer()(_LONG_RUN.sub(lambda run: "x" * len(run[0]), text[first:last]))
    for offset, length in words.to_array(["IDX", "LENGTH"]).tolist():
        start, end = first + offset, first + offset + length
        word = text[start:end]
        if (word.isascii() and word.isalnum()) or _CLITIC.fullmatch(word):
            yield start, end, False
            continue
        for piece in _PIECE.finditer(text, start, end):
            # A full stop that spaCy left inside a word belongs to an abbreviation or a number.
            yield piece.start(), piece.end(), piece[0] in _STOPS and (length == 1 or not piece[0].isascii())


def _sentences(text: str, first: int, last: int) -> Iterator[list[Characters]]:
    sentence: list[Characters] = []
    stop = ""  # the stop that only closing marks have followed
    for start, end, is_stop in _tokens(text, first, last):
        token = text[start:end]
        if sentence:
            gap = text[sentence[-1][1] : start]
            goes_on = is_stop or (not gap and token in _CLOSERS)
            ended = (
                stop and not goes_on and (gap or not stop.isascii()) and not _continues(text, sentence, token)
            )
            if ended or (len(gap) > 1 and len(_LINE_END.findall(gap)) > 1):
                yield sentence
                sentence = []
            if not goes_on or not sentence:
                stop = ""
        if is_stop and not (token == "." and sentence and _abbreviates(text, sentence[-1], start)):
            stop = token
        sentence.append((start, end))
    if sentence:
        yield sentence


def _continues(text: str, sentence: list[Characters], token: str) -> bool:
    """Whether a stop is none after all: in "No. 5", or before a lower-case word in text that has capitals."""
    if token.isdigit():
        return text.endswith(("No.", "no.", "Nos."), 0, sentence[-1][1])
    return token.isalpha() and token.islower() and text[sentence[0][0]].isupper()


def _abbreviates(text: str, word: Characters, stop: int) -> bool:
    start, end = word
    dotted = end - start == 1 and text[start].isalpha() and text[start - 1 : start] == "."  # as in "b.i.d."
    return end == stop and (dotted or bool(_ABBREVIATION.fullmatch(text, start, end)))


def _shortened(text: str, sentence: list[Characters]) -> list[list[Characters]]:
    """One line end is no boundary, as much text is wrapped, unless the sentence is too long to be one."""
    if len(sentence) <= LONG_SENTENCE:
        return [sentence]
    cuts = [i for i in range(1, len(sentence)) if _LINE_END.search(text, sentence[i - 1][1], sentence[i][0])]
    return [sentence[start:end] for start, end in pairwise([0, *cuts, len(sentence)])]
