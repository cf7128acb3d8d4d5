"""Exports are laid out as Label Studio's documentation shows them, with sentences of our own."""

import json

import pytest

from loregym import LoregymError
from loregym.corpora import load_corpus

TEXT = "Acme hired Ann."
HIRE = [("Hire", "hired", [("Employer", "Acme")])]


def region(name, start, end, text, label, tag="entity"):
    value = {"start": start, "end": end, "text": text, "labels": [label]}
    return {"value": value, "id": name, "from_name": tag, "to_name": "text", "type": "labels"}


def relation(head, to, *labels, direction="right"):
    ends = {"from_id": head, "to_id": to}
    return ends | {"type": "relation", "direction": direction, "labels": labels}


def hiring(shift=0, label="Hire", tag="trigger"):
    return [
        region("a", shift, shift + 4, "Acme", "Firm"),
        region("h", shift + 5, shift + 10, "hired", label, tag),
        relation("h", "a", "Employer"),
    ]


def annotation(result, day=1, **fields):
    stamp = f"2026-03-0{day}T10:00:00.000000Z"
    usual = {"id": 1, "completed_by": 1, "was_cancelled": False, "ground_truth": False}
    return usual | {"result": result, "updated_at": stamp, "prediction": {}} | fields


def task(*annotations, text=TEXT, number=7):
    usual = {"drafts": [], "predictions": [3], "meta": {}, "project": 1}
    return {"id": number, "annotations": annotations, "data": {"text": text}} | usual


@pytest.fixture
def export(write):
    return lambda *tasks, name="project-1.json": write(name, json.dumps(tasks))


def test_only_submitted_annotations_are_gold(export, events):
    predicted = task(text="Borg hired Bob.", number=8) | {"predictions": [{"result": hiring()}]}
    skipped = task(annotation([], was_cancelled=True), text="Cyan hired Cai.", number=9)
    no_events = task(annotation([]), text="Nothing happened.", number=10)
    corpus = load_corpus(export(task(annotation(hiring())), predicted, skipped, no_events))
    windows = corpus.windows("all")
    assert [window.source_text for window in windows] == [TEXT, "Nothing happened."]
    assert events(windows) == HIRE
    assert "submitted an annotation" in corpus.notes[0]
    assert "id '8' and 1 more" in corpus.notes[0]


@pytest.mark.parametrize(
    ("opening", "shift"),
    [("\U0001f600\U0001f680 ", 3), ("\U0001f600\U0001f680 ", 5), ("Hi\r\n", 4), ("Hi\r\n", 3)],
    ids=["code points", "UTF-16", "CRLF as two", "CRLF as one"],
)
def test_offsets_are_counted_in_the_way_that_fits(export, read, events, opening, shift):
    assert events(read(export(task(annotation(hiring(shift)), text=opening + TEXT)))) == HIRE


def test_a_line_end_is_quoted_with_a_backslash(export, read, events):
    result = [region("h", 5, 12, "took\\non", "Hire", "trigger")]
    path = export(task(annotation(result), text="Acme took\non Ann."))
    assert events(read(path)) == [("Hire", "took on", [])]


def test_an_arrow_matters_only_between_triggers(export, read, events):
    regions = [*hiring()[:2], region("c", 16, 22, "caused", "Cause", "trigger")]
    arrows = [relation("a", "h", "Employer"), relation("h", "c", "Reason", direction="left")]
    path = export(task(annotation(regions + arrows), text="Acme hired Ann, caused a stir."))
    assert events(read(path)) == [*HIRE, ("Cause", "caused", [])]
    hire, cause = read(path, nested=True)[0].events
    assert [(argument.role, argument.event) for argument in cause.arguments] == [("Reason", hire)]


def test_a_relation_without_a_role_is_reported(export):
    corpus = load_corpus(export(task(annotation([*hiring()[:2], relation("h", "a")]))))
    assert any("no label for a role" in note and "id '7'" in note for note in corpus.notes)


def test_the_ground_truth_wins_and_then_the_latest_in_any_export(export, read, events):
    wrong = hiring(label="Dismiss")
    truth = export(task(annotation(hiring(), ground_truth=True), annotation(wrong, day=2)))
    assert events(read(truth)) == HIRE
    export(task(annotation(hiring(), day=3)), name="exports/a.json")
    folder = export(task(annotation(wrong, day=2)), name="exports/b.json").parent
    assert events(read(folder)) == HIRE
    assert "b.json, id '7'" in load_corpus(folder).notes[0]


def test_a_project_with_one_labels_tag_names_its_event_types(export, read, events):
    path = export(task(annotation(hiring(tag="entity"))))
    assert "event_types" in load_corpus(path).notes[0]
    assert events(read(path, event_types=["Hire"])) == HIRE


def test_exports_join_a_brat_corpus_in_the_split_that_their_names_give(export, write):
    write("notes/1.txt", "Borg hired Bob.")
    write("notes/1.ann", "T1\tHire 5 10\thired\nE1\tHire:T1\n")
    write("notes/settings.json", "{broken")
    export(task(annotation(hiring())), name="notes/project-1.json")
    export(task(annotation([]), text="All is quiet."), name="notes/dev.json")
    test = export(task(annotation(hiring()), text="Acme hired Gus."), name="notes/test/a.json")
    splits = load_corpus(test.parents[1]).splits
    texts = {split: [window.source_text for window in splits[split]] for split in splits}
    assert texts == {
        "train": ["Borg hired Bob.", TEXT],
        "dev": ["All is quiet."],
        "test": ["Acme hired Gus."],
    }


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (hiring(shift=1), r"\[1, 5\) of region 'a' is 'cme ', not 'Acme'"),
        (hiring(shift=40), "not within the 15 characters"),
        ([relation("h", "a", "Employer")], "'h', which is no region's id"),
        ([*hiring(), region("a", 11, 14, "Ann", "Person")], "two regions have the id 'a'"),
        ([hiring()[0] | {"type": "hypertextlabels"}], "'hypertextlabels'"),
        ([hiring()[0] | {"value": {"start": "/p[1]"}}], "value.start"),
    ],
)
def test_a_fault_names_its_file_and_task(export, result, message):
    with pytest.raises(LoregymError, match=f"project-1.json, id '7': .*{message}"):
        load_corpus(export(task(annotation(result))))


def test_the_export_without_relations_is_refused(export):
    path = export({"text": TEXT, "id": 7, "trigger": [], "annotator": 1, "annotation_id": 1})
    with pytest.raises(LoregymError, match="JSON-MIN"):
        load_corpus(path)
