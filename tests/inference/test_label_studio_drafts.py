import json
from xml.etree import ElementTree

import pytest

import loregym
from loregym.corpora import load_corpus

TEXT = "\U0001f600 Hi.\r\n\r\nAda\r\n  von Li gave Bo low doses.\n"
ARGUMENTS = [("Ada\r\n  von Li", "<Giver>"), ("low doses", "Dose"), ("low doses", "Treatment")]
EVENTS = [[("gave", "Life:Give & Take"), *ARGUMENTS], [("gave", "Treat"), ("Bo", "Patient")]]


@pytest.fixture
def drafts(reciter, tmp_path):
    extractor = reciter(TEXT, EVENTS, [("Bo", "Person")])
    loregym.write_events(extractor, text={"a": TEXT, "b": ""}, out=tmp_path, format="label-studio")
    return tmp_path


def test_tasks_are_unlabelled_until_submitted_and_then_read_back_whole(drafts):
    with pytest.raises(loregym.LoregymError, match="nobody has submitted"):
        load_corpus(drafts)
    (task,) = json.loads((drafts / "tasks.json").read_bytes())
    export = [{"id": 1, "data": task["data"], "annotations": task["predictions"]}]
    (drafts / "export.json").write_text(json.dumps(export))
    found = [
        sorted((window.text(span), label) for span, label in (event[:2], *event.arguments))
        for window in load_corpus(drafts).windows("all")
        for event in window.events
    ]
    assert found == list(map(sorted, EVENTS))


def test_the_config_offers_every_label_and_offsets_count_code_points(drafts):
    view = ElementTree.parse(drafts / "config.xml").getroot()
    offered = {tag.get("name"): [label.get("value") for label in tag] for tag in view}
    roles = {role.get("value") for role in view.iter("Relation")}
    assert roles == {"<Giver>", "Dose", "Treatment", "Patient"}
    (task,) = json.loads((drafts / "tasks.json").read_bytes())
    results = task["predictions"][0]["result"]
    regions = [result for result in results if result["type"] == "labels"]
    assert all(region["value"]["labels"][0] in offered[region["from_name"]] for region in regions)
    triggers = [region["value"] for region in regions if region["from_name"] == "trigger"]
    assert [(value["start"], value["end"]) for value in triggers] == [(23, 27)] * 2
    # Label Studio would drop a second relation between the same two regions.
    pairs = [(result["from_id"], result["to_id"]) for result in results[len(regions) :]]
    assert len(set(pairs)) == len(pairs) == 3
