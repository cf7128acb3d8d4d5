"""`extract --ask`: the questions, the file of answers, and the corrected events."""

import csv
import fcntl
import io
import json
import os
import select
import signal
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

import loregym
from loregym import LoregymError
from loregym.cli import app
from loregym.cli.questions import KeyAnnotator, PipedAnnotator
from loregym.corpora import Argument, Span, text_windows
from loregym.corpora.annotations import Proposal
from loregym.corpora.answers import Answer
from loregym.corpora.formats.answer_lines import append_answer, read_answers
from loregym.inference.questions import Question
from loregym.runs.calibration import Calibration, Calibrator

ANSWERS = Path("answers.jsonl")
NEWS = "Ada hired Bo.\n\nCy saw Di.\n\nBo attacked Cy.\n"
HIRE = Proposal(Span(1, 2), "Hire")
EMPLOYER = HIRE._replace(argument=Argument(Span(0, 1), "Employer"))
PROMPT = b"[q]uit > "


@pytest.fixture(scope="module")
def run(toy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("asking") / "run"
    small = {"encoder": "lexical", "hidden": 32, "batch_tokens": 48, "epoch_tokens": 0}
    settings = small | {"epochs": 3, "learning_rate": 5e-3, "name_weight": 0, "rare_examples": 0}
    arguments = {"corpus": toy}
    loregym.train(
        "EventExtraction-v0",
        folder,
        reward="supervised",
        settings=settings,
        env_arguments=arguments,
    )
    return folder


@pytest.fixture(scope="module")
def extractor(run):
    return loregym.load_extractor(run)


@pytest.fixture(autouse=True)
def folder_with_news(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("news.txt").write_text(NEWS)


def save(sentence, proposal, is_right):
    (window,) = text_windows("news", sentence)
    window = replace(window, doc_id="news")
    append_answer(ANSWERS, Answer.about(window, proposal, is_right))


def spelled(lines):
    """Each event as its type, its trigger and the words of its arguments."""
    return [
        (
            event["event_type"],
            event["trigger"]["text"],
            *(argument["text"] for argument in event["arguments"]),
        )
        for line in lines
        for event in line["event_mentions"]
    ]


def corrected(extractor, **options):
    return spelled(loregym.extract(extractor, "news.txt", answers=ANSWERS, **options))


def interview(extractor, replies, count, text=NEWS):
    """Give the replies in turn, and return what was asked and the lines that were written."""
    replies = iter(replies.split())
    asked = []

    def annotator(question):
        asked.append((question.window.source_text, question.proposal))
        return next(replies)

    out = io.StringIO()
    options = {"ask": count, "answers": ANSWERS, "annotator": annotator}
    loregym.write_events(extractor, text=text, out=out, **options)
    return asked, [json.loads(line) for line in out.getvalue().splitlines()]


def saved():
    return [json.loads(line)["answer"] for line in ANSWERS.read_text().splitlines()]


def command(*words, **options):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False, **options)


def test_answers_correct_every_format_and_a_recovered_trigger_has_arguments(run, extractor):
    save("Ada hired Bo.", HIRE, False)
    save("Cy saw Di.", HIRE, True)
    save("Bo attacked Cy.", Proposal(Span(1, 2), "Attack", Argument(Span(0, 1), "Attacker")), False)
    assert corrected(extractor) == [("Hire", "saw", "Cy", "Di"), ("Attack", "attacked", "Cy")]

    outputs = ["--out", "events.csv", "--html", "events.html"]
    command("extract", run, "news.txt", "--ask", 0, *outputs)
    command("extract", run, "news.txt", "--answers", ANSWERS, "--format", "brat", "--out", "brat")
    with Path("events.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["trigger"], row["argument"]) for row in csv.DictReader(file)]
    assert rows == [("saw", "Cy"), ("saw", "Di"), ("attacked", "Cy")]
    standoff = Path("brat/news.ann").read_text()
    assert "Hire 18 21\tsaw" in standoff
    assert "hired" not in standoff
    assert "Attacker" not in standoff + Path("events.html").read_text()


def test_only_what_is_confirmed_is_certain(extractor):
    save("Ada hired Bo.", EMPLOYER, True)
    doubting = Calibrator(weights=(0, 0, 0, 0), examples=1)  # It makes everything 0.5.
    calibration = Calibration(events=doubting, arguments=doubting)
    doubter = replace(extractor, calibration=calibration)
    assert corrected(doubter, min_confidence=1) == [("Hire", "hired", "Ada")]


def test_doubts_come_first_and_no_question_comes_twice(extractor):
    text = NEWS + "\nDi hired Ada.\n\nAda zapped Cy.\n\n" * 3
    first, _ = interview(extractor, "no skip yes", 3, text)
    assert first[0][0] == "Ada zapped Cy."
    assert saved() == ["no", "skip", "yes"]
    rest, _ = interview(extractor, "yes " * 99, 99, text)
    assert 3 < len(rest) < 99
    assert len({*first, *rest}) == len(first) + len(rest)
    assert interview(extractor, "", 5, text)[0] == []


def test_a_true_annotator_leaves_the_gold_and_is_asked_about_recovered_arguments(extractor):
    employee = HIRE._replace(argument=Argument(Span(2, 3), "Employee"))
    asked = []

    def annotator(question):
        asked.append(question.proposal)
        return "yes" if question.proposal in (HIRE, EMPLOYER, employee) else "no"

    options = {"text": "Ada zapped Cy.", "answers": ANSWERS}
    loregym.write_events(extractor, out="out.jsonl", ask=20, annotator=annotator, **options)
    assert asked.index(HIRE) < asked.index(EMPLOYER)
    assert spelled(loregym.extract(extractor, **options)) == [("Hire", "zapped", "Ada", "Cy")]


def test_back_changes_an_answer_and_quit_still_writes(extractor):
    asked, lines = interview(extractor, "back no back yes quit", 5, "Ada hired Bo.\n\nCy hired Di.")
    assert asked[0] == asked[1] == asked[3] != asked[2]
    assert saved() == ["no", "yes"]
    assert spelled(lines) == [("Hire", "hired", "Ada", "Bo"), ("Hire", "hired", "Cy", "Di")]


def test_an_answer_follows_its_sentence_and_lapses_if_that_is_edited(extractor, caplog):
    save("Ada hired Bo.", HIRE, False)
    save("Cy saw Di.", HIRE, True)
    Path("news.txt").write_text("Cy saw Bo. Di hired Cy. Ada  hired\r\nBo.")
    assert corrected(extractor) == [("Hire", "hired", "Di", "Cy")]
    assert "no longer has the answer's sentence: Hire 'saw' in news." in caplog.text
    in_one_window = corrected(replace(extractor, window_sentences=2), language="en")
    assert not any("Ada" in event for event in in_one_window)


def test_an_answer_from_a_longer_window_keeps_only_its_sentence():
    (window,) = text_windows("news", "Cy saw Di. Ada hired Bo. Bo left.", sentences=3)
    proposal = Proposal(Span(5, 6), "Hire", Argument(Span(4, 5), "Employer"))
    append_answer(ANSWERS, Answer.about(window, proposal, True))
    (answer,) = read_answers(ANSWERS)
    assert (answer.window.source_text, answer.proposal) == ("Ada hired Bo.", EMPLOYER)


def test_a_yes_that_the_run_cannot_give_is_reported(extractor, caplog):
    save("Cy saw Di.", Proposal(Span(1, 2), "Meet"), True)
    assert len(corrected(extractor)) == 2
    assert "Confirmed but not written" in caplog.text


def test_replies_can_be_piped_and_their_end_quits(run):
    result = command("extract", run, "news.txt", "--ask", 9, input="Yes\r\nns\n")
    assert saved() == ["yes", "no", "skip"]
    assert len(list(map(json.loads, result.stdout.splitlines()))) == 3
    assert "4/9  news" in result.stderr
    ANSWERS.unlink()
    with pytest.raises(LoregymError, match="line 2: 'nope' is no reply"):
        command("extract", run, "news.txt", "--ask", 9, input="y\nnope\n")
    assert saved() == ["yes"]


def test_the_answers_are_no_input_and_no_output(run):
    Path("news.txt").unlink()
    Path("news.jsonl").write_text('{"text": "Ada hired Bo."}\n')
    save("Ada hired Bo.", HIRE, False)
    (line,) = command("extract", run, ".", "--ask", 0).stdout.splitlines()
    assert json.loads(line)["event_mentions"] == []
    with pytest.raises(LoregymError, match="named for two outputs"):
        command("extract", run, ".", "--ask", 1, "--out", ANSWERS, "--overwrite")
    with pytest.raises(LoregymError, match=r"news\.jsonl holds no answers"):
        command("extract", run, ANSWERS, "--ask", 1, "--answers", "news.jsonl", input="y")
    with pytest.raises(LoregymError, match=r"news\.jsonl exists"):
        command("extract", run, "-", "--ask", 0, "--out", "news.jsonl")
    with pytest.raises(LoregymError, match=r"lost\.jsonl: No such file"):
        command("extract", run, ".", "--answers", "lost.jsonl")
    assert saved() == ["no"]


def test_an_agent_without_candidates_is_refused(reciter):
    knowing = reciter("Ada hired Bo.", [[("hired", "Hire")]])
    with pytest.raises(LoregymError, match="transformer or the paper agent"):
        interview(knowing, "yes", 1)


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"no"', '"maybe"', "line 2.*answer: Input should be 'yes', 'no' or 'skip', not 'maybe'"),
        ('"start": 1', '"start": 0', r"line 2.*\[0, 2\) of the trigger is 'Cy saw', not 'saw'"),
        ('"end": 2', '"end": 9', "line 2.*outside the 4 tokens"),
        ('"loregym_answer": 1', '"loregym_answer": 2', "line 2.*loregym_answer"),
        ("[0]}", "[0", "line 2.*cut off"),
    ],
)
def test_a_damaged_answer_is_named(old, new, fault):
    save("Ada hired Bo.", HIRE, True)
    save("Cy saw Di.", HIRE, False)
    first, second = ANSWERS.read_text().splitlines()
    ANSWERS.write_text(f"{first}\n{second.replace(old, new)}")
    with pytest.raises(LoregymError, match=fault):
        read_answers(ANSWERS)


def test_a_file_that_an_editor_saved_takes_further_answers():
    save("Ada hired Bo.", HIRE, True)
    edited = ANSWERS.read_text().strip().replace('"yes"', '"No "').replace("Hire", " Cre\u0301e")
    ANSWERS.write_text(f"\r\n{edited}", encoding="utf-8-sig")
    save("Cy saw Di.", HIRE, True)
    read = [(answer.proposal.type, answer.is_right) for answer in read_answers(ANSWERS)]
    assert read == [("Cr\xe9e", False), ("Hire", True)]


def question(text, proposal):
    (window,) = text_windows("a\x1b[2Jb", text)
    return Question(window, proposal, 1, 2)


def test_a_question_marks_its_spans_and_shows_control_characters_as_spaces(capsys):
    annotator = PipedAnnotator(io.BytesIO(b"yn"))
    argument = Argument(Span(0, 2), "Boss\x07")
    annotator(
        question("Ada hired [red]Bo\x1b]0;x\x07 \x9b2J now", HIRE._replace(argument=argument))
    )
    assert capsys.readouterr().err.splitlines()[1:4] == [
        "1/2  a [2Jb",
        "{Ada [hired]} [red]Bo ]0;x   2J now",
        "Is {Ada hired} the Boss  of the Hire event [hired]?",
    ]
    annotator(question("a " * 70 + "hired " + "b " * 70, Proposal(Span(70, 71), "Hire")))
    assert f"\n... {'a ' * 60}[hired] {'b ' * 60}...\n" in capsys.readouterr().err


@pytest.fixture
def terminal():
    """The two ends of a pseudo-terminal: the person's keyboard and screen, and the program's."""
    person, program = os.openpty()
    yield person, program
    os.close(person)
    os.close(program)


def read_until(person, wanted):
    shown = b""
    while wanted not in shown:
        assert select.select([person], [], [], 300)[0], shown
        shown += os.read(person, 1)
    return shown


def unread_keys(program):
    return int.from_bytes(fcntl.ioctl(program, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_one_key_replies_and_stray_keys_do_not(terminal, monkeypatch):
    person, program = terminal
    before = termios.tcgetattr(program)
    screen = open(program, "w", closefd=False)  # noqa: SIM115
    monkeypatch.setattr(sys, "stderr", screen)
    annotator = KeyAnnotator(screen)

    def reply_to(*keys):
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(annotator, question("Ada hired Bo.", HIRE))
            read_until(person, PROMPT)
            for key in keys:
                os.write(person, key)
                select.select([], [], [], 0.05)
                while unread_keys(program):
                    select.select([], [], [], 0.01)
            return reply.result()

    assert reply_to(b"Y") == "yes"
    assert reply_to(b"e", b"s", b"\n", b"\x1bOQ", b"n") == "no"  # The rest of "yes", and F2.
    assert reply_to(b"\x04") == "quit"
    assert termios.tcgetattr(program) == before


@pytest.mark.slow
def test_at_a_terminal_answers_survive_ctrl_c(run, terminal):
    person, program = terminal
    before = termios.tcgetattr(program)
    # The text is piped in, so the keys must come from the process's own terminal.
    start = "import fcntl, termios; fcntl.ioctl(2, termios.TIOCSCTTY); import loregym_command as c"
    words = [sys.executable, "-c", f"{start}; c.main()", "extract", run, "--ask", "5"]
    with (
        Path("news.txt").open() as text,
        subprocess.Popen(
            [*words, "--out", "events.jsonl"],
            stdin=text,
            stderr=program,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        try:
            for key in (b"y", b"n"):
                read_until(person, PROMPT)
                os.write(person, key)
            assert b"3/5" in read_until(person, PROMPT)
            assert saved() == ["yes", "no"]
            os.write(person, b"\x03")
            assert b"Traceback" not in read_until(person, b"--ask 0")
            assert process.wait() == 130
        finally:
            process.kill()
    assert saved() == ["yes", "no"]
    assert not Path("events.jsonl").exists()
    assert termios.tcgetattr(program) == before


def test_events_written_to_a_terminal_have_no_control_characters(run, terminal, monkeypatch):
    person, program = terminal
    Path("news.txt").write_text("Ada hired Bo \x1b[2J\x9b.")
    with open(program, "w", closefd=False) as screen:
        monkeypatch.setattr(sys, "stdout", screen)
        app(["extract", str(run), "news.txt", "--format", "csv"], standalone_mode=False)
    assert b"\x1b" not in read_until(person, b"Bo \\u001b[2J\\u009b.")
