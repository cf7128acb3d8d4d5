import logging
import subprocess
import sys

import gymnasium as gym
import pytest

import loregym
from loregym.corpora import load_corpus
from loregym.errors import LoregymError


@pytest.fixture
def lines(line):
    def documents(prefix, count, **changes):
        names = [f"{prefix}{i}" for i in range(count)]
        words = ["Rebels", "shelled", "the", "old", "port"]
        return [line(name, tokens=[*words, name], **changes) for name in names]

    return documents


def names(corpus):
    return {part: {window.doc_id for window in windows} for part, windows in corpus.splits.items()}


def sizes(corpus):
    return [len(own) for own in names(corpus).values()]


@pytest.mark.parametrize(
    "files",
    [
        ("train.json", "dev.json", "test.json"),
        ("train.w1.oneie.json", "val.w1.oneie.json", "test.w1.oneie.json"),
        ("GE_Training_data/a.jsonl", "GE_devel_data/a.jsonl", "GE_test_data/a.jsonl"),
    ],
)
def test_a_folder_keeps_its_parts(write, lines, tmp_path, files):
    for name, prefix in zip(files, "abc", strict=True):
        write(name, lines(prefix, 1))
    write("._train.json", b"\x00\x05\x16\x07")
    corpus = load_corpus(tmp_path)
    assert (names(corpus), corpus.notes) == ({"train": {"a0"}, "dev": {"b0"}, "test": {"c0"}}, ())


def test_without_a_labelled_test_part_devel_becomes_test(brat, write, tmp_path):
    for name in [*(f"train/{i}" for i in range(20)), "devel/held"]:
        brat(f"They shelled the port of {name}.", name=name)
    write("test/blind.txt", "No answers.")
    write("test/blind.a1", "")
    corpus = load_corpus(tmp_path)
    assert sizes(corpus) == [18, 2, 1] and names(corpus)["test"] == {"held"}
    assert "blind.txt" in corpus.notes[0] and "its dev part is test" in corpus.notes[1]


def test_a_test_file_without_events_is_unlabelled(write, lines, tmp_path):
    write("train.json", lines("a", 10))
    write("dev.json", lines("b", 2))
    write("test.json", lines("c", 5, event_mentions=[]))
    corpus = load_corpus(tmp_path)
    assert sizes(corpus) == [9, 1, 2] and "5 windows are left out" in corpus.notes[0]


def test_without_a_dev_part_test_stays(write, lines, tmp_path):
    write("train.json", lines("a", 10))
    write("test.json", lines("c", 5))
    corpus = load_corpus(tmp_path)
    assert sizes(corpus) == [9, 1, 5] and "no dev part" in corpus.notes[0]


def test_what_lies_beside_held_out_folders_is_train_and_growth_moves_nothing(brat, tmp_path):
    for i, name in enumerate(("a", "b", "dev/c", "Test/d")):
        brat(f"They shelled the port {i} times.", name=name)
    assert names(load_corpus(tmp_path)) == {"train": {"a", "b"}, "dev": {"c"}, "test": {"d"}}
    brat("They shelled the port again.", name="drafts/e")
    brat("They shelled the port 3 times.", name="copy")
    corpus = load_corpus(tmp_path)
    assert names(corpus) == {"train": {"a", "b", "drafts/e"}, "dev": {"c"}, "test": {"d"}}
    assert "Read as train" in corpus.notes[0] and corpus.notes[1].endswith(
        "dev or test: 1 windows."
    )


def test_a_file_of_everything_beside_a_test_file_leaks_nothing(write, line, tmp_path):
    words = ["Rebels", "shelled", "the", "old", "port"]
    records = [line(f"w{i}", doc_id=f"d{i // 2}", tokens=[*words, str(i)]) for i in range(24)]
    write("all.json", records)
    write("test.json", records[:3])
    train, dev, test = ({w.id for w in own} for own in load_corpus(tmp_path).splits.values())
    assert (test, train | dev) == ({"w0", "w1", "w2"}, {f"w{i}" for i in range(3, 24)})


def test_a_corpus_with_no_split_gets_one_by_document_in_any_order(write, line):
    records = [line(f"d{i}-{j}", doc_id=f"d{i}") for i in range(30) for j in range(2)]
    corpus = load_corpus(write("a.json", records))
    assert sizes(corpus) == [24, 3, 3] and "fixed seed" in corpus.notes[0]
    assert names(load_corpus(write("b.json", records[::-1]))) == names(corpus)


@pytest.mark.parametrize("labelled", range(3))
def test_a_tiny_corpus_keeps_events_to_train_on(write, line, lines, labelled):
    records = lines("d", 3, event_mentions=[])
    records[labelled] = line(f"d{labelled}")
    assert names(load_corpus(write("a.json", records)))["train"] == {f"d{labelled}"}


def test_each_made_split_has_events_where_there_are_enough(write, line, lines):
    records = lines("d", 12, event_mentions=[])
    records[:3] = lines("d", 3)
    corpus = load_corpus(write("a.json", records))
    assert [sum(len(window.events) > 0 for window in part) for part in corpus.splits.values()] == [
        1,
        1,
        1,
    ]


def test_files_that_are_passed_over_are_named(write, lines, tmp_path):
    for name in ("train", "dev", "test", "all"):
        write(f"{name}.json", lines(name, 1))
    write("labels.json", '["Attack"]')
    first, second = load_corpus(tmp_path).notes
    assert "labels.json" in first and "all.json" in second


def test_ids_may_repeat_across_parts_but_not_within_one(write, lines, tmp_path):
    for name in ("train", "dev", "test"):
        write(f"{name}.json", lines("w", 1))
    assert [window.id for window in load_corpus(tmp_path).windows("all")] == [
        "w0",
        "dev/w0",
        "test/w0",
    ]
    write("train.copy.json", lines("w", 1))
    with pytest.raises(
        LoregymError, match=r"train\.json: window 'w0' is already in .*train\.copy\.json"
    ):
        load_corpus(tmp_path)


def test_wrong_and_empty_splits(write, lines):
    corpus = load_corpus(write("a.json", lines("d", 1)))
    with pytest.raises(LoregymError, match="unknown split 'valid'"):
        corpus.windows("valid")
    with pytest.raises(LoregymError, match=r"the dev split of .*a\.json is empty"):
        corpus.windows("dev")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pheee"], "unknown corpus 'pheee'.*embedded, phee, genia2013, cg2013"),
        (["no/such.json"], "unknown corpus 'no/such.json'"),
        ([""], "unknown corpus ''"),
        ([3], "not 3"),
        (["phee:6"], "phee has no split '6'"),
        (["cg2013:2"], "cg2013 has no split '2'"),
        (["genia2013"], "run `loregym corpus get genia2013`"),
        (["empty"], "empty has no corpus files"),
        (["empty.json"], "empty.json is empty or in no known format"),
        (["plain.txt"], r"plain.txt has no \.ann or \.a2 file"),
        (["odd"], r"train\.json is empty or in no known format"),
        (["a.json", "conll"], "unknown format 'conll'"),
        (["a.json", "brat"], r"a.json has no \.ann or \.a2 file"),
        (["phee", "brat"], "applies only to a corpus given by its path"),
        (["a.json", None, {"window": 2}], "wrong corpus option window: .*window_sentences"),
        (["a.json", None, {"window_sentences": 0}], "wrong corpus option window_sentences"),
        (["a.json", None, {"mentions": "extent"}], "option mentions does not apply"),
        (["phee", None, {"window_sentences": 2}], "option window_sentences does not apply to phee"),
    ],
)
def test_a_wrong_request_is_named(write, lines, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write("a.json", lines("d", 1))
    write("odd/train.json", [{"text": "x"}])
    for name in ("empty/README.md", "empty.json", "plain.txt"):
        write(name, "")
    with pytest.raises(LoregymError, match=message):
        load_corpus(*arguments)


def test_the_env_takes_a_path_with_options_and_tells_its_notes_once(brat, caplog):
    path = brat("The port was quiet. Then they shelled it.")
    with caplog.at_level(logging.WARNING, "loregym"):
        for _ in range(2):
            gym.make("EventExtraction-v0", corpus=path, format="brat").reset(seed=0)
    assert caplog.text.count("no split") == caplog.text.count("count against recall") == 1
    for sentences, recall in ((1, 0), (2, 100)):
        options = {"window_sentences": sentences}
        scores = loregym.evaluate("expert", corpus=path, split="all", corpus_options=options)
        assert (scores["TC"]["f1"], scores["AC"]["recall"]) == (100, recall)


def test_token_formats_import_neither_spacy_nor_torch(write, lines):
    code = (
        "import sys; from loregym.evaluation.corpus_stats import corpus_stats;"
        "from loregym.corpora import load_corpus; corpus_stats(load_corpus(sys.argv[1]));"
        "assert not {'spacy', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, write("a.json", lines("d", 1))], check=True)
