"""A draft is unlabelled until a person corrects or accepts it, and a text counts once."""

import pytest

from loregym.corpora import load_corpus
from loregym.corpora.adjustments import count_adjustments
from loregym.corpora.formats.brat.draft_mark import annotation_digest, mark_lines
from loregym.errors import LoregymError

TEXT = "Rebels shelled the port and the mill."
DRAFTED = ["T1\tAttack 7 14\tshelled", "T2\tFAC 19 23\tport", "E1\tAttack:T1 Target:T2"]
SPAN, NOTE = mark_lines("T9", "#1", 0, "Rebels", annotation_digest(DRAFTED))
CORRECTED = [DRAFTED[0], "T2\tFAC 32 36\tmill", DRAFTED[2]]


@pytest.fixture
def save(write):
    def save(name, lines, text=TEXT):
        write(f"{name}.txt", text)
        return write(f"{name}.ann", "".join(f"{line}\n" for line in lines))

    return save


@pytest.mark.parametrize(
    "lines",
    [
        [*DRAFTED, SPAN, NOTE],
        [f"{line.replace('T2', 'T5')} \r" for line in (NOTE, SPAN, *DRAFTED[::-1])],
        [line.replace("\t", "    ") for line in (*DRAFTED, SPAN, NOTE)],
        [*DRAFTED, SPAN, NOTE, "#2\tAnnotatorNotes T1\tcheck this", "\tstray"],
        [*DRAFTED, SPAN],
    ],
    ids=["as written", "saved anew", "tabs as spaces", "remarked on", "note lost"],
)
def test_an_untouched_draft_is_left_out_with_the_way_to_accept_it(save, brat, tmp_path, lines):
    save("draft", lines)
    with pytest.raises(LoregymError, match=r"no labelled documents.*delete its Unreviewed mark"):
        load_corpus(tmp_path)
    brat("They shelled the port.")
    corpus = load_corpus(tmp_path)
    assert {window.doc_id for window in corpus.windows("all")} == {"doc"}
    assert "delete its Unreviewed mark" in corpus.notes[0] and "draft.ann" in corpus.notes[0]


@pytest.mark.parametrize(
    ("lines", "target"),
    [(DRAFTED, "port"), ([*DRAFTED, NOTE], "port"), ([*CORRECTED, SPAN, NOTE], "mill")],
)
def test_an_accepted_or_corrected_draft_is_gold_without_its_mark(save, read, events, lines, target):
    (window,) = read(save("draft", lines))
    assert events([window]) == [("Attack", "shelled", [("Target", target)])]
    assert [entity.type for entity in window.entities] == ["FAC"]
    assert not count_adjustments([window])


@pytest.mark.parametrize("lines", [[], [*DRAFTED, "A1\tNegated E1"]])
def test_removing_everything_or_adding_an_attribute_is_a_correction(save, read, lines):
    (window,) = read(save("draft", [*lines, SPAN, NOTE]))
    assert len(window.events) == bool(lines)


def test_of_a_text_drafted_twice_the_reviewed_one_is_read(save, read, events, tmp_path):
    save("a", [*DRAFTED, SPAN, NOTE])
    save("b", [])
    save("c", [*CORRECTED, SPAN, NOTE])
    save("d", CORRECTED, TEXT + "\r\n")
    assert events(read(tmp_path)) == [("Attack", "shelled", [("Target", "mill")])]
    assert not any("differ" in note for note in load_corpus(tmp_path).notes)


def test_copies_with_other_annotations_are_each_named(save, read, tmp_path):
    save("a", DRAFTED)
    save("b", [*CORRECTED, "T3\tPER 0 6\tRebels"])
    assert [window.doc_id for window in read(tmp_path)] == ["b"]
    note = load_corpus(tmp_path).notes[0]
    assert "a.ann" in note and "b.ann" in note and "annotations differ" in note


def test_accepting_a_draft_renames_no_other_document(save, brat, read, tmp_path):
    brat("They shelled the port.", name="first/doc")
    save("second/draft", [*DRAFTED, SPAN, NOTE])
    assert [window.doc_id for window in read(tmp_path)] == ["first/doc"]
    save("second/draft", DRAFTED)
    assert [window.doc_id for window in read(tmp_path)] == ["first/doc", "second/draft"]


def test_swapping_numbered_roles_is_a_correction_and_renumbering_repeats_is_none():
    def digest(arguments):
        return annotation_digest(
            [*DRAFTED[:2], "T3\tFAC 32 36\tmill", f"E1\tAttack:T1 {arguments}"]
        )

    assert digest("Site:T2 Site2:T3") == digest("Site:T3 Site2:T2")
    assert digest("Site1:T2 Site2:T3") != digest("Site1:T3 Site2:T2")
