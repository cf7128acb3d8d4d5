"""The examples in the README and the manual run as written."""

import importlib.util
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import loregym

ROOT = Path(__file__).parents[1]


def examples(page, language="python"):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(ROOT.glob("docs/**/*.md")) if examples(page)],
    ids=lambda p: p.name,
)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for example in examples(page):
        if "MiniHack" in example and not importlib.util.find_spec("minihack"):
            pytest.skip("needs the nethack extra")
        if saved := re.match(r"# (\w+\.py)\n", example):
            Path(saved[1]).write_text(example, encoding="utf-8")
        exec(compile(example, page.name, "exec"), names)


def test_the_tutorials_commands_lead_from_brat_to_events(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    page = ROOT / "docs" / "tutorial.md"
    exec(examples(page)[0], {})
    brief = (
        "--encoder lexical --epochs 2 --set hidden=32 --set epoch_tokens=4000 --set batch_tokens=50"
    )
    commands = "".join(examples(page, "sh")).replace("loregym train", f"loregym train {brief}")
    subprocess.run(["sh", "-ec", commands], check=True)

    memo, _ = map(json.loads, Path("found.jsonl").read_text().splitlines())
    (event,) = memo["event_mentions"]
    assert event["event_type"] == "Dismiss"
    assert {a["role"]: a["text"] for a in event["arguments"]} == {
        "Employer": "Borg",
        "Employee": "Eve",
    }
    runs = [json.loads(Path(f"runs/notes{n}/run.json").read_text()) for n in (1, 2)]
    assert [len(run["trained_windows"]) for run in runs] == [48, 49]
    assert loregym.evaluate("runs/notes1")["AC"]["f1"] > 90


def test_the_readmes_example_learns():
    names = {}
    exec(examples(ROOT / "README.md")[0], names)
    assert names["scores"]["TC"]["f1"] >= 35


def test_the_plain_sb3_script_learns():
    scores = runpy.run_path(str(ROOT / "experiments" / "sb3_gail.py"))["scores"]
    assert scores["TC"]["f1"] >= 45
    assert scores["AC"]["f1"] >= 15


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
            ]


def test_each_env_has_a_page_that_is_its_docstring():
    script = runpy.run_path(str(ROOT / "docs" / "reference" / "envs" / "write.py"))
    pages = {name: script["page"](*parts) for name, parts in script["PAGES"].items()}
    assert pages == {
        path.name: path.read_text(encoding="utf-8")
        for path in ROOT.glob("docs/reference/envs/*.md")
    }
    assert all(f"`{env_id}`" in "".join(pages.values()) for env_id in loregym.ENVS)
