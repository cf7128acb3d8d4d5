"""Cutting plain text of any length into windows, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from loregym.corpora.annotations import MAX_WINDOW_TOKENS, Window
from loregym.corpora.text.sentences import SentenceTokens, split_sentences

MAX_WINDOW_CHARACTERS = 200_000


class Passage(NamedTuple):
    """A passage is a window with the white space before it, or white space alone.

    The texts of a document's passages, when joined, are the document.
    """

    doc_id: str
    start: int
    text: str
    window: Window | None


def passages(
    name: str, blocks: Iterable[str], sentences: int = 1, language: str = "en"
) -> Iterator[Passage]:
    """Yield a document as windows of `sentences` sentences, wherever it was cut into `blocks`.

    The sentences are those of `text_windows`. An empty document is one empty passage.
    """
    count = 0
    is_empty = True
    for group in _grouped(split_sentences(blocks, language=language), sentences):
        # Working on whole columns keeps the loop over tokens out of Python.
        gaps, written, words, starts, _ = zip(*chain.from_iterable(group), strict=True)
        text = "".join(map(str.__add__, gaps, written))
        window = None
        if words[0]:
            ends = map(int.__add__, starts, map(len, written))
            window = Window(
                f"{name}_{count}",
                name,
                words,
                sentence_starts=(0, *accumulate(map(len, group[:-1]))),
                source_text=text[len(gaps[0]) :],
                token_offsets=tuple(zip(starts, ends, strict=True)),
            )
            count += 1
        is_empty = False
        yield Passage(name, starts[0] - len(gaps[0]), text, window)
    if is_empty:
        yield Passage(name, 0, "", None)


def _grouped(sentences: Iterable[SentenceTokens], size: int) -> Iterator[list[SentenceTokens]]:
    """Groups of up to `size` sentences, within a window's limits. White space stands alone."""
    group: list[SentenceTokens] = []
    tokens = 0
    for sentence in sentences:
        if group and (
            len(group) == size
            or not (sentence[0].word and group[0][0].word)
            or tokens + len(sentence) > MAX_WINDOW_TOKENS
            or sentence[0].start - group[0][0].start >= MAX_WINDOW_CHARACTERS
        ):
            yield group
            group = []
            tokens = 0
        group.append(sentence)
        tokens += len(sentence)
    if group:
        yield group
