# ruff: noqa: RUF001
import textwrap
import unicodedata

import pytest

from loregym.corpora import Span, load_corpus, text_windows
from loregym.corpora.text import languages
from loregym.errors import LoregymError

PROSE = (
    "Rebels from the Northern Front shelled the port of Aden on Monday, and General Amal Haddad "
    "told Reuters that two ships had sunk. The United Nations sent J. Smith to Sana to open talks "
    "with President Hadi. Nobody knows whether the Red Cross will reach the wounded by Friday."
)
NOTES = [
    "Patient admitted with fever and a rash",
    "Started amoxicillin on Monday",
    "No chest pain",
    "Liver enzymes rose after the second dose of isoniazid",
    "Discharged home",
]


def sentences_of(text, language="en"):
    return [window.source_text for window in text_windows("doc", text, language=language)]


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


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
@pytest.mark.parametrize(
    "lines",
    [
        NOTES,
        NOTES[:2],
        [line.lower() for line in NOTES],
        [line.upper() for line in NOTES],
        [f"- {line}" for line in NOTES],
        [f"\u2022 {line.lower()}," for line in NOTES],
        [f"{number}. {line}" for number, line in enumerate(NOTES, 1)],
        [line + "." * (number % 2) for number, line in enumerate(NOTES)],
        ["Medications:", "aspirin 81 mg daily", "heparin", "metformin 500 mg twice a day"],
        ["three word line"] * 100,
        ["aspirin", "heparin", "insulin"],
        ["Rebels shell port", "Officials said on Monday that two ships had sunk."],
        ["Rebels shell the port of Aden", "The ships sank."],
        ["叛军袭击港口", "警方逮捕两人"],
    ],
)
def test_separate_lines_are_separate_sentences(lines, line_end):
    assert sentences_of(line_end.join(lines) + line_end) == lines


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("prose", [PROSE, PROSE.lower(), PROSE.upper()])
def test_prose_has_the_same_sentences_at_any_width(prose, line_end):
    whole = [window.tokens for window in text_windows("doc", prose)]
    assert len(whole) == 3
    for width in range(15, 200):
        wrapped = line_end.join(textwrap.wrap(prose, width))
        assert [window.tokens for window in text_windows("doc", wrapped)] == whole, width


@pytest.mark.parametrize(
    "text",
    [
        "The rebels shelled\nthe port on Monday and then left the town.",
        "The rebels shelled the\nPort of Aden on Monday and then left the town.",
        "The attack was claimed on Monday by John\nSmith.",
        "- Liver enzymes rose after the second\n  dose",
        "叛军星期一袭击了港口并\n且击沉了两艘船。",
    ],
)
def test_a_sentence_that_was_wrapped_by_hand_is_whole(text):
    assert sentences_of(text) == [text]


def test_a_headline_stands_apart_from_its_wrapped_article():
    first, *rest = sentences_of("Two ships sunk in attack on port\n" + textwrap.fill(PROSE, 72))
    assert (first, len(rest)) == ("Two ships sunk in attack on port", 3)


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["The rash began after vitamin D.", "It cleared in a week."]),
        ("en", ["She took amphotericin B.", "Renal failure followed."]),
        ("en", ["He has hepatitis C.", "A test showed it."]),
        ("en", ["12 mice had wild-type E. coli."]),
        ("en", ["she took vitamin d.", "it cleared."]),
        ("en", ["It binds VEGF-C.", "Cells made IL-17A.", "Mice slept 24 h.", "Rats did not."]),
        ("en", ["They chose option B.", "The rest left the U.S.", "We stayed."]),
        ("en", ["J. Smith and J. A. Jones grew E. coli for John F. Kennedy."]),
        ("en", ["Author J. K. Rowling met J.-P. Sartre and the U.S. Army, e.g. The Rifles."]),
        ("en", ["It came from Acme Inc.", "The rest is in Fig. A and Li et al. (2020)."]),
        ("en", ["See https://example.org/" + "a" * 90 + ".", "It is long."]),
        ("de", ["Rebellen griffen am 3. Mai den Hafen bzw. Teile der Stadt an.", "Er brannte."]),
        ("de", ["Dr. Mann kam z. B. zum 3. Mal.", "Das war 2020.", "Polizisten kamen."]),
        ("de", ["Sie sagte: „Er nahm Vitamin D.“", "Niemand lachte."]),
        ("fr", ["M. Le Gall a pris un vol.", "Il dit : « Je pars. »", "Mme. Roy reste."]),
        ("es", ["El Sr. García llegó a EE.UU. en mayo.", "¿Quién lo vio?", "Nadie."]),
        ("ru", ["А. С. Пушкин жил в г. Москве на ул. Арбат.", "Он уехал."]),
        ("da", ["Han så det.", "Hun kom den 3. maj."]),
        ("zh", ["叛军袭击了港口。", "“谁看见了？”", "没有人。"]),
        ("ja", ["反乱軍が港を３．５時間攻撃した。", "船が沈んだ。"]),
        ("ko", ["반군이 항구를 공격했다.", "배가 침몰했다."]),
        ("hi", ["विद्रोहियों ने बंदरगाह पर हमला किया।", "जहाज़ डूब गया।"]),
        ("ar", ["غرقت عام 2020.", "قالت ذلك Reuters.", "لم ينج أحد."]),
        ("ar", ["هاجم المتمردون الميناء.", "من رأى ذلك؟", "قال د. أحمد لا أحد."]),
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.slow
def test_where_a_stop_ends_a_sentence(language, sentences, form):
    sentences = [unicodedata.normalize(form, sentence) for sentence in sentences]
    space = "" if language in ("zh", "ja") else " "
    assert sentences_of(space.join(sentences), language) == sentences


def test_a_language_without_its_package_is_refused(monkeypatch):
    monkeypatch.setitem(languages.WORD_FINDERS, "vi", "absent_package")
    with pytest.raises(LoregymError, match=r"'vi' needs .* `pip install absent_package`"):
        text_windows("doc", "Xin chào.", language="vi")


def test_decomposed_standoff_has_composed_tokens_and_its_own_offsets(tmp_path):
    text = unicodedata.normalize("NFD", "René a bombardé Orléans.")
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    annotations = "T1\tAttack 8 17\tbombardé\nT2\tCity 18 26\tOrléans\nE1\tAttack:T1 Target:T2\n"
    (tmp_path / "a.ann").write_text(annotations, encoding="utf-8")
    [window] = load_corpus(tmp_path).windows("all")
    assert window.tokens == ("René", "a", "bombardé", "Orléans", ".")
    assert window.events[0].trigger == Span(2, 3)
    assert window.characters(Span(3, 4)) == (18, 26)
    assert window.text(Span(3, 4)) == text[18:26]
