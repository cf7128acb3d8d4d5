"""An extractor learns whole events, and finds them in new text whose entities are given."""

import csv
import io
import json
import shutil

import gymnasium as gym
import pytest
import spacy

import loregym
from loregym import LoregymError
from loregym.corpora import Argument, Span, load_corpus, text_windows
from loregym.corpora.annotations import Proposal
from loregym.corpora.answers import Answer
from loregym.corpora.bionlp_score import prediction_files, score_files
from loregym.corpora.formats.answer_lines import append_answer, read_answers

pytestmark = pytest.mark.slow

ENV = "EventExtraction-v0"
ARGUMENTS = {"corpus_options": {"nested": True}, "gold_entities": True}
SMALL = {
    "encoder": "lexical",
    "hidden": 24,
    "dropout": 0,
    "batch_tokens": 64,
    "learning_rate": 0.02,
}
TEXT = "Abc and Def induce expression of Ghi."


@pytest.fixture(scope="module")
def run(genes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested") / "run"
    settings = SMALL | {"epochs": 1, "epoch_tokens": 5000}
    arguments = {"corpus": genes, **ARGUMENTS}
    loregym.train(ENV, folder, reward="supervised", settings=settings, env_arguments=arguments)
    return folder


@pytest.fixture(scope="module")
def extractor(run):
    return loregym.load_extractor(run)


def doc(text=TEXT, label="Gene_or_gene_product"):
    marked = spacy.blank("en")(text)
    starts = [text.index(gene) for gene in ("Abc", "Def", "Ghi")]
    marked.ents = [marked.char_span(start, start + 3, label) for start in starts]
    return marked


def test_the_extractor_learns_whole_events_and_an_env_sees_the_same(run, genes, tmp_path, spelled):
    loregym.evaluate(run, split="test", predictions=tmp_path, predictions_format="bionlp")
    windows = load_corpus(genes).windows("test")
    assert score_files(prediction_files(windows, tmp_path))["event"]["f1"] == 100

    env = gym.make(ENV, corpus=genes, split="test", **ARGUMENTS)
    policy = loregym.load_policy(run, env)
    observation, info = env.reset(options={"window": 2})
    while "events" not in info:
        observation, *_, info = env.step(policy(observation))
    window = env.unwrapped.task.windows[2]
    assert spelled(window, info["events"]) == spelled(window, window.events)


def test_another_corpus_is_read_as_nested_too(run, genes, tmp_path):
    shutil.copytree(genes, tmp_path / "moved")
    assert loregym.evaluate(run, corpus=tmp_path / "moved")["AC+"]["precision"] == 100


def test_gail_trains_on_whole_events(genes, tmp_path):
    settings = SMALL | {"epochs": 1, "epoch_tokens": 0, "gail": {"hidden": 8, "head_start": 1}}
    arguments = {"corpus": genes, **ARGUMENTS}
    assert loregym.train(ENV, tmp_path, reward="gail", settings=settings, env_arguments=arguments)


def test_json_names_the_event_that_is_an_argument(extractor):
    (line,) = loregym.extract(extractor, text=doc())
    *inductions, expression = line["event_mentions"]
    assert [entity["confidence"] for entity in line["entity_mentions"]] == [1, 1, 1]
    assert [event["arguments"][0]["text"] for event in inductions] == ["Abc", "Def"]
    for event in inductions:
        theme = event["arguments"][1]
        assert (theme["event_id"], theme["text"]) == (expression["id"], "expression")


def test_the_table_and_the_page_name_it_too(extractor, tmp_path):
    table = io.StringIO()
    loregym.write_events(extractor, text=[doc()], out=table, format="csv", html=tmp_path / "a.html")
    rows = list(csv.DictReader(io.StringIO(table.getvalue())))
    assert [row["argument_event_id"] for row in rows] == ["", rows[-1]["event_id"]] * 2 + [""]
    assert (tmp_path / "a.html").read_text().count("Theme: event 3") == 2


def test_a_suggested_sentence_keeps_its_given_entities(run, tmp_path):
    text = doc("Look at this.\n\nHere we see Abc and Def induce expression of Ghi as never before.")
    loregym.suggest(run, text=text, out=tmp_path, unit="sentence")
    draft = (tmp_path / "text_1.ann").read_text()
    assert "\tGene_or_gene_product 12 15\tAbc\n" in draft
    assert "\tGene_or_gene_product 45 48\tGhi\n" in draft


def test_drafts_from_a1_files_hold_the_whole_events(run, genes, tmp_path, command):
    shutil.copytree(genes / "test", tmp_path / "new", ignore=shutil.ignore_patterns("*.a2"))
    command("extract", run, tmp_path / "new", "--format", "brat", "--out", tmp_path / "out")
    scored = command("score", genes / "test", tmp_path / "out", "--metric", "bionlp", "--json")
    assert json.loads(scored.stdout)["event"]["f1"] == 100
    configuration = (tmp_path / "out/annotation.conf").read_text()
    assert "Positive_regulation\tCause*:<ANY>, Theme*:<ANY>, Site*:<ANY>" in configuration


def test_a_new_entity_type_is_warned_of_and_declared(extractor, tmp_path, caplog):
    loregym.write_events(extractor, text=doc(label="A gene"), out=tmp_path, format="brat")
    assert "not trained on the entity type 'A gene'" in caplog.text
    assert "\tA_gene 0 3\tAbc\n" in (tmp_path / "text.ann").read_text()
    assert "\nA_gene\n" in (tmp_path / "annotation.conf").read_text()


def test_an_entity_across_two_sentences_is_reported(extractor, document, caplog):
    folder = document("Abc grows. Def grows.", [])
    (folder / "a.a1").write_text("T1\tGene_or_gene_product 4 14\tgrows. Def\n")
    lines = list(loregym.extract(extractor, folder / "a.txt"))
    assert not any(line["entity_mentions"] for line in lines)
    assert "a: left out 1 of its entities" in caplog.text


def test_text_without_sound_entities_is_refused_at_the_call(extractor, document):
    for text, fault in (
        (TEXT, "is a plain string"),
        ([doc(), spacy.blank("en")(TEXT)], "never had"),
    ):
        with pytest.raises(LoregymError, match=fault):
            loregym.extract(extractor, text=text)
    folder = document(TEXT, [])
    with pytest.raises(LoregymError, match="would change the input"):
        loregym.write_events(extractor, folder / "a.txt", out=folder / "a.a1", overwrite=True)
    (folder / "a.txt").write_text(TEXT.replace("Abc", "Xyz"))
    (folder / "b.txt").write_text(TEXT)
    (folder / "c.csv").write_text(f"text\n{TEXT}\n")
    faults = {
        "a.txt": r"a\.a1, line 1, .* not 'Abc'",
        "b.txt": r"no b\.a1",
        "c.csv": "holds records",
    }
    for name, fault in faults.items():
        with pytest.raises(LoregymError, match=fault):
            loregym.extract(extractor, folder / name)


def test_answers_keep_events_whole(extractor, tmp_path):
    def events_after(text, proposal, is_right):
        (window,) = text_windows("text", text)
        append_answer(tmp_path / "answers.jsonl", Answer.about(window, proposal, is_right))
        (line,) = loregym.extract(extractor, text=doc(text), answers=tmp_path / "answers.jsonl")
        return [[each["text"] for each in event["arguments"]] for event in line["event_mentions"]]

    second_theme = Proposal(Span(1, 2), "Binding", Argument(Span(2, 3), "Theme"))
    pairs = events_after("Abc binds Def and Ghi.", second_theme, True)
    assert pairs == [["Abc", "Def"], ["Abc", "Ghi"]]
    without_inner = events_after(TEXT, Proposal(Span(4, 5), "Gene_expression"), False)
    assert all(arguments in (["Abc"], ["Def"]) for arguments in without_inner)


def test_answers_hold_the_given_entities_and_can_be_trained_on(extractor, genes, tmp_path):
    path = tmp_path / "answers.jsonl"
    text = doc("Abc and Def induce expression of Ghi in mice.")
    asking = {"ask": 9, "answers": path, "annotator": lambda _: "yes"}
    loregym.write_events(extractor, text=text, out=io.StringIO(), **asking)
    assert {len(answer.window.entities) for answer in read_answers(path)} == {3}
    settings = SMALL | {"epochs": 1, "epoch_tokens": 1000, "answers": path}
    options = {"settings": settings, "env_arguments": {"corpus": genes, **ARGUMENTS}}
    assert loregym.train(ENV, tmp_path / "run", reward="supervised", **options)
