import json

from loregym.agents.extractors.network import NetworkInput
from loregym.agents.extractors.paper_inputs import labels_of, relation, syntax_of
from loregym.corpora import Span, read_textee, write_textee
from loregym.corpora.annotations import Syntax
from loregym.corpora.formats.nlpcl import read_nlpcl

WORDS = ("Police", "arrested", "the", "man")
SYNTAX = Syntax(("NNS", "VBD", "DT", "NN"), (1, 1, 3, 1), ("nsubj", "ROOT", "det", "dobj"))


def test_spacy_parses_the_windows_own_tokens(parser):
    assert syntax_of([NetworkInput(WORDS, (0,), [], None)], "en_core_web_sm") == [SYNTAX]
    assert (
        len(syntax_of([NetworkInput(("", " ", "a b"), (0,), [], None)], "en_core_web_sm")[0].tags)
        == 3
    )


def test_a_corpus_with_syntax_needs_no_parser_and_keeps_it_when_converted(tmp_path):
    arcs = [
        "ROOT/dep=1/gov=-1",
        "nsubj/dep=0/gov=1",
        "det/dep=2/gov=3",
        "dobj/dep=3/gov=1",
        "x/dep=0/gov=3",
    ]
    line = {
        "words": WORDS,
        "pos-tags": SYNTAX.tags,
        "stanford-colcc": arcs,
        "golden-event-mentions": [],
    }
    (tmp_path / "a.json").write_text(json.dumps([line, line | {"words": WORDS[:3]}]))
    fitting, changed = read_nlpcl(tmp_path / "a.json")
    assert (fitting.syntax, changed.syntax) == (SYNTAX, None)
    assert syntax_of([NetworkInput(WORDS, (0,), [], fitting.syntax)], "nowhere") == [SYNTAX]
    assert labels_of([fitting], "nowhere") == (sorted(SYNTAX.tags), sorted(SYNTAX.relations))
    write_textee(tmp_path / "b.jsonl", [fitting], gold=True)
    assert read_textee(tmp_path / "b.jsonl") == [fitting]


def test_the_dependency_between_a_trigger_and_an_entity():
    assert relation(SYNTAX, Span(1, 2), Span(2, 4)) == ("dobj", True)
    assert relation(SYNTAX, Span(0, 1), Span(1, 2)) == ("nsubj", False)
    assert relation(SYNTAX, Span(0, 1), Span(2, 4)) == ("", False)
