"""Text of any length as windows, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex  # type: ignore[import-untyped]

from loregym.corpora.annotations import MAX_WINDOW_TOKENS, Window
from loregym.corpora.segmentation import Marked, Token, mark_sentences, tokenize

MAX_SENTENCE_TOKENS = 500
MAX_SENTENCE_CHARACTERS = 10_000
MAX_WINDOW_CHARACTERS = 200_000
MAX_RUN = 1_000  # characters with no white space among them, or with nothing else

_LONG_RUN = regex.compile(rf"(?<!\S)\S{{{MAX_RUN},}}|(?<!\s)\s{{{MAX_RUN},}}")
_LAST_WORD = regex.compile(r"(?r)\s*\S*")  # matched from the end


class Passage(NamedTuple):
    """A window with the white space before it, or white space alone. Joined, passages are the document."""

    doc_id: str
    start: int
    text: str
    window: Window | None


def passages(
    name: str, blocks: Iterable[str], sentences: int = 1, language: str = "en"
) -> Iterator[Passage]:
    """A document as windows of `sentences` sentences, wherever its text was cut into `blocks`.

    Within the limits above, the windows are those of `text_windows`. An empty document is one empty passage.
    """
    tokens = (
        token for first, text in _stretches(blocks) for token in tokenize(text, first, language)
    )
    count, empty = 0, True
    for group in _grouped(_bounded(mark_sentences(tokens)), sentences):
        gaps, words, starts, _ = zip(
            *(token for sentence in group for token in sentence), strict=True
        )
        text, window = "".join(map(str.__add__, gaps, words)), None
        if words[0]:
            window = Window(
                f"{name}_{count}",
                name,
                words,
                sentence_starts=(0, *accumulate(map(len, group[:-1]))),
                source_text=text[len(gaps[0]) :],
                token_offsets=tuple(
                    (at, at + len(word)) for at, word in zip(starts, words, strict=True)
                ),
            )
            count += 1
        empty = False
        yield Passage(name, starts[0] - len(gaps[0]), text, window)
    if empty:
        yield Passage(name, 0, "", None)


def _stretches(blocks: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The text with its offsets, cut where a word ends and at every `MAX_RUN` characters of a run."""
    first, held = 0, ""
    for block in blocks:
        held += block
        runs = (run.span() for run in _LONG_RUN.finditer(held))
        cuts = [
            0,
            *(cut for start, end in runs for cut in range(start + MAX_RUN, end + 1, MAX_RUN)),
        ]
        cuts.append(
            _LAST_WORD.match(held, cuts[-1]).start()
        )  # The next block may go on with that word.
        yield from (
            (first + start, held[start:end]) for start, end in pairwise(cuts) if start < end
        )
        first, held = first + cuts[-1], held[cuts[-1] :]
    if held:
        yield first, held


def _bounded(marked: Marked) -> Iterator[list[Token]]:
    sentence: list[Token] = []
    for token, begins in marked:
        if sentence and (
            begins
            or len(sentence) == MAX_SENTENCE_TOKENS
            or token.start - sentence[0].start >= MAX_SENTENCE_CHARACTERS
        ):
            yield sentence
            sentence = []
        sentence.append(token)
    if sentence:
        yield sentence


def _grouped(sentences: Iterable[list[Token]], size: int) -> Iterator[list[list[Token]]]:
    group: list[list[Token]] = []
    tokens = 0
    for sentence in sentences:
        if group and (
            len(group) == size
            or not (sentence[0].text and group[0][0].text)
            or tokens + len(sentence) > MAX_WINDOW_TOKENS
            or sentence[0].start - group[0][0].start >= MAX_WINDOW_CHARACTERS
        ):
            yield group
            group, tokens = [], 0
        group.append(sentence)
        tokens += len(sentence)
    if group:
        yield group
