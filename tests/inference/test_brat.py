import re

import loregym
from loregym.corpora import load_corpus
from loregym.inference import brat

TEXT = "\U0001f600 Hi.\r\n\r\nAda\r\n  von Li gave Bo and Cy low\tdoses.\n"
ARGUMENTS = [
    ("Ada\r\n  von Li", "Arg0"),
    ("Bo", "A"),
    ("Cy", "A"),
    ("low\tdoses", "Treatment.Dose"),
    ("low\tdoses", "Treatment Dose"),
    ("doses", "\u85ac 2"),
]
EVENTS = [[("gave", "Life:Give"), *ARGUMENTS], [("gave", "Life.Give")]]


def read_back(folder):
    """Each document's events, with the text of each span."""
    found = {}
    for window in load_corpus(folder).windows("all"):
        text = (folder / f"{window.doc_id}.txt").read_bytes().decode()
        for trigger, kind, arguments in window.events:
            spans = [
                (text[slice(*window.characters(span))], label)
                for span, label in ((trigger, kind), *arguments)
            ]
            found.setdefault(window.doc_id, []).append(sorted(spans))
    return {name: sorted(events) for name, events in found.items()}


def test_a_brat_folder_reads_back_to_the_same_events_and_labels(reciter, tmp_path):
    files = {"train/x.txt": TEXT, "train_x.txt": TEXT, ".hidden": TEXT, "empty.txt": ""}
    (tmp_path / "train").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    out = tmp_path / "brat"
    loregym.write_events(
        reciter(TEXT, EVENTS), *(tmp_path / name for name in files), out=out, format="brat"
    )

    assert read_back(out) == dict.fromkeys(
        ("train_x", "train_x_2", "_hidden"), sorted(map(sorted, EVENTS))
    )
    assert (out / "train_x.txt").read_bytes() == TEXT.encode()
    assert (out / "empty.txt").read_text() == (out / "empty.ann").read_text() == ""
    annotations = (out / "train_x.ann").read_text(encoding="utf-8")
    assert "\tEntity 9 12;16 22\tAda von Li\n" in annotations
    assert re.search(r" A:T\d+ .*A2:T\d+", annotations)
    declared = set(
        re.findall(r"[\w-]+", re.sub("#.*", "", (out / "annotation.conf").read_text()), re.ASCII)
    )
    used = set(re.findall(r"(\S+):T\d", annotations)) - {"A2"}
    assert len(used) == 7
    assert used <= declared


def test_entities_keep_their_types_and_are_linked(reciter, tmp_path):
    agent = reciter(
        "Ada left.", [[("left", "Move"), ("Ada", "Mover")]], [("Ada", "PER:Individual")]
    )
    loregym.write_events(agent, text="Ada left.", out=tmp_path, format="brat")
    expected = "T1\tPER_Individual 0 3\tAda\nT2\tMove 4 8\tleft\nE1\tMove:T2 Mover:T1\n"
    assert (tmp_path / "text.ann").read_text() == expected
    assert "\nMove\tMover*:<ENTITY>\n" in (tmp_path / "annotation.conf").read_text()
    assert load_corpus(tmp_path).windows("all")[0].entities == (((0, 1), "PER:Individual"),)


def test_a_long_text_is_written_in_parts_and_overwriting_leaves_no_old_part(
    reciter, tmp_path, monkeypatch
):
    monkeypatch.setattr(brat, "PART_TOKENS", 6)
    agent, text = reciter("Ada left.", [[("left", "Move")]]), "Ada left. " * 5
    loregym.write_events(agent, text=text, out=tmp_path, format="brat")
    move = [("left", "Move")]
    assert read_back(tmp_path) == {"text": [move] * 2, "text--2": [move] * 2, "text--3": [move]}
    assert (
        "".join((tmp_path / f"text{part}.txt").read_text() for part in ("", "--2", "--3")) == text
    )
    loregym.write_events(agent, text="Ada left.", out=tmp_path, format="brat", overwrite=True)
    assert read_back(tmp_path) == {"text": [move]}
