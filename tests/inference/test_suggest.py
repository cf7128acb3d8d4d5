import json
import shutil

import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.corpora import load_corpus

pytestmark = pytest.mark.slow

NEW = ["Zed promoted Yan after lunch.", "It rained for the whole of the night,\nor so they said."]


def written(toy, split):
    return " ".join(load_corpus(toy).windows(split)[0].tokens)


def test_new_documents_are_drafted_under_their_own_names(run, toy, tmp_path):
    texts = {split: written(toy, split) for split in ("train", "dev", "test")}
    texts |= {"memo": NEW[0], "memo-again": NEW[0].upper(), "note": NEW[1], "blank": "\n"}
    for name, text in texts.items():
        (tmp_path / f"{name}.txt").write_text(text)
    out = tmp_path / "drafts"
    command = ["suggest", str(run), str(tmp_path), "--out", str(out), "--count", "9", "--json"]
    chosen = json.loads(CliRunner().invoke(app, command).stdout)["suggestions"]
    names = sorted(choice["name"] for choice in chosen)
    assert names in (["memo", "note"], ["memo-again", "note"])
    assert sorted(choice["tokens"] for choice in chosen) == [6, 14]
    drafts = {path.stem: path.read_text() for path in out.glob("*.txt")}
    assert drafts == {name: texts[name] for name in names}
    with pytest.raises(loregym.LoregymError, match="unreviewed drafts"):
        load_corpus(out)
    with pytest.raises(loregym.LoregymError, match="not empty"):
        loregym.suggest(run, text=NEW, out=out)


def test_accepted_sentences_read_back_whole_and_are_not_suggested_again(run, toy, tmp_path):
    pool = {"report": "\n\n".join([written(toy, "dev"), *NEW])}
    out = tmp_path / "drafts"
    loregym.suggest(run, text=pool, out=out, unit="sentence")
    for path in out.glob("*.ann"):
        path.write_text("")  # Neither has an event.
    windows = load_corpus(out).windows("all")
    texts = {window.doc_id: window.source_text for window in windows}
    assert texts == {"report_1": NEW[0], "report_2": NEW[1].replace("\n", " ")}
    with pytest.raises(loregym.LoregymError, match="nothing to suggest"):
        loregym.suggest(run, text=NEW, out=tmp_path / "again", unit="sentence", corpus=out)
    assert not (tmp_path / "again").exists()


def test_a_run_whose_corpus_is_gone_still_knows_its_training_text(run, toy, tmp_path, caplog):
    moved = shutil.copytree(run, tmp_path / "run")
    config = json.loads((moved / "run.json").read_text())
    config["env_arguments"]["corpus"] = str(tmp_path / "gone")
    (moved / "run.json").write_text(json.dumps(config))
    texts = {"old": written(toy, "train"), "new": NEW[0]}
    chosen = loregym.suggest(moved, text=texts, out=tmp_path / "out", format="label-studio")
    assert [choice["name"] for choice in chosen] == ["new"]
    assert "--corpus" in caplog.text
    (task,) = json.loads((tmp_path / "out" / "tasks.json").read_bytes())
    assert task["data"] == {"text": NEW[0], "doc_id": "new"}


def test_each_part_of_a_long_document_is_a_candidate(run, tmp_path, monkeypatch):
    monkeypatch.setattr("loregym.inference.parts.PART_TOKENS", 14)
    chosen = loregym.suggest(run, text={"book": "\n\n".join(NEW)}, out=tmp_path)
    assert sorted(choice["name"] for choice in chosen) == ["book", "book_part2"]


@pytest.mark.parametrize("wrong", [{"count": 0}, {"unit": "word"}, {"format": "csv"}])
def test_a_wrong_request_is_refused_before_the_run_is_read(tmp_path, wrong):
    with pytest.raises(loregym.LoregymError, match=next(iter(wrong))):
        loregym.suggest(tmp_path / "none", text=NEW, out=tmp_path, **wrong)
