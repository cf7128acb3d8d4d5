"""CASIE's reader on articles of our own, and the real corpus against published counts."""

import pytest

from loregym.corpora import load_corpus
from loregym.corpora.adjustments import Adjustment, count_adjustments
from loregym.corpora.catalog.casie import load_casie
from loregym.corpora.options import Options
from loregym.errors import LoregymError
from loregym.evaluation.corpus_stats import corpus_stats

TEXT = "Thieves stole files. Later they stole passwords from Lind Bank."
SECOND_THEFT = 32  # where "stole" stands the second time


def quoted(words, shift=0, role=None, start=None):
    start = (TEXT.index(words) if start is None else start) + shift
    span = {"text": words, "startOffset": start, "endOffset": start + len(words)}
    return span | {"type": "Data", "role": {"type": role}} if role else span


def breach(trigger, *arguments):
    event = {"type": "Attack", "subtype": "Databreach", "nugget": trigger}
    return event | {"argument": arguments} if arguments else event


@pytest.fixture
def casie(write, tmp_path):
    """The splits of a folder in CASIE's layout, whose training article has these events."""

    def casie(*events, **options):
        article = {"content": TEXT, "cyberevent": {"hopper": [{"events": events}]}}
        for name in ("1", "2", "3", "unlisted"):
            write(f"annotation/{name}.json", [article])
        write("annotation/._1.json", b"\x00")
        for split, name in (("train", "2"), ("dev", "3"), ("test", "1")):
            write(f"textee_splits/split4/{split}.txt", f"{name}.txt\n")
        return load_casie(tmp_path, 4, Options(**options))

    return casie


def test_articles_have_textees_splits_and_labels_and_no_entities(casie, events):
    splits = casie(breach(quoted("stole"), quoted("files", role="Compromised-Data")))
    ids = [[window.id for window in windows] for windows in splits.values()]
    assert ids == [["2_0", "2_1"], ["3_0", "3_1"], ["1_0", "1_1"]]
    assert events(splits["train"]) == [
        ("Attack:Databreach", "stole", [("Compromised-Data", "files")])
    ]
    assert not any(window.entities for window in splits["train"])


@pytest.mark.parametrize("shift", [-2, 0, 1, 12])
def test_a_span_goes_to_the_nearest_place_that_has_its_quoted_text(casie, shift):
    trigger = quoted("stole", shift, start=SECOND_THEFT)
    first, second = casie(breach(trigger, quoted("Lind Bank", shift, "Victim")))["train"]
    assert not first.events
    assert second.gold_offsets == ((32, 37), (53, 62))
    assert count_adjustments([first, second])[Adjustment.MOVED] == (2 if shift else 0)


def test_a_quote_that_the_article_lacks_is_dropped_and_counted(casie, events):
    lost_argument = quoted("Borg", role="Victim", start=0)
    train = casie(breach(quoted("leaked", start=8)), breach(quoted("stole"), lost_argument))[
        "train"
    ]
    assert events(train) == [("Attack:Databreach", "stole", [])]
    assert count_adjustments(train) == {
        Adjustment.MISPLACED_TRIGGER: 1,
        Adjustment.MISPLACED_ARGUMENT: 1,
        Adjustment.RELATION: 1,
    }


@pytest.mark.parametrize(("sentences", "unreachable"), [(1, 1), (2, 0)])
def test_longer_windows_reach_an_argument_in_another_sentence(casie, sentences, unreachable):
    event = breach(quoted("stole"), quoted("Lind Bank", role="Victim"))
    first, *_ = casie(event, window_sentences=sentences)["train"]
    assert len(first.unreachable) == unreachable


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["casie"], "run `loregym corpus get casie`"),
        (["casie:6"], "casie has no split '6'"),
        (["casie", None, {"language": "de"}], "option language does not apply to casie"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(LoregymError, match=message):
        load_corpus(*arguments)


@pytest.mark.slow
def test_the_real_corpus_has_textees_counts_and_a_high_ceiling(shared):
    stats = corpus_stats(load_corpus("casie"), "test")
    splits = stats["splits"].values()
    assert [split["documents"] for split in splits] == [701, 149, 149]
    # TextEE counts 5,980, 1,221 and 1,268. It drops 9 more, which miss its tokens.
    assert [split["events"] for split in splits] == [5980 + 3, 1221 + 6, 1268]
    roles = stats["schema"]["roles"]
    assert (len(roles), len(set().union(*roles.values()))) == (5, 26)
    assert stats["expert"]["TC"]["f1"] == 100
    assert stats["expert"]["AC"]["f1"] >= 98
    last_test = load_corpus("casie:5").windows("test")
    assert sum(len(window.events) for window in last_test) == 1350
