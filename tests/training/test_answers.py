"""Training on yes-or-no answers, as partial labels."""

import itertools
import json
import math
import shutil
from dataclasses import replace

import pytest
import torch

import loregym
from loregym import LoregymError
from loregym.agents.extractors import candidates
from loregym.agents.extractors.extractor import Extractor
from loregym.agents.extractors.partial_labels import PartialLabels
from loregym.agents.extractors.settings import TransformerSettings
from loregym.agents.extractors.transformer import TransformerNetwork
from loregym.corpora import Argument, Entity, Event, Schema, Span, Window, load_corpus, write_textee
from loregym.corpora.annotations import Proposal, digest
from loregym.corpora.answers import Answer, apart_from, as_documents
from loregym.corpora.formats.answer_lines import append_answer
from loregym.envs.events.process import DecisionProcess
from loregym.runs.trained_text import TrainedText

SMALL = {
    "encoder": "lexical",
    "hidden": 32,
    "batch_tokens": 48,
    "epoch_tokens": 0,
    "learning_rate": 5e-3,
    "epochs": 1,
}
PAIRS = list(itertools.permutations(["Ada", "Bo", "Cy", "Di"], 2))
VERB = Span(1, 2)
HIRE = Proposal(VERB, "Hire")
LONG = "Ada recruited Bo for the new office in the old harbour town after a long search ."


def window(text, events=()):
    return Window(text, text, tuple(text.split()), events=events)


def answers_file(path, answers):
    for text, proposal, is_right in answers:
        append_answer(path, Answer.about(window(text), proposal, is_right))
    return path


def fit(folder, corpus, answers=None, reward="supervised", env="EventExtraction-v0", **settings):
    settings = SMALL | settings | ({"answers": answers} if answers else {})
    loregym.train(env, folder, reward=reward, settings=settings, env_arguments={"corpus": corpus})
    return folder


def triggers(run, text):
    lines = loregym.extract(run, text=text)
    events = [event for line in lines for event in line["event_mentions"]]
    return [(event["trigger"]["text"], event["event_type"]) for event in events]


@pytest.mark.slow
def test_answers_teach_and_to_read_the_unasked_as_no_event_would_hurt(toy, tmp_path):
    given = [(f"{a} recruited {b} .", HIRE, True) for a, b in PAIRS]
    # These have an event that nobody asked about.
    for proposal in (HIRE, Proposal(VERB, "Attack")):
        given += [(f"{a} greeted and attacked {b} .", proposal, False) for a, b in PAIRS]
    # A no to one type leaves the other open.
    given += [(f"{a} attacked {b} now .", HIRE, False) for a, b in PAIRS]
    answers = answers_file(tmp_path / "answers.jsonl", given)
    naive = shutil.copytree(toy, tmp_path / "naive")
    as_gold = [window(text, (Event(VERB, "Hire"),) * yes) for text, _, yes in given]
    write_textee(naive / "train-more.jsonl", dict.fromkeys(as_gold))

    options = {"env": "EventDetection-v0", "epochs": 6}
    partial_run = fit(tmp_path / "partial", toy, answers, **options)
    naive_run = fit(tmp_path / "naive-run", str(naive), **options)
    text = "Ada recruited Bo. Cy greeted and attacked Di. Bo attacked Cy now."
    attack = ("attacked", "Attack")
    assert triggers(partial_run, text) == [("recruited", "Hire"), attack, attack]
    assert triggers(naive_run, text) == [("recruited", "Hire")]


@pytest.fixture(scope="module")
def trained(toy, tmp_path_factory):
    """A run from GAIL and from answers, of which all but two are of no use to it."""
    folder = tmp_path_factory.mktemp("answered")
    corpus = load_corpus(toy)
    repeated = [" ".join(corpus.windows(split)[0].tokens) for split in ("train", "dev", "test")]
    given = [(text, HIRE, False) for text in repeated]
    given += [(LONG, HIRE._replace(argument=Argument(Span(0, 1), "Employer")), True)]
    given += [("Cy wed Di .", Proposal(VERB, "Marry"), True), ("Cy met Di .", HIRE, None)]
    answers = answers_file(folder / "answers.jsonl", given)
    return fit(folder / "run", toy, answers, "gail", gail={"hidden": 8, "head_start": 1})


def test_the_loss_is_the_likelihood_of_the_proposal_alone(trained):
    extractor = loregym.load_extractor(trained).player
    text = window("Ada hired Bo .")
    (reading,) = candidates.read(extractor, [text], floor=1e-6)
    chances = {proposal: chance for proposal, chance, _ in reading.candidates}
    longer = Proposal(Span(0, 2), "Attack")
    labels = PartialLabels(extractor, TransformerSettings(tag_weight=1), [])
    with torch.no_grad():
        yes = labels.loss([Answer(text, longer, True)])
        no = labels.loss([Answer(text, longer, False)])
        unknown = labels.loss([Answer(text, Proposal(VERB, "Marry"), True)])
    assert yes.item() == pytest.approx(-math.log(chances[longer]), rel=1e-3)
    assert no.item() == pytest.approx(-math.log1p(-chances[longer]), rel=1e-3)
    assert unknown.item() == 0


def test_an_answer_about_an_argument_teaches_that_role_alone(toy):
    windows = load_corpus(toy).windows("train")
    process = DecisionProcess(Schema.from_windows(windows), gold_entities=True)
    settings = TransformerSettings(**SMALL)
    torch.manual_seed(0)
    fresh = Extractor.untrained(TransformerNetwork, process, settings, windows)
    people = (Entity(Span(0, 1), "PER"), Entity(Span(2, 3), "PER"))
    text = replace(window("Ada hired Bo ."), entities=people)
    employer = HIRE._replace(argument=Argument(Span(0, 1), "Employer"))
    (reading,) = candidates.read(fresh, [text], [{HIRE: True}], floor=1e-6)
    (chance,) = [chance for proposal, chance, _ in reading.candidates if proposal == employer]
    loss = PartialLabels(fresh, settings, []).loss([Answer(text, employer, False)])
    assert loss.item() == pytest.approx(-math.log1p(-chance), rel=1e-3)


def test_answers_change_neither_the_corpus_nor_its_hashes(toy, trained):
    stored = json.loads((trained / "run.json").read_text())
    corpus = load_corpus(toy)
    assert stored["data_hash"] == digest(corpus.windows("train"))
    assert stored["dev_hash"] == digest(corpus.windows("dev"))
    gold = sum(len(each.events) for each in corpus.windows("test"))
    assert loregym.evaluate(trained, split="test")["TC"]["gold"] == gold


def test_answers_about_held_out_text_are_left_out_and_a_changed_file_stops_a_resume(
    trained, caplog
):
    loregym.train("EventExtraction-v0", trained, resume=True)
    assert (
        "Left out of its 6 answers: 2 since dev or test has their text; 1 since train has their "
        "text, fully labelled; 1 since the task has no such label."
    ) in caplog.text
    path = trained.with_name("answers.jsonl")
    before = path.read_bytes()
    answers_file(path, [("Di met Cy .", HIRE, False)])
    with pytest.raises(LoregymError, match="its training data has changed"):
        loregym.train("EventExtraction-v0", trained, resume=True)
    path.write_bytes(before)


def test_an_answered_sentence_is_never_scored_as_held_out(toy, trained, tmp_path):
    other = shutil.copytree(toy, tmp_path / "other")
    report = [window("It rained ."), window(LONG, (Event(VERB, "Hire"),)), window("Nobody came .")]
    write_textee(other / "test.jsonl", [replace(each, doc_id="report") for each in report])
    with pytest.raises(LoregymError, match=r"was trained on .* the first in 'report'"):
        loregym.evaluate(trained, corpus=other, split="test")


def test_answers_are_no_corpus(toy, tmp_path):
    folder = shutil.copytree(toy, tmp_path / "corpus")
    path = answers_file(folder / "test-answers.jsonl", [(LONG, HIRE, True)])
    with pytest.raises(LoregymError, match="only in part, so it is no corpus"):
        load_corpus(path)
    corpus = load_corpus(folder)
    assert corpus.splits == load_corpus(toy).splits
    assert "Left out as answers" in corpus.notes[0]


@pytest.mark.parametrize("agent", ["paper", "ppo", "dqn", "bc", "dagger"])
def test_other_agents_refuse_answers(agent, tmp_path):
    with pytest.raises(LoregymError, match=r"no setting 'answers'.*add --agent transformer"):
        loregym.train("EventExtraction-v0", tmp_path, agent=agent, settings={"answers": "a.jsonl"})


def test_answers_that_cannot_be_learned_are_refused(toy, tmp_path):
    path = answers_file(tmp_path / "answers.jsonl", [(LONG, HIRE, True)])
    with pytest.raises(LoregymError, match="the rule q gives none"):
        fit(tmp_path / "run", toy, path, "env", tag_rule="q")
    with pytest.raises(LoregymError, match="all are left out: 1 since the task has no such label"):
        fit(tmp_path / "run", toy, path, env="ArgumentExtraction-v0")
    assert not (tmp_path / "run").exists()


def test_a_corpus_may_grow_over_all_its_answers(toy, tmp_path, caplog):
    labelled = " ".join(load_corpus(toy).windows("train")[0].tokens)
    fit(tmp_path / "run", toy, answers_file(tmp_path / "answers.jsonl", [(labelled, HIRE, False)]))
    assert "1 since train has their text" in caplog.text


def test_a_short_sentence_is_known_whatever_its_tokens_and_however_many_its_answers():
    report = [window("It rained ."), window("Ada-Bo hired Cy ."), window("Nobody came .")]
    held_out = [replace(each, doc_id="report") for each in report]
    assert not apart_from(held_out, [Answer(window("Ada - Bo hired Cy ."), HIRE, False)])

    text = window("Di hired Cy today .", (Event(VERB, "Hire"),))
    answers = [Answer(text, Proposal(Span(i, i + 1), "Hire"), i == 1) for i in range(5)]
    assert TrainedText.of(as_documents(answers)).seen([text])


def test_a_later_run_inherits_the_answers_under_any_reward(trained, tmp_path):
    def go_on(name, **settings):
        options = {"start_from": trained, "reward": "env", "settings": {"epochs": 1, **settings}}
        loregym.train("EventExtraction-v0", tmp_path / name, **options)
        return json.loads((tmp_path / name / "run.json").read_text())

    assert go_on("kept")["answers_hash"]
    with pytest.raises(LoregymError, match="the rule q gives none"):
        go_on("values", tag_rule="q")
    path = trained.with_name("answers.jsonl")
    moved = path.rename(tmp_path / "moved.jsonl")
    with pytest.raises(LoregymError, match="--set answers=null"):
        go_on("gone")
    moved.rename(path)
