from itertools import chain, repeat
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loregym.corpora import text_windows
from loregym.corpora.text import tokens as tokenization
from loregym.corpora.text.streaming import passages

WORDS = [
    "The",
    "cat",
    "No",
    "5",
    "Dr",
    "b.i.d",
    "n't",
    ".",
    ". ",
    "!",
    '"',
    ")",
    " ",
    "\n",
    "\r\n",
    "\u3002",
]
WORDS += ["\u4ed6", "e\u0301", "\U0001f600", "x" * 90, "a list line\n" * 12, "- ", "of\n", "D. "]
WORDS += ["\u304b\u3099", "\u0301", "\u0958", "\u1112\u1161\u11ab", "\u212b"]
LONG = ["y" * 999, "\u4ed6\u3002" * 600, " " * 999, "\n" * 1500, "and so " * 300]
LONG += ["\u304b\u30992024" * 200]


def texts(pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


def cut(text, size):
    return [text[i : i + size] for i in range(0, len(text), size)]


def windows(blocks, sentences=1):
    return [passage.window for passage in passages("doc", blocks, sentences) if passage.window]


@given(texts(WORDS + LONG), st.integers(5, 1200), st.integers(1, 3))
def test_the_size_of_a_block_changes_nothing(text, size, sentences):
    found = list(passages("doc", cut(text, size), sentences))
    assert found == list(passages("doc", [text], sentences))
    assert "".join(passage.text for passage in found) == text
    for passage in found:
        assert text.startswith(passage.text, passage.start)
        window = passage.window
        if window:
            written = [text[start:end] for start, end in window.token_offsets]
            assert tuple(normalize("NFC", token) for token in written) == window.tokens


@given(texts(WORDS + LONG), st.integers(1, 40), st.integers(1, 3))
def test_a_stream_has_the_windows_that_the_corpus_readers_make(text, size, sentences):
    whole = text_windows("doc", text, sentences=sentences)
    assert windows(cut(text, size), sentences) == [window for window in whole if window.tokens]


@given(texts(WORDS))
def test_composed_and_decomposed_text_have_the_same_tokens_and_sentences(text):
    composed = windows([normalize("NFC", text)])
    decomposed = windows([normalize("NFD", text)])
    assert [window.tokens for window in composed] == [window.tokens for window in decomposed]


def test_a_long_run_of_japanese_is_cut_between_tokens():
    text = normalize("NFD", "\u304c2024\u3002" * 400)
    assert [window.tokens for window in windows([text])] == [("\u304c", "2024", "\u3002")] * 400


def test_a_sentence_is_cut_at_500_tokens_and_a_word_at_1000_characters():
    assert [len(window.tokens) for window in windows(["word " * 1100])] == [500, 500, 100]
    lengths = [list(map(len, window.tokens)) for window in windows(["x" * 12_345])]
    assert lengths == [[1000] * 10, [1000, 1000, 345]]


@pytest.mark.parametrize("block", ["It fell. ", "word ", "x", "a,", " ", "\n", ".", "a\n"])
def test_no_text_is_held_back_without_bound(block):
    blocks = repeat(block * 1000, 1000)
    next(passages("doc", chain(["Go "], blocks)))
    assert len(list(blocks)) >= 800


def test_the_tokenizer_forgets_words(monkeypatch):
    monkeypatch.setattr(tokenization, "MAX_VOCABULARY", 3000)
    windows(" ".join(f"w{block}x{i}" for i in range(1000)) + " " for block in range(6))
    assert len(tokenization._tokenizer("en").vocab) < 4100
