from html.parser import HTMLParser

import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app
from loregym.corpora import Corpus, Event, Span, Window
from loregym.corpora.formats.textee import write_textee

MARKUP = "<script>alert(1)</script>"


def corpus(*dev_types):
    def windows(split, types):
        return tuple(
            Window(f"{split}{i}{MARKUP}", f"{split}{i}", (MARKUP, f"{split}{i}"), events=(event,))
            for i, event in enumerate(Event(Span(0, 1), name) for name in types)
        )

    return Corpus("tiny", {"train": windows("train", [MARKUP]), "dev": windows("dev", dev_types)})


def test_the_ceiling_is_shown_only_when_it_is_low():
    assert "ceiling" not in loregym.evaluate("random", corpus=corpus(MARKUP, MARKUP))
    scores = loregym.evaluate("random", corpus=corpus(MARKUP, "New", "New"))
    assert scores["ceiling"] == {
        "f1": {"TC": 50},
        "misses": {"event of a type that training lacks": 2},
    }


@pytest.mark.parametrize(("errors", "listed"), [(["--errors"], 10), (["--errors", "3"], 3)])
def test_the_command_totals_all_mistakes_however_many_it_lists(tmp_path, errors, listed):
    for split, windows in corpus(MARKUP, *["New"] * 18).splits.items():
        write_textee(tmp_path / f"{split}.jsonl", windows)
    command = ["evaluate", *errors, "expert", "--corpus", str(tmp_path), "--split=test"]
    lines = [" ".join(line.split()) for line in CliRunner().invoke(app, command).stdout.split("\n")]
    assert "The ceiling is low: even the expert, who knows the gold, scores TC 10.00." in lines
    assert "missed trigger 18" in lines
    assert sum(": missed trigger:" in line for line in lines) == listed


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_opens_the_windows_with_mistakes_and_text_stays_text(tmp_path):
    path = tmp_path / "page.html"
    options = {"corpus": corpus(MARKUP, f"New{MARKUP}"), "html": path, "intervals": True}
    loregym.evaluate("expert", **options)
    page = Page(path.read_text())
    assert ["open" in marks for tag, marks in page.tags if tag == "details"] == [False, True]
    assert "script" not in dict(page.tags)
    assert f'New{MARKUP} "{MARKUP}"' in page.texts
    with pytest.raises(loregym.LoregymError, match="--overwrite"):
        loregym.evaluate("expert", **options)
