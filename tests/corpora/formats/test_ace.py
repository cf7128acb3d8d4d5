import pytest

from loregym.corpora import load_corpus
from loregym.corpora.adjustments import Adjustment, count_adjustments
from loregym.errors import LoregymError

NAME = "XIN_ENG_20310402.0001"
BY_HEAD = [
    ("Conflict:Attack", "shelled", [("Attacker", "Guards"), ("Target", "port")]),
    ("Justice:Fine", "fined", []),
]


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_spans_are_right_after_a_header_an_escape_and_a_tag_over_two_lines(ace, read, events):
    windows = read(ace())
    assert events(windows) == BY_HEAD
    assert {window.doc_id for window in windows} == {NAME}
    assert [" ".join(window.tokens) for window in windows] == [
        "Port town under fire",
        "Zo\u00eb",
        "Guards of Lind & Sons shelled the old port on Monday , Dr . Okafor said .",
        "A court fined him $ 40 .",
    ]
    third = windows[2]
    assert [(third.text(span), label) for span, label in third.entities] == [
        ("Guards", "PER"),
        ("Lind & Sons", "ORG"),
        ("port", "FAC"),
    ]
    start, end = third.token_offsets[3]
    assert end - start == len("&amp;")


def test_an_event_outlives_the_time_or_value_that_is_left_out(ace, read):
    assert count_adjustments(read(ace())) == {
        Adjustment.TIME_ARGUMENT: 2,
        Adjustment.TIME_MENTION: 3,
        Adjustment.RELATION: 1,
    }


def test_extents_times_and_values(ace, read, events):
    windows = read(ace(), mentions="extent", times_and_values=True)
    attack = [
        ("Attacker", "Guards of Lind & Sons"),
        ("Target", "the old port"),
        ("Time-Within", "Monday"),
    ]
    assert events(windows) == [
        ("Conflict:Attack", "shelled", attack),
        ("Justice:Fine", "fined", [("Money", "$ 40")]),
    ]
    assert {e.type for w in windows for e in w.entities} == {"PER", "ORG", "FAC", "TIME", "Numeric"}
    assert count_adjustments(windows)[Adjustment.ENTITY_OUTSIDE] == 1  # the date in the header


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_files_as_windows_and_old_macs_save_them(ace, read, events, line_end):
    folder = ace().parent
    for path in folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", line_end))
    assert events(read(folder)) == events(read(folder / f"{NAME}.sgm")) == BY_HEAD


def test_a_release_is_read_from_timex2norm_alone(ace, tmp_path):
    for folder in ("English/nw/timex2norm", "English/nw/adj", "English/nw/fp1", "Chinese/nw/adj"):
        ace(folder=f"data/{folder}")
    corpus = load_corpus(tmp_path)
    assert len(corpus.windows("all")) == 4
    assert "timex2norm" in corpus.notes[0] and "2 more" in corpus.notes[0]


def test_informal_genres_can_be_left_out(ace, read, tmp_path):
    for genre in ("nw", "cts", "un", "wl"):
        ace(genre, f"{genre}/timex2norm")
    assert {window.doc_id for window in read(tmp_path)} == {"nw", "cts", "un", "wl"}
    assert {window.doc_id for window in read(tmp_path, informal=False)} == {"nw", "wl"}


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({}, [529, 30, 40]),
        ({"ace_split": "529/28/40"}, [529, 28, 40]),
        ({"informal": False}, [529 - 39 - 45, 30 - 4, 40]),
        ({"ace_split": "seeded"}, [481, 59, 59]),
    ],
)
def test_the_usual_splits_of_a_whole_release(shared, write, tmp_path, options, sizes):
    for row in (shared / "formats/ace/split-529-30-40.csv").read_text().split()[1:]:
        name = row.split(",")[1]
        write(f"{name}.sgm", "<DOC>Calm.</DOC>")
        write(f"{name}.apf.xml", "<source_file><document/></source_file>")
    splits = load_corpus(tmp_path, options=options).splits
    assert [len(windows) for windows in splits.values()] == sizes


def test_a_usual_split_is_never_replaced_for_want_of_its_lists(ace, read, write, tmp_path):
    with pytest.raises(LoregymError, match="corpus get ace2005-splits"):
        read(ace(), ace_split="529/28/40")
    for i in range(598):
        write(f"{i}.apf.xml", "")
    with pytest.raises(LoregymError, match="corpus get ace2005-splits"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            ">shelled<",
            ">bombed<",
            r"line 33, id '.*-EV1-1': the span .* is 'shelled', not 'bombed'",
        ),
        (
            '-E3-1" ROLE',
            '-E9-1" ROLE',
            r"line 35, id '.*-EV1-1': refers to '.*-E9-1', which is not defined",
        ),
        ('<anchor><charseq START="', '<anchor><charseq START="x', r"line 33, .*must be numbers"),
        (
            '<anchor><charseq START="',
            '<anchor><charseq START="99',
            r"line 33, .*not within the text",
        ),
        (' ROLE="Target"', "", r"line 35, .*has no ROLE"),
        ("anchor>", "extent>", r"line 32, .*has no <anchor>"),
        ('-E2-1" TYPE', '-E1-1" TYPE', r"line 11, .*defined twice"),
        ("<relation ", "<a>" * 60 + "<relation ", r"line 29, .*nested past the limit of 50"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_id(ace, read, old, new, message):
    path = ace()
    edit(path, old, new)
    with pytest.raises(LoregymError, match=rf"{NAME}\.apf\.xml, {message}"):
        read(path)


def test_cut_off_and_missing_files(ace, read):
    path = ace()
    path.write_text(path.read_text().partition("<anchor>")[0])
    with pytest.raises(
        LoregymError, match=r"apf\.xml, line 33, id '.*-EV1-1': the XML is broken or cut off"
    ):
        read(path)
    text = ace().with_name(f"{NAME}.sgm")
    edit(text, "</BODY>\n</DOC>", "")
    with pytest.raises(LoregymError, match=r"\.sgm, line 16, .*cut off"):
        read(path)
    text.unlink()
    with pytest.raises(LoregymError, match=r"\.sgm, is missing"):
        read(path)


@pytest.mark.parametrize(
    "subset", ['[<!ENTITY word SYSTEM "word.txt">]', '[<!ENTITY word "shelled">]', ""]
)
def test_no_xml_entity_is_expanded(ace, read, write, subset):
    write("word.txt", "shelled")
    write("apf.v5.1.1.dtd", '<!ENTITY word "shelled">')
    path = ace()
    edit(path, '.dtd">', f'.dtd" {subset}>')
    edit(path, ">shelled<", ">&word;<")
    with pytest.raises(LoregymError, match="entity 'word' is not expanded"):
        read(path)


@pytest.mark.parametrize(
    ("word", "dropped"),
    [
        ("shelled", [Adjustment.MISPLACED_TRIGGER]),
        ("Guards", [Adjustment.MISPLACED_ENTITY, Adjustment.MISPLACED_ARGUMENT]),
    ],
)
def test_wrong_offsets_are_dropped_up_to_a_share(ace, tmp_path, word, dropped):
    first, second, *_ = [ace(f"doc{number}") for number in range(10)]  # each with five spans
    edit(first, f">{word}<", ">other<")
    corpus = load_corpus(tmp_path)
    assert all(count_adjustments(corpus.windows("all"))[kind] == 1 for kind in dropped)
    assert any("doc0.apf.xml, line" in note and "not 'other'" in note for note in corpus.notes)
    edit(second, f">{word}<", ">other<")
    with pytest.raises(LoregymError, match="2 of 50 spans have wrong offsets"):
        load_corpus(tmp_path)


def test_a_document_whose_text_was_shifted_is_left_out(ace, read, tmp_path):
    first, *_ = [ace(f"doc{number}") for number in range(50)]
    edit(first.with_name("doc0.sgm"), "Port town", "The port town")
    assert {window.doc_id for window in read(tmp_path)} == {f"doc{n}" for n in range(1, 50)}


def test_an_empty_anchor_is_dropped(ace, read, events):
    path = ace()
    empty = '<anchor><charseq START="5" END="4"/></anchor>'
    edit(path, '-EV2-1">', f'-EV2-1">{empty}')
    assert events(read(path)) == BY_HEAD[:1]
    assert count_adjustments(read(path))[Adjustment.EMPTY_TRIGGER] == 1


def test_the_language_decides_where_sentences_end(ace, read):
    path = ace()
    edit(path.with_name(f"{NAME}.sgm"), "$40.", "$40 bzw. Euro.")
    assert len(read(path, language="de")) == len(read(path)) - 1
