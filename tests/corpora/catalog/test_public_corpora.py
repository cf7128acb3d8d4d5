"""The catalog's corpora and the formats' samples, against counts that others have published."""

import gymnasium as gym
import pytest

import loregym
from loregym.corpora import load_corpus, read_textee, score
from loregym.corpora.conversion import convert
from loregym.evaluation.corpus_stats import corpus_stats

SAMPLES = [
    "formats/brat",
    "formats/brat/080-event-annotation.ann",
    "formats/nlpcl",
    "formats/nlpcl/aug1.json",
    "formats/nlpcl/aug2.json",
    "formats/nlpcl/aug3.json",
    "formats/oneie/geneva-sample.json",
    "formats/textee/phee-dev-200.json",
    "formats/textee/phee-dev-200.perturbed.json",
    "phee/eeqa/dev.json",
]
OPTIONS = {"formats/brat": {"empty_files": "negative"}}


def test_phee_split_1_has_textees_keys(shared):
    corpus = load_corpus("phee")
    assert [len(windows) for windows in corpus.splits.values()] == [2897, 965, 965]
    scores = score(corpus.windows("test"), {})
    assert [scores[metric]["gold"] for metric in ("TC", "AI", "AC", "AC+")] == [
        1003,
        4263,
        5131,
        5148,
    ]


def test_phee_windows_are_those_that_textee_writes(shared):
    own = {window.id: window for window in load_corpus("phee").windows("all")}
    for window in read_textee(shared / "formats/textee/phee-dev-200.json"):
        scores = score([window], {window.id: own[window.id].events})
        assert own[window.id].tokens == window.tokens
        assert all(row["matched"] == row["gold"] == row["predicted"] for row in scores.values())


@pytest.mark.slow
def test_each_phee_split_has_other_test_sentences(shared):
    first, second = (
        {window.id for window in load_corpus(name).windows("test")} for name in ("phee:1", "phee:2")
    )
    assert len(second) == 965 and first != second


@pytest.mark.parametrize(
    ("split", "counts"),
    [("train", (420, 4077, 3921)), ("dev", (105, 950, 858)), ("test", (139, 974, 881))],
)
@pytest.mark.slow
def test_genia_split_1_has_textees_counts(shared, split, counts):
    stats = corpus_stats(load_corpus("genia2013"), split)
    assert (stats["windows"], stats["events"], stats["arguments"]) == counts
    assert {"Theme", "Theme2"} <= set(stats["schema"]["roles"]["Binding"])
    assert list(stats["schema"]["entity_roles"]) == ["Protein"]


@pytest.mark.slow
def test_cg_has_every_event_and_a_made_split(shared):
    corpus = load_corpus("cg2013")
    stats = corpus_stats(corpus)
    assert (stats["documents"], stats["events"], len(stats["schema"]["roles"])) == (400, 11718, 40)
    assert len({role for roles in stats["schema"]["roles"].values() for role in roles}) == 9
    event_lines = [
        line
        for path in shared.glob("cg2013/*/*.a2")
        for line in path.read_text().splitlines()
        if line[0] == "E"
    ]
    written = sum(line.count(":") - 1 for line in event_lines)
    assert stats["arguments"] + stats["dropped"]["argument that is an event"] == written
    assert {w.doc_id for w in corpus.windows("test")} == {
        path.stem for path in shared.glob("cg2013/devel/*")
    }
    assert "its dev part is test" in corpus.notes[0]


@pytest.mark.parametrize("name", ["genia2013", "cg2013"])
def test_the_experts_ceiling(shared, name):
    stats = corpus_stats(load_corpus(name), "test")
    for expert in ("expert", "expert_with_gold_entities"):
        assert stats[expert]["TC"]["f1"] >= 97 and stats[expert]["AC"]["f1"] >= 95


def test_the_ceiling_is_what_the_expert_scores_through_the_env(shared):
    played = loregym.evaluate("expert", corpus="cg2013", split="dev")
    assert played == corpus_stats(load_corpus("cg2013"), "dev")["expert"]


@pytest.mark.parametrize("sample", SAMPLES)
def test_every_sample_makes_an_env(shared, sample):
    env = gym.make("EventExtraction-v0", corpus=shared / sample, corpus_options=OPTIONS.get(sample))
    assert env.reset(seed=0)[0] in env.observation_space


@pytest.mark.parametrize("sample", [*SAMPLES, "genia2013", "cg2013"])
@pytest.mark.slow
def test_converting_and_reading_back_changes_nothing(shared, tmp_path, sample):
    corpus = load_corpus(shared / sample if "/" in sample else sample, options=OPTIONS.get(sample))
    convert(corpus, "all", tmp_path / "out.json")
    assert load_corpus(tmp_path / "out.json").splits == corpus.splits
