"""Faults of public corpora and of ordinary use, each in a small model-written corpus."""

from pathlib import Path

import pytest

import loregym
from loregym.corpora import load_corpus
from loregym.corpora.adjustments import Adjustment, count_adjustments
from loregym.errors import LoregymError

CASES = Path(__file__).with_name("cases")
RECALL = [("Recall", "recalled", [("Agent", "Velmar Foods")])]


def documents(name, **options):
    corpus = load_corpus(CASES / name, options=options)
    return {part: {window.doc_id for window in windows} for part, windows in corpus.splits.items()}


@pytest.mark.parametrize(
    ("name", "dropped"),
    [
        ("dangling-note", Adjustment.ATTRIBUTE),
        ("dangling-normalisation", Adjustment.ATTRIBUTE),
        ("stray-line", Adjustment.STRAY_LINE),
        ("empty-span", Adjustment.EMPTY_TRIGGER),
    ],
)
def test_one_bad_line_is_dropped_and_counted(read, events, name, dropped):
    windows = read(CASES / name)
    assert events(windows) == RECALL
    assert count_adjustments(windows) == {dropped: 1}


def test_a_stray_line_is_reported_with_its_file_and_number():
    assert load_corpus(CASES / "stray-line").notes[0].endswith("a.ann, line 4.")


def test_an_empty_trigger_does_not_count_against_the_expert():
    assert loregym.evaluate("expert", corpus=CASES / "empty-span", split="all")["TC"]["f1"] == 100


def test_events_as_spans(read, events):
    path = CASES / "events-as-spans"
    note = load_corpus(path).notes[0]
    assert "no E lines" in note and '{"event_types": ["EVENT"]}' in note
    (window,) = read(path, event_types=["EVENT"])
    assert events([window]) == [("EVENT", "sank", []), ("EVENT", "swam", [])]
    assert window.entities == ()
    with pytest.raises(LoregymError, match=r"names 'Event', and no span.*: EVENT"):
        read(path, event_types=["Event"])


def test_not_yet_annotated():
    with pytest.raises(LoregymError, match=r'4 of 6 .*"unlabelled".*"negative"'):
        documents("not-yet-annotated")
    assert documents("not-yet-annotated", empty_files="unlabelled")["train"] == {"d0", "d1"}
    assert len(set().union(*documents("not-yet-annotated", empty_files="negative").values())) == 6


def test_numbered_roles(read, events):
    arguments = [("Drug1", "Warfarin"), ("Drug2", "aspirin")]
    assert events(read(CASES / "numbered-roles")) == [("Interaction", "inhibits", arguments)]


def test_no_article_is_in_two_splits():
    corpus = load_corpus(CASES / "nlpcl-article-leak")
    train, dev, test = ({w.id.rpartition("_")[0] for w in part} for part in corpus.splits.values())
    assert dev and test and not (train & dev or train & test or dev & test)


def test_a_test_folder_or_file_is_the_test_split():
    assert documents("test-folder-pooled")["test"] == {"e", "f"}
    assert documents("test-file-pooled")["test"] == {"t0", "t1"}


def test_a_copy_in_two_splits_is_left_out_of_train():
    splits = documents("copy-in-two-splits")
    assert (splits["train"], splits["test"]) == ({"a1", "a2"}, {"a0 (copy)", "c0"})
    assert "'a0'" in load_corpus(CASES / "copy-in-two-splits").notes[0]
