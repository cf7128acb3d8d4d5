import json
from collections import Counter

import pytest

from loregym.corpora import load_corpus
from loregym.errors import LoregymError


@pytest.fixture
def sizes(brat, tmp_path):
    """Writes so many documents into each folder, and gives the number in train, dev and test."""

    def read(folders, splits=None):
        for number, folder in enumerate(Counter(folders).elements()):
            brat(f"They shelled the port {number} times.", name=f"{folder}/{number}")
        corpus = load_corpus(tmp_path, options={"splits": splits or {}})
        return [len(windows) for windows in corpus.splits.values()]

    return read


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ({"Test set": 2, "other": 10}, [9, 1, 2]),
        ({"TestSet": 2, "devset": 3, "other": 10}, [10, 3, 2]),
        ({"Set1_ADJ": 4, "Test Set_ADJ": 2}, [3, 1, 2]),
        ({"GE_devel": 2, "GE_test": 3, "other": 5}, [5, 2, 3]),
        ({"train": 4, "dev": 1, "test": 1, "test/staff training": 2}, [4, 1, 3]),
        ({"train": 4, "dev": 1, "GE_test": 2}, [4, 1, 2]),
        ({"train": 4, "dev": 1, "test": 2, "evaluation": 3}, [4, 1, 2]),
        ({"contest": 5, "trains": 5}, [8, 1, 1]),
    ],
)
def test_names_give_the_parts(sizes, folders, expected):
    assert sizes(folders) == expected


@pytest.mark.parametrize(
    "name", ["blood test", "staff training", "train+dev", "heldout", "eval", "tst", "unseen"]
)
def test_a_name_that_may_mean_a_split_is_asked_about_and_the_option_answers(sizes, name):
    folders = {name: 2, "staff meetings": 18}
    with pytest.raises(LoregymError, match=r"may or may not mean a split.*splits"):
        sizes(folders)
    assert sizes(folders, {"none": [name]}) == [16, 2, 2]
    assert sizes(folders, {"dev": [name], "test": ["2", "staff meetings/3.txt", "4.ann"]}) == [
        15,
        2,
        3,
    ]


def test_the_option_leaves_other_held_out_folders_held_out(sizes):
    assert sizes({"dev": 2, "june": 3, "july": 4}, {"test": ["july"]}) == [3, 2, 4]


@pytest.mark.parametrize(
    ("splits", "message"),
    [({"test": ["juli"]}, "names 'juli'"), ({"test": ["july"], "dev": ["july/"]}, "in two parts")],
)
def test_a_wrong_option_is_named(sizes, splits, message):
    with pytest.raises(LoregymError, match=message):
        sizes({"june": 3, "july": 4}, splits)


def test_a_test_file_beside_its_namesake_is_the_test_split(write, line, tmp_path):
    def records(prefix, count):
        words = ["Rebels", "shelled", "the", "old", "port"]
        return [line(f"{prefix}{i}", tokens=[*words, f"{prefix}{i}"]) for i in range(count)]

    write("news.json", records("n", 6))
    write("news_test.json", records("t", 2))
    assert [window.doc_id for window in load_corpus(tmp_path).windows("test")] == ["t0", "t1"]
    write("blood_test.json", records("b", 2))
    with pytest.raises(LoregymError, match=r"blood_test\.json: this name may or may not"):
        load_corpus(tmp_path)


RECORDS = {
    "textee": lambda name: {"doc_id": name, "tokens": [name], "event_mentions": []},
    "dygie": lambda name: {"doc_key": name, "sentences": [[name]], "events": [[]]},
    "eeqa": lambda name: {"doc_key": name, "sentence": [name], "event": []},
    "nlpcl": lambda name: {"doc_id": name, "words": [name], "golden-event-mentions": []},
}


@pytest.mark.parametrize("format", RECORDS)
@pytest.mark.parametrize(
    ("splits", "expected"),
    [
        ({"train": 4, "validation": 2, "Test": 3}, [4, 2, 3]),
        ({None: 10, "test": 3}, [9, 1, 3]),
        ({"train": 10}, [8, 1, 1]),
    ],
)
def test_a_record_may_name_its_split(tmp_path, format, splits, expected):
    records = [
        RECORDS[format](f"doc{number}") | {"split": split}
        for number, split in enumerate(Counter(splits).elements())
    ]
    (tmp_path / "corpus.json").write_text(json.dumps(records))
    corpus = load_corpus(tmp_path / "corpus.json")
    assert [len(windows) for windows in corpus.splits.values()] == expected


def test_test_joined_to_another_files_name_is_asked_about(write, line, tmp_path):
    for name in ("news", "latest"):
        write(f"{name}.json", [line(name)])
    assert load_corpus(tmp_path).unsplit
    write("newstest.json", [line("held")])
    with pytest.raises(LoregymError, match=r"newstest\.json: this name may or may not mean"):
        load_corpus(tmp_path)
