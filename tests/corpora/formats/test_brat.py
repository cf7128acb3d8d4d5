import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loregym.corpora import load_corpus, score, text_windows
from loregym.corpora.adjustments import EMPTY_SPANS, Adjustment, count_adjustments
from loregym.corpora.formats.textee import to_textee
from loregym.errors import LoregymError

SHELLED = [("Attack", "shelled", [("Target", "port")])]
TEXT = "Rebels shelled the port and the mill."
SPANS = "T1\tAttack 7 14\tshelled\nT2\tFAC 19 23\tport\nT3\tFAC 32 36\tmill\n"


@pytest.fixture
def annotated(write):
    def annotated(annotations, text=TEXT):
        write("doc.txt", text)
        return write("doc.ann", annotations)

    return annotated


@pytest.mark.parametrize(
    "text",
    [
        "Zo\u00eb and Zoe\u0308 \U0001f600\U0001f1f3\U0001f1f4 shelled the port.",
        "Title\r\n\r\nThey shelled\r\nthe port.\r\n",
        "They shelled Dr. Okafor's port.",
        "they shelled lt. col. okafor's port.",
        "They shelled the U.S. port (see Fig. 2).",
        "A re-shelled/burnt air-port.",
        "\n\n  Boom.\n\n\n\n!\n\nThey\u00a0shelled\tthe port",
    ],
)
def test_spans_are_right_in_awkward_text(brat, read, events, text):
    windows = read(brat(text))
    assert events(windows) == SHELLED
    assert not count_adjustments(windows)


@pytest.mark.parametrize("counted", [True, False])
def test_a_byte_order_mark_may_be_counted_or_not(brat, read, events, write, counted):
    path = brat("\ufeff" * counted + TEXT)
    write("doc.txt", "\ufeff" + TEXT)
    write("doc.ann", b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert events(read(path)) == SHELLED


def test_file_endings_in_capitals(brat, read, events, tmp_path):
    for path in list(brat(TEXT).parent.iterdir()):
        path.rename(path.with_suffix(path.suffix.upper()))
    assert events(read(tmp_path)) == events(read(tmp_path / "doc.TXT")) == SHELLED


def test_text_that_gained_crlf_after_it_was_annotated(brat, read, events, write):
    text = "Title\n\nThey shelled\nthe port.\n"
    path = brat(text)
    write("doc.txt", text.replace("\n", "\r\n"))
    assert events(read(path)) == SHELLED
    assert count_adjustments(read(path)) == {Adjustment.RECOUNTED: 1}


def test_offsets_in_utf16_units(annotated, read, events):
    path = annotated("T1\tAttack 3 10\tshelled\nE1\tAttack:T1\n", "\U0001f600 shelled it")
    assert events(read(path)) == [("Attack", "shelled", [])]


def test_edge_space_is_trimmed_and_a_trigger_may_have_several_words(brat, read, events):
    windows = read(brat("They opened fire on the port today.", "opened fire ", " port"))
    assert events(windows) == [("Attack", "opened fire", [("Target", "port")])]
    assert count_adjustments(windows) == {Adjustment.TRIMMED: 2}


def test_a_spans_text_may_run_over_a_line_end(brat, read, events):
    windows = read(brat("They shelled Old\nTown.", target="Old\nTown"))
    assert events(windows) == [("Attack", "shelled", [("Target", "Old Town")])]


def test_a_span_inside_a_word_is_widened_and_only_gold_keeps_its_offsets(brat, read, events):
    (window,) = read(brat("They shelled the airport."))
    assert events([window]) == [("Attack", "shelled", [("Target", "airport")])]
    assert count_adjustments([window]) == {Adjustment.WIDENED: 1}
    for gold, offsets in ((True, (20, 24)), (False, (17, 24))):
        (argument,) = to_textee(window, gold)["event_mentions"][0]["arguments"]
        assert (argument["char_start"], argument["char_end"]) == offsets


def test_an_argument_in_another_sentence_counts_against_recall_until_the_window_holds_it(
    brat, read, events
):
    path = brat("The port was quiet. Then they shelled it.")
    windows = read(path)
    assert events(windows) == [("Attack", "shelled", [])]
    assert count_adjustments(windows) == {Adjustment.ARGUMENT_OUTSIDE: 1}
    scores = score(windows, {window.id: window.events for window in windows})
    assert (scores["TC"]["recall"], scores["AC"]["gold"], scores["AC"]["recall"]) == (100, 1, 0)
    assert "loregym" not in to_textee(windows[1])
    (both,) = read(path, window_sentences=2)
    assert (events([both]), both.sentence_starts) == (SHELLED, (0, 5))


def test_a_trigger_across_sentences_counts_against_recall(brat, read):
    windows = read(brat("They opened fire. Then the port fell.", "fire. Then"))
    assert count_adjustments(windows)[Adjustment.TRIGGER_OUTSIDE] == 1
    assert score(windows, {window.id: window.events for window in windows})["TC"]["gold"] == 1


def test_every_kind_of_line(annotated, read, events):
    path = annotated(
        "E2\tReport:T4 Event:E1 \n"
        + SPANS
        + "T4\tReport 0 6\tRebels\nT5\tFAC 15 18;32 36\tthe mill\n\n"
        + "E1\tAttack:T1 Target:T2 Target2:T3 Arg0:T2 Arg1:T5\nE3\tBetween Left:T2 Right:T3\n"
        + "*\tEquiv T2 T3\n*\tEquiv T3 T5\nR1\tNear Arg1:T2 Arg2:T3\t\n"
        + "A1\tSure E1 High\nM1\tNegation E2\n"
        + "N1\tReference T2 Wiki:1\tPort\n#1\tAnnotatorNotes T1\tReally?\n"
    )
    attack = [
        ("Target", "port"),
        ("Target", "mill"),
        ("Arg0", "port"),
        ("Arg1", "the port and the mill"),
    ]
    assert events(read(path)) == [("Report", "Rebels", []), ("Attack", "shelled", attack)]
    assert count_adjustments(read(path)) == {
        Adjustment.EVENT_ARGUMENT: 1,
        Adjustment.NO_TRIGGER: 1,
        Adjustment.RELATION: 3,
        Adjustment.ATTRIBUTE: 4,
        Adjustment.ROLE_MERGED: 1,
        Adjustment.JOINED: 1,
    }
    assert "argument that is an event (1)" in load_corpus(path).notes[-1]


def test_only_the_a1_file_gives_entities(write, read, events):
    write("doc.a1", "T2\tFAC 19 23\tport\n")
    write(
        "doc.a2",
        "T1\tAttack 7 14\tshelled\nT3\tFAC 32 36\tmill\nE1\tAttack:T1 Target:T2 Target2:T3\n",
    )
    (window,) = read(write("doc.txt", TEXT))
    assert events([window]) == [("Attack", "shelled", [("Target", "port"), ("Target", "mill")])]
    assert [window.text(entity.span) for entity in window.entities] == ["port"]


@pytest.mark.parametrize("empty", ["6 6\t", "6 6", "6 7\t ", "37 37\t"])
def test_a_span_on_no_word_is_dropped(annotated, read, events, empty):
    lines = f"T4\tFAC {empty}\nT5\tAttack {empty}\nE1\tAttack:T1 Target:T2 Tool:T4\nE2\tAttack:T5"
    (window,) = read(annotated(SPANS + lines))
    assert (events([window]), window.unreachable) == (SHELLED, ())
    assert [count_adjustments([window])[kind] for kind in EMPTY_SPANS] == [1, 1, 1]


def test_a_few_empty_files_are_documents_with_no_events(brat, write, tmp_path):
    for number in range(3):
        brat(f"{TEXT} {number}", name=f"doc{number}")
    for name, text in (("calm", "Nothing happened."), ("blank", "")):
        write(f"{name}.txt", text)
        write(f"{name}.ann", "\r\n")
    corpus = load_corpus(tmp_path)
    assert {"calm", "blank"} < {window.doc_id for window in corpus.windows("all")}
    assert "empty_files" in corpus.notes[0] and corpus.notes[0].endswith("calm.ann.")


@pytest.mark.parametrize(("name", "lines"), [("doc.ann", SPANS), ("doc.a2", "")])
def test_entities_alone_or_an_empty_a2_are_true_negatives(write, read, name, lines):
    write("doc.txt", TEXT)
    (window,) = read(write(name, lines), empty_files="unlabelled")
    assert window.events == ()


@pytest.mark.parametrize(
    ("first", "second", "roles"),
    [
        ("Attack:T1 Target2:T2", "Attack:T1 Target:T2", {"Target"}),
        ("Attack:T1 Target_2:T2", "Fire:T1 Target:T2", {"Target"}),
        ("Attack:T1 Target1:T2", "Attack:T1 Target:T2", {"Target"}),
        ("Attack:T1 Site1:T2 Site2:T3", "Fire:T1 Site:T2", {"Site", "Site1", "Site2"}),
        ("Attack:T1 CO2:T2", "Attack:T1 Arg0:T2 Arg1:T3", {"CO2", "Arg0", "Arg1"}),
    ],
)
def test_the_whole_corpus_tells_whether_a_number_is_a_repeat(write, read, first, second, roles):
    for name, event in (("train/a", first), ("test/b", second)):
        write(f"{name}.txt", f"{TEXT} {name}")
        folder = write(f"{name}.ann", f"{SPANS}E1\t{event}\n").parents[1]
    found = [event for window in read(folder) for event in window.events]
    assert {role for event in found for _, role in event.arguments} == roles


@pytest.mark.parametrize(
    ("line", "dropped"),
    [
        ("R1\tNear Arg1:T2 Arg2:T9", Adjustment.RELATION),
        ("R1\tNear Arg", Adjustment.RELATION),
        ("*\tEquiv T2 T9", Adjustment.RELATION),
        ("A1", Adjustment.ATTRIBUTE),
        ("M1\tNegation E9", Adjustment.ATTRIBUTE),
        ("X1\tWhat", Adjustment.STRAY_LINE),
        ("The rest of a note", Adjustment.STRAY_LINE),
        ("Eppendorf tube", Adjustment.STRAY_LINE),
        ("Add 5 ml", Adjustment.STRAY_LINE),
    ],
)
def test_a_line_that_no_score_reads_is_never_an_error(annotated, read, events, line, dropped):
    windows = read(annotated(f"{SPANS}{line}\nE1\tAttack:T1 Target:T2\n"))
    assert (events(windows), count_adjustments(windows)) == (SHELLED, {dropped: 1})


def test_the_language_decides_where_sentences_end(brat, read, events):
    path = brat("Sie shelled bzw. Truppen trafen den port.")
    assert events(read(path, language="de")) == SHELLED != events(read(path))
    with pytest.raises(LoregymError, match="unknown language 'german'"):
        read(path, language="german")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("T4\tPER 1 7\tRebels", "'T4': the span 1 7 is 'ebels ', not 'Rebels'"),
        ("T4\tPER 6 0\tRebels", "'T4': the span 6 0 is '', not 'Rebels'"),
        ("T4\tPER 90 96\tRebels", "'T4': the span 90 96 is past the 37 characters"),
        ("T4\tPER 0 6\tReb", "'T4': the span 0 6 is 'Rebels', not 'Reb'"),
        ("T4\tPER 0", "'T4': expected TYPE START END.*cut off"),
        ("T2\tPER 0 6\tRebels", "'T2': this id is already defined at .*line 2"),
        ("E1\tAttack:T1 Target:T9", "'E1': refers to 'T9', which is not defined"),
        ("E1\tAttack:T1 Cause:E9", "'E1': refers to 'E9'"),
        ("E1\tAttack:T9", "'E1': refers to 'T9'"),
        ("E1\tAttack:E1", "'E1': its trigger 'E1' is not"),
        ("E1\tAttack:T1 Targ", "'E1': expected TYPE:TRIGGER"),
        ("E1\tAtta", "'E1': expected TYPE:TRIGGER"),
        ("E", "'E': expected TYPE:TRIGGER"),
        ("4\tPER 0 6\tRebels", "'4': the id of a span or an event must start with T or E"),
        ("e1\tAttack:T1", "'e1': the id of a span or an event"),
    ],
)
def test_a_fault_is_named_with_its_file_line_and_id(annotated, read, last, message):
    with pytest.raises(LoregymError, match=rf"doc\.ann, line 4, id {message}"):
        read(annotated(SPANS + last))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a " * 1_000_001, "past the limit of 2,000,000"),
        ("caf\u00e9".encode("latin-1"), "not UTF-8"),
    ],
    ids=["document", "encoding"],
)
def test_text_past_a_limit_is_refused(annotated, read, text, message):
    with pytest.raises(LoregymError, match=rf"doc\.txt.*{message}"):
        read(annotated("", text), empty_files="negative")


WORDS = [
    "Dr.",
    "port",
    "U.S.",
    "IL-2",
    "don't",
    "\u00e9t\u00e9",
    "\U0001f600",
    "\u6e2f",
    "3.5",
    "(",
    ".",
    '"',
    "?",
]
TEXTS = st.lists(
    st.sampled_from([*WORDS, " ", " ", "\n", "\r\n", "\n\n", "\u00a0"]), max_size=25
).map("".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TEXTS, st.data())
def test_any_span_is_covered_or_counted_and_never_moves_a_token(annotated, read, text, data):
    text = f"Go {text}"
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    quoted = " ".join(text[start:end].split())
    windows = read(annotated(f"T1\tX {start} {end}\t{quoted}\nE1\tX:T1\n", text))
    assert [w.token_offsets for w in windows] == [
        w.token_offsets for w in text_windows("doc", text)
    ]
    assert "".join(token for window in windows for token in window.tokens) == "".join(text.split())
    assert sum(len(window.events) + len(window.unreachable) for window in windows) == bool(quoted)
    for window in windows:
        for event in window.events:
            first, last = window.characters(event.trigger)
            assert text[slice(*window.gold_offsets[0])] == text[start:end].strip()
            assert text[start:end].strip() in text[first:last]
            assert (text[first:last] != text[start:end].strip()) == count_adjustments(windows)[
                Adjustment.WIDENED
            ]
