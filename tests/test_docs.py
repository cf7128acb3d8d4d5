"""The examples in the README and the manual run as written."""

import importlib.util
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in sorted(ROOT.glob("docs/*.md")) if examples(page)], ids=lambda p: p.name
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


def test_the_readmes_example_learns():
    names = {}
    exec(examples(ROOT / "README.md")[0], names)
    assert names["scores"]["TC"]["f1"] >= 35


def test_the_plain_sb3_script_learns():
    scores = runpy.run_path(str(ROOT / "experiments" / "sb3_gail.py"))["scores"]
    assert scores["TC"]["f1"] >= 45
    assert scores["AC"]["f1"] >= 15


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
