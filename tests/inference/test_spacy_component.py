"""The spaCy component, against `loregym.extract` and against texts whose events are known."""

import configparser
import os
import pickle
import shutil
import subprocess
import sys
from operator import attrgetter, itemgetter
from pathlib import Path

import pytest
import spacy
from spacy.tokens import Doc, DocBin
from spacy.util import ignore_error

import loregym
from loregym import LoregymError
from loregym.corpora import Schema, Span, text_windows
from loregym.corpora.text.mentions import Mention, RawAnnotations
from loregym.envs.events.process import DecisionProcess
from loregym_spacy import read_events

ROOT = Path(__file__).parents[2]
TEXTS = [
    "today Ada hired Bo. And then Cy attacked Di.",
    "",
    " \n",
    "\ufeff\U0001f600 Zoe\u0308 saw Bo.\r\n\r\n  then Di hired Cy.",
    "today Ada hired Bo. And then Cy attacked Di.",
]

INSIDE_A_TOKEN = "Cells rest. We saw IL-2-induced/STAT5 signals."
INDUCTION = [("induced", "Induce"), ("IL-2", "Cause"), ("STAT5 signals", "Theme")]


def pipeline(run, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("loregym", config={"run": str(run), **config})
    return nlp


def reciting(extractor, **config):
    nlp = pipeline("unused", **config)
    nlp.get_pipe("loregym").extractor = extractor
    return nlp


# The same facts of a span, as the component and as `extract` give them.
of_mention = attrgetter("text", "confidence", "start_char", "end_char")
of_fields = itemgetter("text", "confidence", "char_start", "char_end")


def summary(events):
    return [
        (event.type, event.confidence, mention.span.label_, of_mention(mention))
        for event in events
        for mention in (event.trigger, *event.arguments)
    ]


def extracted(extractor, text, **options):
    """What `summary` should give."""
    return [
        (event_type, event["confidence"], span.get("role", event_type), of_fields(span))
        for line in loregym.extract(extractor, text=text, **options)
        for event in line["event_mentions"]
        for event_type in [event["event_type"]]
        for span in (event["trigger"], *event["arguments"])
    ]


def test_the_events_are_those_of_extract_one_by_one_or_in_batches(run, extractor):
    nlp = pipeline(run)
    expected = [extracted(extractor, text) for text in TEXTS]
    assert [bool(events) for events in expected] == [True, False, False, True, True]
    for docs in (map(nlp, TEXTS), nlp.pipe(TEXTS), nlp.pipe(TEXTS, batch_size=2)):
        assert [summary(doc._.events) for doc in docs] == expected


def test_documents_share_the_agents_batches_and_are_read_as_needed(reciter, monkeypatch):
    extractor = reciter(INSIDE_A_TOKEN, [INDUCTION])
    play = extractor.player.play
    batches = []
    monkeypatch.setattr(extractor.player, "play", lambda ws: batches.append(len(ws)) or play(ws))
    docs = reciting(extractor).pipe([INSIDE_A_TOKEN] * 5, batch_size=3)
    next(docs)
    assert batches == [6]
    assert len(list(docs)) == 4 and batches == [6, 4]


def test_a_span_that_ends_inside_a_token_has_that_token_and_its_own_characters(reciter):
    nlp = reciting(reciter(INSIDE_A_TOKEN, [INDUCTION]))
    words = ["Cells", "rest.", "We", "saw", "IL-2-induced/STAT5", "signals."]
    doc = nlp(Doc(nlp.vocab, words, spaces=[True] * 5 + [False]))
    assert [token.text for token in doc] == words
    (event,) = doc._.events
    assert [
        (mention.span.start, mention.span.end, mention.text, mention.start_char, mention.end_char)
        for mention in (event.trigger, *event.arguments)
    ] == [(4, 5, "induced", 24, 31), (4, 5, "IL-2", 19, 23), (4, 6, "STAT5 signals", 32, 45)]
    assert [argument.role for argument in event.arguments] == ["Cause", "Theme"]
    assert [span.label_ for span in doc.spans["events"]] == ["Cause", "Induce", "Theme"]

    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    assert doc._.events[0].trigger.span.start == 2


def test_a_run_is_given_the_docs_entities_and_an_argument_may_be_an_event(reciter):
    text = "Rex blocks growth of Tob and Max."
    rex, tob, max_ = (Mention(Span(at, at + 3), "Gene") for at in (0, 21, 29))
    blocks = Mention(Span(4, 10), "Block", event_id="E0")
    of_tob, of_max = (Mention(Span(11, 17), "Grow", event_id=name) for name in ("E1", "E2"))
    cause = rex._replace(label="Cause")
    events = [
        [blocks, cause, of_max._replace(label="Theme")],
        [blocks._replace(event_id="E3"), cause, of_tob._replace(label="Theme")],
        [of_tob, tob._replace(label="Theme")],
        [of_max, max_._replace(label="Theme")],
    ]
    (window,) = text_windows("known", text, RawAnnotations([rex, tob, max_], events, nested=True))
    extractor = reciter(INSIDE_A_TOKEN, [INDUCTION])
    extractor.player.known = {window.tokens: window}
    extractor.player.process = DecisionProcess(Schema.from_windows([window]), gold_entities=True)

    nlp = reciting(extractor)
    with pytest.raises(LoregymError, match="has never had its ents set"):
        nlp(text)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "Gene", "pattern": name} for name in ("Rex", "Tob", "Max")])
    doc, without_entities = nlp.pipe([text, "Cells rest."])
    assert without_entities._.events == []
    found = Doc(spacy.Vocab()).from_bytes(doc.to_bytes())._.events
    assert sorted(event.type for event in found) == ["Block", "Block", "Grow", "Grow"]
    blocked = []
    for cause, theme in (event.arguments for event in found if event.type == "Block"):
        assert (cause.text, cause.event, theme.text) == ("Rex", None, "growth")
        assert any(theme.event is event for event in found)
        blocked += [argument.text for argument in theme.event.arguments]
    assert sorted(blocked) == ["Max", "Tob"]


def test_min_confidence_filters_as_in_extract(reciter):
    extractor = reciter(INSIDE_A_TOKEN, [INDUCTION])
    # The event's confidence is 0.9 * 0.5.
    for threshold, count in ((0.4, 1), (0.5, 0)):
        events = reciting(extractor, min_confidence=threshold)(INSIDE_A_TOKEN)._.events
        assert len(events) == count
        assert summary(events) == extracted(extractor, INSIDE_A_TOKEN, min_confidence=threshold)


def test_events_are_saved_with_a_doc(reciter):
    nlp = reciting(reciter(INSIDE_A_TOKEN, [INDUCTION]))
    doc = nlp(INSIDE_A_TOKEN)
    vocab = spacy.Vocab()
    (from_bin,) = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(vocab)
    for copy in (from_bin, Doc(spacy.Vocab()).from_bytes(doc.to_bytes()), doc.copy()):
        assert summary(read_events(copy)) == summary(doc._.events) != []
        assert copy._.events[0].trigger.span.doc is copy
    assert nlp.make_doc(INSIDE_A_TOKEN)._.events is None


def test_a_saved_pipeline_needs_neither_the_run_nor_its_own_place(run, extractor, tmp_path):
    shutil.copytree(run, tmp_path / "run")
    pipeline(tmp_path / "run").to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "run")
    moved = (tmp_path / "saved").rename(tmp_path / "moved")
    spacy.load(moved).to_disk(moved)
    nlp = spacy.load(moved)
    for copy in (nlp, pickle.loads(pickle.dumps(nlp))):
        assert summary(copy(TEXTS[0])._.events) == extracted(extractor, TEXTS[0])
    assert not list(moved.rglob("checkpoint*"))


def test_each_run_keeps_its_events_under_a_key_of_its_own(run, reciter):
    nlp = reciting(reciter(INSIDE_A_TOKEN, [INDUCTION]), key="genes")
    with pytest.raises(LoregymError, match="'loregym' already keeps its events under 'genes'"):
        nlp.add_pipe("loregym", "toy", config={"run": str(run), "key": "genes"})
    nlp.add_pipe("loregym", "toy", config={"run": str(run)})
    doc = nlp(f"{INSIDE_A_TOKEN}\n\ntoday Ada hired Bo.")
    assert [event.type for event in doc._.genes] == ["Induce"]
    assert doc._.events[-1].type == "Hire"


def test_an_attribute_of_other_code_is_left_alone(run):
    Doc.set_extension("meetings", default=3, force=True)
    with pytest.raises(LoregymError, match=r"other code has registered doc\._\.meetings"):
        pipeline(run, key="meetings")


def test_a_folder_that_is_no_run_is_named_or_left_to_the_error_handler(tmp_path):
    nlp = pipeline(tmp_path)
    for use in (nlp, lambda text: list(nlp.pipe([text])), lambda _: nlp.to_disk(tmp_path / "out")):
        with pytest.raises(LoregymError, match="is not a run"):
            use("Ada hired Bo.")
    nlp.set_error_handler(ignore_error)
    assert list(pickle.loads(pickle.dumps(nlp)).pipe(["Ada hired Bo."])) == []


@pytest.mark.slow
def test_spacy_finds_the_component_and_imports_no_more_for_it(tmp_path):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    installed = tmp_path / "loregym-0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: loregym\n")
    factories = setup["options.entry_points"]["spacy_factories"]
    (installed / "entry_points.txt").write_text(f"[spacy_factories]{factories}\n")
    code = """
import sys
sys.modules["torch"] = None  # spaCy starts seconds sooner without it.
import spacy
assert spacy.blank("xx").has_factory("loregym")
assert not {"loregym", "gymnasium"} & set(sys.modules)
assert not spacy.tokens.Doc.has_extension("events")
"""
    path = os.pathsep.join([str(tmp_path), str(ROOT), os.environ["PYTHONPATH"]])
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}, check=True)
