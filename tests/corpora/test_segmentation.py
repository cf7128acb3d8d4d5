import pytest

from loregym.corpora import text_windows


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("IL-2/p53 (anti-CD3) rose.", ["IL - 2 / p53 ( anti - CD3 ) rose ."]),
        ("They wed. He didn't.", ["They wed .", "He did n't ."]),
        ('He left. "Stop!" (She did.) Good', ["He left .", '" Stop ! "', "( She did . )", "Good"]),
        ("Sgt. Li took 2.5 mg b.i.d. for days.", ["Sgt . Li took 2 . 5 mg b . i . d . for days ."]),
        ("It fell. p53 rose.", ["It fell .", "p53 rose ."]),
        ("A title\r\n\r\nA wrapped\r\nline", ["A title", "A wrapped line"]),
        ("\u4ed6\u8d70\u3002\u597d", ["\u4ed6 \u8d70 \u3002", "\u597d"]),
        ("Yahoo! hired No. 5, etc. and Al. Go", ["Yahoo ! hired No . 5 , etc . and Al . Go"]),
        ("he left. she came.", ["he left .", "she came ."]),
        ("Boom", ["Boom"]),
        (" \n ", [""]),
    ],
)
def test_tokens_and_sentences(text, sentences):
    assert [" ".join(window.tokens) for window in text_windows("doc", text)] == sentences


def test_a_long_list_without_stops_is_cut_at_its_lines():
    assert [len(window.tokens) for window in text_windows("doc", "three word line\n" * 100)] == [
        3
    ] * 100
