import io
import json
import os
import shutil
import unicodedata
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import loregym
from loregym import LoregymError
from loregym.corpora import load_corpus, read_textee
from loregym.inference import sources
from loregym.runs.trained import TrainedAgent

TEXT = "Ada hired Bo.\r\n\r\nCy saw Di.\r\n\r\ntoday Di attacked Cy.\r\n"
EVENTS = [
    ("Hire", 4, 9, [("Employer", 0, 3), ("Employee", 10, 12)]),
    ("Attack", 40, 48, [("Attacker", 37, 39), ("Target", 49, 51)]),
]


def events(lines):
    def place(span):
        return span["char_start"], span["char_end"]

    return [
        (
            event["event_type"],
            *place(event["trigger"]),
            [(a["role"], *place(a)) for a in event["arguments"]],
        )
        for line in lines
        for event in line["event_mentions"]
    ]


def edited(run, folder, env=None, **arguments):
    shutil.copytree(run, folder)
    config = json.loads((run / "run.json").read_text())
    config["env_arguments"] |= arguments
    if env:
        config["env"] = env
    if env == "ArgumentExtraction-v0":
        config["goal"] = "arguments"
    if env == "CorpseBandit-v0":
        config["training_schema"] = None
    (folder / "run.json").write_text(json.dumps(config))
    return folder


@pytest.mark.parametrize("block", [1, 7, 4096])
def test_files_streams_and_strings_give_the_same_events(extractor, tmp_path, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    for encoding, given in (("utf-8", {}), ("utf-8-sig", {}), ("utf-16", {"encoding": "utf-16"})):
        (tmp_path / "a.txt").write_bytes(TEXT.encode(encoding))
        assert events(loregym.extract(extractor, str(tmp_path / "a.txt"), **given)) == EVENTS
    assert events(loregym.extract(extractor, io.BytesIO(TEXT.encode()))) == EVENTS
    assert events(loregym.extract(extractor, io.StringIO(TEXT, newline=""))) == EVENTS
    assert events(loregym.extract(extractor, text=TEXT)) == EVENTS
    (line,) = loregym.extract(extractor, text="\ufeffAda")
    assert (line["tokens"], line["token_offsets"]) == (["Ada"], [[1, 4]])


def test_it_yields_before_the_input_ends(extractor):
    texts = iter(["Ada hired Bo."] * 5000)
    assert next(loregym.extract(extractor, text=texts))["wnd_id"] == "text0_0"
    assert len(list(texts)) > 4000


def test_it_finds_what_evaluate_finds(run, extractor, toy, tmp_path):
    loregym.evaluate(run, split="train", predictions=tmp_path / "evaluated.jsonl")
    texts = [" ".join(window.tokens) for window in load_corpus(toy).windows("train")]
    counts = loregym.write_events(extractor, text=texts * 2, out=tmp_path / "extracted.jsonl")
    expected = [
        (w.tokens, w.entities, w.events) for w in read_textee(tmp_path / "evaluated.jsonl")
    ] * 2
    found = load_corpus(tmp_path / "extracted.jsonl").windows("all")
    assert sorted((w.tokens, w.entities, w.events) for w in found) == sorted(expected)
    assert counts == {
        "documents": 240,
        "sentences": 240,
        "events": sum(len(e) for *_, e in expected),
    }


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
def test_a_decisions_confidence_is_the_policys_probability(run, toy, tmp_path, agent):
    if agent == "dqn":
        run = tmp_path / "dqn"
        arguments = {"corpus": toy, "encoder": "lexical"}
        settings = {
            "steps": 64,
            "n_envs": 8,
            "checkpoints": 1,
            "net_arch": [8],
            "temperature": [1.0, 0.25],
        }
        loregym.train(
            "EventExtraction-v0",
            run,
            agent=agent,
            reward="env",
            env_arguments=arguments,
            settings=settings,
        )
    envs = gym.make_vec("EventExtraction-v0", 1, corpus=toy, shuffle=False)
    policy = TrainedAgent(run).policy(envs)
    observations, info = envs.reset()
    (rollout,) = loregym.load_extractor(run).player.play(envs.task.windows[:1])
    for move in rollout.moves:
        for action, confidence in zip(move.actions, move.confidences, strict=True):
            with torch.no_grad():
                if agent == "ppo":
                    _, chance, _ = policy.evaluate_actions(
                        torch.tensor(observations), torch.tensor([action]), info["action_mask"]
                    )
                    expected = chance.exp().item()
                else:
                    weights = np.exp(policy.q_net(torch.tensor(observations)).numpy() / 0.25)
                    expected = weights[0, action] / weights[info["action_mask"]].sum()
            assert (
                policy.predict(observations, deterministic=True, action_masks=info["action_mask"])[
                    0
                ]
                == action
            )
            assert confidence == pytest.approx(expected, abs=1e-5)
            observations, *_, info = envs.step([action])


@pytest.mark.parametrize(
    ("entities", "expected"),
    [([], [0.8**3, 0.8]), ([("Ada von Li", "PER"), ("Bo", "PER")], [0.9**3 * 0.8, 0.72])],
)
def test_confidences_multiply_over_a_spans_decisions(reciter, entities, expected):
    text = "Ada von Li took on Bo."
    arguments = [("Ada von Li", "Agent"), ("Bo", "Theme")]
    agent = reciter(text, [[("took on", kind), *arguments] for kind in ("Fight", "Hire")], entities)
    (line,) = loregym.extract(agent, text=text)
    assert [entity["confidence"] for entity in line["entity_mentions"]] == (
        [0.729, 0.9] if entities else []
    )
    assert [event["event_type"] for event in line["event_mentions"]] == ["Fight", "Hire"]
    for event in line["event_mentions"]:
        assert (event["trigger"]["confidence"], event["confidence"]) == (0.81, 0.405)
        assert [argument["confidence"] for argument in event["arguments"]] == pytest.approx(
            expected
        )


@pytest.mark.slow
def test_the_encoder_is_loaded_once_and_the_text_is_not_cached(toy, tmp_path, monkeypatch):
    arguments = {"corpus": toy, "encoder": "sentence-transformers/all-MiniLM-L6-v2"}
    settings = {"steps": 16, "n_envs": 2, "checkpoints": 1, "net_arch": [4], "dev_episodes": 1}
    run = tmp_path / "run"
    loregym.train(
        "EventDetection-v0",
        run,
        agent="ppo",
        reward="env",
        env_arguments=arguments,
        settings=settings,
    )
    monkeypatch.setenv("LOREGYM_CACHE", str(tmp_path / "cache"))
    extractor = loregym.load_extractor(run)
    monkeypatch.delattr("loregym.encoders.features.load_pretrained")
    for text in ("A secret.", "Another one.", "\u200b"):
        assert [line["text"] for line in loregym.extract(extractor, text=text)] == [text]
    assert not (tmp_path / "cache").exists()


def test_text_is_cut_in_the_runs_language_unless_another_is_named(run, extractor, tmp_path):
    text = "Ada kam bzw. Bo ging."
    german = edited(run, tmp_path / "run", corpus_options={"language": "de"})
    german = loregym.load_extractor(german)

    def sentences(agent, **options):
        return [line["text"] for line in loregym.extract(agent, text=text, **options)]

    assert sentences(german) == sentences(extractor, language="de") == [text]
    assert sentences(german, language="en") == ["Ada kam bzw.", "Bo ging."]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_every_format_gives_the_texts_own_characters(reciter, tmp_path, form):
    composed = "\xc9lise s\xe8vre Glut-1 \ud55c\uad6d."
    agent = reciter(composed, [[("s\xe8vre", "Stop"), ("Glut-1 \ud55c\uad6d", "Theme")]])
    text = unicodedata.normalize(form, composed)
    first, trigger, argument = text[:-1].split(" ", 2)
    places = [(text.index(span), text.index(span) + len(span)) for span in (trigger, argument)]

    (line,) = loregym.extract(agent, text=text)
    (event,) = line["event_mentions"]
    assert line["text"] == text
    assert (event["trigger"]["text"], event["arguments"][0]["text"]) == (trigger, argument)
    assert events([line]) == [("Stop", *places[0], [("Theme", *places[1])])]

    table = io.StringIO()
    loregym.write_events(agent, text=text, out=table, format="csv", html=tmp_path / "a.html")
    assert f"{trigger},{places[0][0]},{places[0][1]},Theme,{argument}," in table.getvalue()
    assert argument in (tmp_path / "a.html").read_text(encoding="utf-8")

    loregym.write_events(agent, text=text, out=tmp_path / "brat", format="brat")
    annotations = (tmp_path / "brat/text.ann").read_text(encoding="utf-8")
    assert f"Unreviewed 0 {len(first)}\t{first}\n" in annotations
    assert f"Entity {places[1][0]} {places[1][1]}\t{argument}\n" in annotations


def test_decomposed_accents_give_the_same_windows_and_confidences(extractor):
    def found(form):
        text = unicodedata.normalize(form, "Di saw Cy at the caf\xe9. Zo\xeb hired Bo.")
        return [
            (line["tokens"], [event["confidence"] for event in line["event_mentions"]])
            for line in loregym.extract(extractor, text=text)
        ]

    assert found("NFD") == found("NFC")
    _, (tokens, confidences) = found("NFD")
    assert tokens == ["Zo\xeb", "hired", "Bo", "."]
    assert len(confidences) == 1


def test_a_run_needs_no_corpus_and_keeps_its_window_size(run, tmp_path):
    moved = edited(run, tmp_path / "run", corpus="gone", corpus_options={"window_sentences": 2})
    assert [line["sentence_starts"] for line in loregym.extract(moved, text=TEXT)] == [[0, 4], [0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env": "ArgumentExtraction-v0"}, "gives the agent the triggers"),
        ({"env": "CorpseBandit-v0"}, "has no corpus"),
    ],
)
def test_a_run_that_cannot_read_plain_text_says_why(run, tmp_path, changes, message):
    with pytest.raises(LoregymError, match=message):
        loregym.extract(edited(run, tmp_path / "run", **changes), text=TEXT)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            b"fine\n" * 9000 + "caf\xe9 au lait".encode("latin-1"),
            r"a\.txt, line 9001: not UTF-8 text; .*--encoding",
        ),
        ("Ada".encode("utf-16"), "line 1: not UTF-8"),
        ("Ada".encode("utf-16-le"), "line 1: .* binary data or in another encoding"),
        (b"one\ntwo\n\0\1", "line 3: .* binary data"),
        (b"cut\n\xe2\x82", "line 2: not UTF-8"),
    ],
    ids=["latin-1", "utf-16", "utf-16-le", "binary", "truncated"],
)
def test_what_is_not_text_is_located_and_leaves_no_output(reciter, tmp_path, content, message):
    file = tmp_path / "a.txt"
    file.write_bytes(content)
    agent = reciter("Go.", [[("Go", "Move")]])
    with pytest.raises(LoregymError, match=message):
        loregym.write_events(agent, file, out=tmp_path / "out.jsonl", html=tmp_path / "out.html")
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["in/a.txt", "b.txt"], {}, "b.txt: No such file"),
        (["Ada hired Bo. " * 100], {}, "pass text="),
        (["in/a.txt"], {"out": "new.xlsx"}, "name a .csv file"),
        (["in/a.txt"], {"language": "klingon"}, "unknown language"),
        (["in/a.txt"], {"text_field": "body"}, "every input is plain text"),
        (["in"], {"out": "in/a.txt", "overwrite": True}, "would change the input"),
        ([["in/a.txt"]], {}, "pass each on its own"),
        (["in/a.txt"], {"text": "Ada"}, "either files or text="),
        (["in/a.txt"], {"encoding": "hex"}, "unknown text encoding"),
        (["in/a.txt"], {"format": "xml"}, "unknown format"),
        (["in/a.txt"], {"out": "old"}, "old exists; pass --overwrite"),
        (["in/a.txt"], {"html": "old"}, "old exists; pass --overwrite"),
        (["in/a.txt"], {"html": "./new"}, "named for two outputs"),
        (["in/a.txt"], {"out": "in", "overwrite": True}, "in is a folder; name a file"),
        (["in/a.txt"], {"out": "old/new"}, "old is a file"),
        (["in/a.txt"], {"out": "link", "overwrite": True}, "would change the input"),
        (
            ["in/a.txt"],
            {"out": "in", "format": "brat", "overwrite": True},
            "would change the input",
        ),
        (["old"], {"out": "in", "format": "brat"}, "in is not empty"),
        (["old"], {"out": io.StringIO(), "format": "brat"}, "needs a folder"),
        (["old"], {}, "no-run is not a run"),
    ],
)
def test_mistakes_are_refused_before_the_run_is_loaded(
    tmp_path, monkeypatch, files, options, message
):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in ("in/a.txt", "old"):
        Path(name).write_text("kept")
    os.link("in/a.txt", "link")
    with pytest.raises(LoregymError, match=message):
        loregym.write_events("no-run", *files, **{"out": "new"} | options)
    assert Path("in/a.txt").read_text() == Path("old").read_text() == "kept"
    assert not Path("new").exists()


def test_an_input_is_known_through_an_open_stream(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text(TEXT)
    with file.open("rb") as reading, file.open("a") as appending:
        for source, out in ((reading, file), (file, appending)):
            with pytest.raises(LoregymError, match="would change the input"):
                loregym.write_events("no-run", source, out=out, overwrite=True)
