import unicodedata

import pytest

from loregym.corpora import Span, Window, text_windows
from loregym.corpora.annotations import Entity, digest
from loregym.corpora.formats.textee import to_textee


def decomposed(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize(
    ("text", "span", "written"),
    [
        ("It fell.  Then Glut-1 rose.", Span(1, 4), "Glut-1"),
        ("他们袭击了港口。", Span(2, 4), "袭击"),
        ("They hit Old  Town's wall.", Span(2, 5), "Old  Town's"),
        (decomposed("Né à Orléans hier."), Span(1, 3), decomposed("à Orléans")),
    ],
)
def test_a_spans_text_is_the_sources_own(text, span, written):
    assert text_windows("doc", text)[-1].text(span) == written


@pytest.mark.parametrize(
    ("source", "offsets", "written"),
    [
        ("Glut-1 rose", (), "Glut-1"),
        (None, (), "Glut - 1"),
        ("Another text", (), "Glut - 1"),
        ("Then Glut-1 rose", ((5, 9), (9, 10), (10, 11), (12, 16)), "Glut - 1"),
    ],
)
def test_given_tokens_are_spelled_as_in_a_source_that_fits_them(source, offsets, written):
    entities = (Entity(Span(0, 3), "Protein"),)
    tokens = ("Glut", "-", "1", "rose")
    window = Window("w", "d", tokens, entities, source_text=source, token_offsets=offsets)
    assert to_textee(window)["entity_mentions"][0]["text"] == written


def test_given_tokens_are_composed_and_their_text_is_kept():
    window = Window("w", "d", ("Un", "cafe\u0301"))
    assert window.tokens == ("Un", "caf\u00e9")
    assert window.text(Span(1, 2)) == "cafe\u0301"
    assert digest([window]) == digest([Window("w", "d", ("Un", "caf\u00e9"))])
