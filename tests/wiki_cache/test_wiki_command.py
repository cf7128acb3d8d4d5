import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from loregym import LoregymError
from loregym.cli.wiki import app
from loregym.wiki_cache import load_oracle, load_pages, pages

SENTENCE = "The [bold] yeti leaves a corpse that confers cold resistance."


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def imported(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps({"yeti": SENTENCE}))
    assert run("import", path).stdout == "1 of 378 monsters have a usable page in mine.json\n"
    return path


def test_ask_shows_the_sentence_as_it_is(imported):
    result = run("ask", "Yeti", "confers", "--method", "rules")
    assert result.stdout == f"cold\n  cold (stated): {SENTENCE}\n"
    assert run("ask", "newt", "confers", "--method", "rules").stdout == "unknown: no usable page\n"


def test_ask_with_a_model(imported):
    result = run("ask", "yeti", "confers", "--model", "google/flan-t5-small", "--json")
    reply = json.loads(result.stdout)
    assert (reply["kinds"], reply["evidence"][0]["text"]) == (["cold"], SENTENCE)
    assert "flan-t5-small" in reply["oracle"]


def test_ask_works_with_no_pages():
    result = run("ask", "yeti", "resists")
    assert result.stdout == "cold\n"
    assert "loregym wiki fetch" in result.stderr


def test_stated_answers_infer_nothing_and_only_the_rules_are_labelled_as_tuned():
    assert run("ask", "yeti", "resists", "--stated").stdout == "none found\n"
    assert "tuned on every page" in run("evaluate", "--split", "all").stderr
    assert "tuned on every page" not in run("evaluate", "--split", "all", "--stated").stderr


def test_a_packaged_answer_is_not_explained_by_another_page(imported):
    result = run("ask", "yeti", "confers")
    assert result.stdout == "cold\n"
    assert "not the one that this answer came from" in result.stderr


def test_a_packaged_answer_is_explained_by_its_page(shared):
    evidence = json.loads(run("ask", "salamander", "confers", "--json").stdout)["evidence"]
    assert [item["text"] in load_pages()["salamander"] for item in evidence] == [True]


def test_answers_become_an_oracle_and_hold_no_text(imported, tmp_path):
    out = tmp_path / "answers.json"
    run("answers", "--method", "rules", "--out", out)
    assert load_oracle(str(out)).answer(["yeti"], "confers")[0].kinds == {"cold"}
    assert "corpse" not in out.read_text()
    with pytest.raises(LoregymError, match="--overwrite"):
        run("answers", "--method", "keyword", "--out", out)


def test_answers_never_replace_the_pages(imported):
    with pytest.raises(LoregymError, match="would change the input"):
        run("answers", "--method", "rules", "--out", pages.store_path(), "--overwrite")
    assert load_pages() == {"yeti": SENTENCE}


def test_evaluate(imported):
    scores = json.loads(run("evaluate", "--split", "all", "--method", "rules", "--json").stdout)
    assert (scores["confers"]["f1"], scores["confers"]["monsters"]) == (1.0, 1)
    assert "confers" in run("evaluate", "--split", "all").stdout


def test_stored_pages_are_not_lost(imported):
    imported.write_text('{"altar": "Stone."}')
    for arguments, message in [
        (["import", imported], "--overwrite"),
        (["fetch"], "--overwrite"),
        (["import", imported, "--overwrite"], "nothing was stored"),
    ]:
        with pytest.raises(LoregymError, match=message):
            run(*arguments)
    assert load_pages() == {"yeti": SENTENCE}


def test_fetch_downloads_the_pinned_pages(shared, serve, monkeypatch, tmp_path):
    bodies = [(shared / "wiki" / "pages-2022.json").read_bytes(), b"{}"]
    url = serve(lambda query, headers: (200, bodies.pop()))
    monkeypatch.setattr(pages, "PAPER_PAGES", replace(pages.PAPER_PAGES, url=url))
    monkeypatch.setenv("LOREGYM_DATA", str(tmp_path / "fresh"))
    pages.save_store(pages.PageStore("mine", {"yeti": pages.Page(SENTENCE)}))
    with pytest.raises(LoregymError, match="pinned hash"):
        run("fetch", "--overwrite")
    assert list(load_pages()) == ["yeti"]
    assert run("fetch", "--overwrite").stdout.startswith("355 of 378")
    assert run("fetch").stdout.startswith("355 of 378")


def test_fetch_live(serve):
    revision = {
        "revid": 7,
        "timestamp": "2020-01-01T00:00:00Z",
        "slots": {"main": {"content": "''Cold.''"}},
    }
    reply = {"query": {"pages": [{"title": "Yeti", "revisions": [revision]}]}}
    api = serve(lambda query, headers: (200, reply))
    result = run("fetch", "--live", "--api", api, "--as-of", "2024-03-01", "--interval", 0)
    assert "as of 2024-03-01T00:00:00Z" in result.stdout
    assert load_pages() == {"yeti": "Yeti\nCold."}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask", "yeti", "resists", "--method", "guess"], "unknown method"),
        (["ask", "yeti", "resists", "--method", "rules", "--model", "x"], "uses no model"),
        (["evaluate", "--split", "all", "--stated", "--model", "x"], "use --method reader"),
        (["evaluate", "--split", "train"], "unknown split"),
        (["answers", "--out", "answers.txt"], "must end in .json"),
        (["import", "absent.json"], "absent.json: No such file"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(LoregymError, match=message):
        run(*arguments)
