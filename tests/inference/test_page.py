from html.parser import HTMLParser

import loregym
from loregym.corpora import Argument, Event, Span, Window
from loregym.evaluation.highlighting import highlight


class Parsed(HTMLParser):
    """The tags, the visible text, and the text and labels of each mark."""

    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.text = ""
        self.marks = []
        self.open = []
        self.in_label = False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.in_label |= tag in ("bdi", "sup")
        if tag == "mark":
            self.open.append(["", ""])

    def handle_endtag(self, tag):
        if tag == "mark":
            self.marks.append(tuple(self.open.pop()))
        elif tag in ("bdi", "sup"):
            self.open[-1][1] += ";"
            self.in_label = False

    def handle_data(self, data):
        if self.in_label:
            self.open[-1][1] += data
            return
        self.text += data
        for mark in self.open:
            mark[0] += data


def test_markup_in_the_text_the_labels_and_a_files_name_is_shown_as_text(reciter, tmp_path):
    text = 'Ada <script>alert("x")</script> hit <img src=x onerror=y> &amp; {{ 7*7 }} Bo'
    agent = reciter(text, [[("hit", "<i>Hit"), ("<img src=x onerror=y>", '"><u>')]])
    file = tmp_path / "<em>.txt"
    file.write_text(text)
    empty = tmp_path / "empty.txt"
    empty.touch()
    loregym.write_events(agent, file, empty, html=tmp_path / "page.html")
    page = Parsed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert not page.tags & {"script", "img", "i", "u", "em", "link", "a"}
    for shown in (text, "<em>", "<i>Hit 0.45", "empty", "Documents: 2. Sentences: 1. Events: 1."):
        assert shown in page.text
    assert page.marks == [("hit", "1;"), ("hit", ""), ("<img src=x onerror=y>", '"><u> 0.13;')]


def test_nested_shared_and_crossing_arguments_are_all_shown():
    spans = [(0, 3, "Outer"), (0, 3, "Same"), (1, 2, "Inner"), (2, 5, "Crossing"), (5, 6, "Own")]
    first = Event(
        Span(5, 6), "One", tuple(Argument(Span(start, end), role) for start, end, role in spans)
    )
    page = Parsed(
        highlight(Window("w", "d", tuple("abcdef"), events=(first, Event(Span(5, 6), "Two"))))
    )
    assert page.text.count("a b c d e f") == 2
    assert "… b c d e f" in page.text
    assert page.marks == [
        ("f", "1,2;"),
        ("b", "Inner;"),
        ("c", "Crossing;"),
        ("a b c", "Outer;Same;"),
        ("d e", "Crossing;"),
        ("f", "Own;"),
        ("f", ""),
    ]
