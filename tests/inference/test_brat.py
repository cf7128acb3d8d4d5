import re
from dataclasses import replace

import loregym
from loregym.corpora import Argument, Event, Schema, Span, load_corpus
from loregym.corpora.formats.brat.draft_mark import annotation_digest
from loregym.corpora.text.streaming import passages
from loregym.inference import brat
from loregym.inference.extractor import Finding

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


def accept(folder, names="*"):
    """Delete the mark from each draft, as brat does when its span is deleted."""
    for path in folder.glob(f"{names}.ann"):
        path.write_bytes(re.sub(rb"(?m)^(T0|#1)\t.*\n", b"", path.read_bytes()))


def read_back(folder):
    """Each accepted document's events, with the text of each span."""
    accept(folder)
    found = {}
    # One by one, since a corpus holds a repeated text once.
    paths = [path for path in folder.glob("*.ann") if path.stat().st_size]
    for window in (window for path in paths for window in load_corpus(path).windows("all")):
        text = (folder / f"{window.doc_id}.txt").read_bytes().decode()
        for trigger, kind, arguments in window.events:
            spans = [
                (text[slice(*window.characters(span))], label)
                for span, label in ((trigger, kind), *arguments)
            ]
            found.setdefault(window.doc_id, []).append(sorted(spans))
    return {name: sorted(events) for name, events in found.items()}


def test_a_brat_folder_reads_back_to_the_same_events_and_labels(reciter, tmp_path):
    files = {"train/x.txt": TEXT, "train_x.txt": TEXT + "Bye.", "empty.txt": ""}
    (tmp_path / "train").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    out = tmp_path / "brat"
    loregym.write_events(reciter(TEXT, EVENTS), tmp_path, out=out, format="brat")

    assert read_back(out) == dict.fromkeys(("train_x", "train_x_2"), sorted(map(sorted, EVENTS)))
    assert (out / "train_x_2.txt").read_bytes() == TEXT.encode()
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
    accept(tmp_path)
    expected = "T1\tPER_Individual 0 3\tAda\nT2\tMove 4 8\tleft\nE1\tMove:T2 Mover:T1\n"
    assert (tmp_path / "text.ann").read_text() == expected
    assert "\nMove\tMover*:<ENTITY>\n" in (tmp_path / "annotation.conf").read_text()
    assert load_corpus(tmp_path).windows("all")[0].entities == (((0, 1), "PER:Individual"),)


def test_a_long_text_is_written_in_parts_and_overwriting_leaves_no_old_part(
    reciter, tmp_path, monkeypatch
):
    monkeypatch.setattr("loregym.inference.parts.PART_TOKENS", 6)
    names = ("Ada", "Bo", "Cy", "Di", "Ed")
    text = "".join(f"{name} left. " for name in names)
    agent = reciter(text, [[(f"{name} left", "Move")] for name in names])
    loregym.write_events(agent, text=text, out=tmp_path, format="brat")
    moves = [[(f"{name} left", "Move")] for name in names]
    assert read_back(tmp_path) == {"text": moves[:2], "text--2": moves[2:4], "text--3": moves[4:]}
    assert (
        "".join((tmp_path / f"text{part}.txt").read_text() for part in ("", "--2", "--3")) == text
    )
    loregym.write_events(agent, text="Ada left.", out=tmp_path, format="brat", overwrite=True)
    assert read_back(tmp_path) == {"text": moves[:1]}


def test_a_draft_is_marked_with_the_digest_of_its_annotations(reciter, tmp_path):
    agent = reciter("Ada left.", [[("left", "Move")]])
    loregym.write_events(agent, text="\n Ada left.", out=tmp_path, format="brat")
    mark, note, *lines = (tmp_path / "text.ann").read_text().splitlines()
    assert mark == "T0\tUnreviewed 2 5\tAda"
    assert lines == ["T1\tMove 6 10\tleft", "E1\tMove:T1"]
    assert note == f"#1\tAnnotatorNotes T0\tloregym draft {annotation_digest(lines)}"
    assert "\nUnreviewed\n\n[relations]" in (tmp_path / "annotation.conf").read_text()


def test_a_triggers_span_is_written_once_for_each_type(tmp_path):
    (passage,) = passages("a", ["Ada hit Bo"])
    events = (
        Event(Span(1, 2), "Hit", (Argument(Span(0, 1), "Theme"),)),
        Event(Span(1, 2), "Hit", (Argument(Span(2, 3), "Theme"),)),
        Event(Span(1, 2), "Harm"),
    )
    window = replace(passage.window, events=events)
    folder = brat.BratFolder(tmp_path, Schema.from_windows([window]), {})
    folder.add(Finding(passage._replace(window=window), None))
    folder.finish()
    lines = (tmp_path / "a.ann").read_text().splitlines()
    assert [line for line in lines if line.endswith("hit")] == [
        "T1\tHit 4 7\thit",
        "T4\tHarm 4 7\thit",
    ]
    assert [line.split()[1] for line in lines if line[0] == "E"] == ["Hit:T1", "Hit:T1", "Harm:T4"]


def test_any_id_has_files_of_its_own_inside_the_folder(reciter, tmp_path):
    ids = [
        "../up",
        str(tmp_path / "top"),
        "..",
        "a\\b",
        "A/b",
        "\u85ac" * 300,
        "\u85ac" * 301,
        "x\0",
    ]
    texts = {name: f"Ada left {number} times." for number, name in enumerate(ids)}
    out = tmp_path / "out"
    loregym.write_events(reciter("Go.", [[("Go", "Move")]]), text=texts, out=out, format="brat")
    assert list(tmp_path.iterdir()) == [out]
    assert [path.name for path in out.glob(".*")] == [".drafts"]
    assert sorted(path.read_text() for path in out.glob("*.txt")) == sorted(texts.values())


def test_only_a_corrected_or_accepted_draft_is_gold(reciter, tmp_path):
    texts = {name: f"{TEXT}\nThis is {name}." for name in ("untouched", "corrected", "accepted")}
    texts |= {"again": texts["accepted"], "no-events": "Nothing here."}
    loregym.write_events(reciter(TEXT, EVENTS), text=texts, out=tmp_path, format="brat")
    corrected = tmp_path / "corrected.ann"
    corrected.write_bytes(re.sub(rb"(?m)^E2.*\n", b"", corrected.read_bytes()))
    accept(tmp_path, "a*")
    gold = {window.doc_id for window in load_corpus(tmp_path).windows("all")}
    assert gold == {"accepted", "corrected"}
