"""The agent `lm`, against a mock server, a real one and a local model. All are on loopback."""

import gzip
import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.testing import CliRunner

import loregym
from loregym import LoregymError
from loregym.agents.lm.completions import Request
from loregym.agents.lm.settings import LMSettings
from loregym.cli import app
from loregym.corpora import load_corpus

pytest.importorskip("openai", reason="needs the lm extra")

BANDIT = "CorpseBandit-v0"
KEY = "sk-not-a-real-key"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def completion(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return 200, {"model": "mock-1", "choices": [choice], "usage": usage}


def reader(body):
    """Eat the first corpse if it is said to confer the goal, as a chatty model would put it."""
    want, first, *_ = body["messages"][-1]["content"].splitlines()
    side = "FIRST" if want.split()[2] in first else "SECOND"
    return completion(f'Let me see.\n```json\n{{"action": "Eat the {side}"}}\n```')


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.authorization = self.headers["Authorization"]
        status, reply = self.server.answer(body)
        content = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def own_cache_and_key(tmp_path, monkeypatch):
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")


@pytest.fixture
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.answer = reader
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def evaluate(url, env_id=BANDIT, episodes=20, split="dev", **settings):
    settings = {"model": "mock", "base_url": url, **settings}
    return loregym.evaluate("lm", env_id, episodes=episodes, split=split, settings=settings)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.mark.slow
def test_it_scores_as_its_rule_does_and_makes_no_request_twice(mock):
    def rule(observation):
        return int(not observation[5:10] @ observation[:5])

    scores = evaluate(mock.url, episodes=60)
    assert scores["return"] == loregym.evaluate(rule, BANDIT, episodes=60)["return"] > 0.7
    count = len(mock.requests)
    assert count == len({json.dumps(body) for body in mock.requests}) < 60
    usage = scores["text_play"]
    assert (usage["prompt_tokens"], usage["completion_tokens"]) == (100 * count, 7 * count)
    assert (usage["replies"], usage["unreadable_replies"]) == (60, 0)
    schema = mock.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["action"]["enum"] == ["eat the first", "eat the second"]
    assert mock.authorization == f"Bearer {KEY}"


def test_requests_run_side_by_side(mock):
    together = threading.Barrier(3, timeout=60)

    def answer(body):
        passed.append(together.wait())
        return completion('{"triggers": []}')

    passed = []
    mock.answer = answer
    evaluate(mock.url, "EventDetection-v0", episodes=3, concurrency=3, retries=0, examples=0)
    assert sorted(passed) == [0, 1, 2]


def test_a_429_is_tried_again(mock):
    mock.answer = lambda body: (429, {}) if len(mock.requests) <= 3 else reader(body)
    usage = evaluate(mock.url, episodes=1)["text_play"]
    assert (len(mock.requests), usage["requests"], usage["unreadable_replies"]) == (4, 1, 0)


def test_requests_keep_to_a_rate(mock, monkeypatch):
    waits = []
    monkeypatch.setattr("loregym.agents.lm.served.time.sleep", waits.append)
    evaluate(mock.url, episodes=5, requests_per_minute=0.01)
    assert waits == pytest.approx([0] + [6000] * (len(mock.requests) - 1), abs=600)


def test_a_run_that_fails_repeats_no_call_and_ends_as_a_whole_one(mock, tmp_path, monkeypatch):
    mock.answer = lambda body: reader(body) if len(mock.requests) <= 5 else (429, {})
    with pytest.raises(LoregymError, match=r"429.*lower concurrency"):
        evaluate(mock.url, concurrency=1, retries=1)
    answered = mock.requests[:5]
    mock.requests.clear()
    mock.answer = reader
    resumed = evaluate(mock.url)
    assert not [body for body in mock.requests if body in answered]
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "empty"))
    assert resumed == evaluate(mock.url)


@pytest.mark.parametrize(
    ("reply", "cut_off"),
    [
        (completion('{"action": "eat the sec', "length"), 1),
        (completion("<think>eat the second", "length"), 1),
        (completion(""), 0),
        (completion(None, "content_filter"), 0),
        ((200, {"choices": []}), 0),
    ],
)
def test_a_cut_off_or_empty_reply_is_counted_as_unreadable(mock, reply, cut_off):
    mock.answer = lambda _: reply
    usage = evaluate(mock.url, episodes=1, examples=0)["text_play"]
    assert (usage["unreadable_replies"], usage["cut_off_replies"]) == (1, cut_off)


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ((401, {"error": {"message": f"{KEY} is wrong"}}), "<OPENAI_API_KEY> is wrong"),
        ((400, {"error": {"message": "no response_format"}}), "constrain=false"),
        ((200, {"error": "overloaded"}), "no chat completion.*overloaded"),
    ],
)
def test_a_servers_error_is_explained_and_not_cached(mock, tmp_path, reply, told):
    mock.answer = lambda _: reply
    with pytest.raises(LoregymError, match=told):
        evaluate(mock.url, episodes=1, examples=0)
    assert len(mock.requests) == 1
    assert not list(tmp_path.glob("cache/completions/*"))


def test_a_server_that_is_down_is_reported_without_retries():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(LoregymError, match="check that it is up"):
            evaluate(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", retries=1000)


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, "lm needs a model"),
        ({"model": "m", "api_key": KEY}, "only from the variable OPENAI_API_KEY"),
        ({"model": "m", "base_url": f"http://me:{KEY}@127.0.0.1:1"}, "leave out any password"),
        ({"model": "m", "base_url": "127.0.0.1:1"}, "give an address such as"),
        ({"model": "m", "shots": 3}, "shots"),
    ],
)
def test_wrong_settings_are_refused_before_any_job(tmp_path, settings, told):
    with pytest.raises(LoregymError, match=told) as raised:
        loregym.run_suite("corpses", tmp_path, agents="lm", settings=settings)
    assert KEY not in str(raised.value)


def test_examples_come_from_the_training_split_and_show_both_questions(mock):
    mock.answer = lambda _: completion('{"triggers": []}')
    evaluate(mock.url, "EventExtraction-v0", episodes=1, split="test", examples=6)
    _, *examples, last = [message["content"] for message in mock.requests[0]["messages"]]
    texts = [json.loads(re.match("Text: (.*)", shown)[1]) for shown in (*examples[::2], last)]
    corpus = load_corpus("embedded")
    assert set(texts[:-1]) <= {" ".join(window.tokens) for window in corpus.windows("train")}
    assert texts[-1] == " ".join(corpus.windows("test")[0].tokens)
    assert sum('"arguments"' in reply for reply in examples[1::2]) == 3


def test_the_command_takes_the_agent_as_benchmark_does(mock):
    line = f"evaluate --agent lm --env {BANDIT} --episodes 1 --set model=m --set base_url="
    result = CliRunner().invoke(app, (line + mock.url).split())
    assert re.search(r"prompt_tokens +100", result.output), result.output


@pytest.mark.usefixtures("jobs_in_process")
def test_an_entry_records_the_model_and_its_cost_and_no_key_or_address(mock, tmp_path):
    def enter(**more):
        settings = {"model": "mock", "base_url": mock.url, "examples": 2, **more}
        options = {"agents": "lm", "settings": settings, "seeds": 1, "subset": True}
        return loregym.run_suite("corpses", tmp_path / "entries", **options)[0]

    record = enter().entry.text_play
    assert (record.model, record.model_version, record.replies) == ("mock", "mock-1", 100)
    assert record.prompt_tokens == 100 * len(mock.requests)
    assert re.fullmatch("[0-9a-f]{16}", record.prompt_hash)
    assert enter(concurrency=2).was_there
    assert "other settings" in enter(examples=3).error

    assert not loregym.build_leaderboard(tmp_path / "entries", tmp_path / "site").rejected
    board = (tmp_path / "site" / "leaderboard.csv").read_text()
    assert "mock, prompted with 2 of the expert's replies on the training split" in board
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert KEY.encode() not in content
        assert b"127.0.0.1" not in content


@pytest.fixture(scope="module")
def local():
    from loregym.agents.lm.local import LocalModel

    return LocalModel(LMSettings(model=SMALL_MODEL, device="cpu", precision="fp32"))


def asking(question, legal_replies=None, max_tokens=3):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]
    return Request(messages, max_tokens, 0, None, None, legal_replies)


@pytest.mark.slow
def test_a_local_model_replies_as_it_does_with_no_cache_and_keeps_to_legal_replies(local):
    tokenizer, network = local._loaded
    for question in ("Count to ten.", "Name a colour."):
        request = asking(question)
        inputs = tokenizer.apply_chat_template(
            request.messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        plain = network.generate(**inputs, max_new_tokens=3, do_sample=False)[0]
        reply = local.complete(request)
        assert reply.text == tokenizer.decode(plain[-3:])
        assert (reply.prompt_tokens + 3, reply.is_cut_off) == (len(plain), True)
    cities = ("It is in Italy.", "It is in France.", "It is near Tokyo.")
    assert local.complete(asking("Where is Paris?", cities)).text == "It is in France."
    assert local.complete(asking("Where is Rome?", cities)).text == "It is in Italy."
    with pytest.raises(LoregymError, match="reads only 8,192"):
        local.complete(asking("word " * 9000))


@pytest.mark.slow
@pytest.mark.long
def test_it_plays_against_a_real_server(local, tmp_path):
    for module in ("accelerate", "fastapi", "uvicorn"):
        if not find_spec(module):
            pytest.skip(f"transformers serve needs {module}")
    assert local._loaded  # The model is now downloaded.
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL_MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 600
        while "Uvicorn running" not in log.read_text():
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        url = f"http://127.0.0.1:{port}/v1"
        options = {"model": SMALL_MODEL, "examples": 2, "retries": 0, "temperature": 0}
        whole = evaluate(url, episodes=2, max_tokens=16, **options)["text_play"]
        cut = evaluate(url, episodes=1, max_tokens=2, **options)["text_play"]
    finally:
        server.terminate()  # It then ends the model's process too.
        server.wait()
    assert (whole["replies"], whole["unreadable_replies"], whole["cut_off_replies"]) == (2, 0, 0)
    assert whole["prompt_tokens"] > 100
    assert whole["completion_tokens"] > 2
    assert (cut["unreadable_replies"], cut["cut_off_replies"]) == (1, 1)
