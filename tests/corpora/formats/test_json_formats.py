import json

import pytest

import loregym
from loregym.corpora import Window, load_corpus, read_textee
from loregym.corpora.adjustments import Adjustment, count_adjustments
from loregym.corpora.formats.format import Format, file_by_file
from loregym.corpora.formats.table import FORMATS
from loregym.errors import LoregymError

ATTACK = ("Attack", "shelled", [("Attacker", "Rebels"), ("Target", "old port")])
WORDS = ["Rebels", "shelled", "the", "old", "port", "."]
DYGIE = {
    "doc_key": "d",
    "sentences": [["Boom"], [], WORDS],
    "ner": [[], [], [[1, 1, "PER"], [4, 5, "FAC", 3.1, 0.9]]],
    "relations": [[], [], [[1, 1, 4, 5, "Near"]]],
    "events": [[], [], [[[2, "Attack"], [1, 1, "Attacker"], [4, 5, "Target", 2.0, 0.8]]]],
    "dataset": "news",
}


def nlpcl(words=WORDS, target="old port"):
    arguments = [
        {"role": "Attacker", "start": 0, "end": 1, "text": "Rebels"},
        {"role": "Target", "start": 3, "end": 5, "text": target},
    ]
    trigger = {"start": 1, "end": 2, "text": "shelled"}
    return {
        "words": words,
        "pos-tags": ["X"] * 6,
        "golden-entity-mentions": [
            {"entity-type": "PER:Group", "start": 0, "end": 1, "text": "Rebels"}
        ],
        "golden-event-mentions": [
            {"event_type": "Attack", "trigger": trigger, "arguments": arguments}
        ],
    }


@pytest.mark.parametrize(
    "save",
    [
        lambda a, b: f"{json.dumps(a)}\n{json.dumps(b)}",
        lambda a, b: f"\ufeff{json.dumps(a)}\r\n\r\n\ufeff{json.dumps(b)}\r\n  \r\n",
        lambda a, b: f"{json.dumps(a)}\r{json.dumps(b)}\r",
        lambda a, b: json.dumps([a, b], indent=2, sort_keys=True),
        lambda a, b: json.dumps(a, indent=2) + json.dumps(b, indent=2),
    ],
)
def test_json_as_people_save_it(write, read, events, line, save):
    path = write(
        "corpus.json", save(line("a", extra={"key": [1]}), line("b", relation_mentions=None))
    )
    assert events(read(path)) == [ATTACK, ATTACK]


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        ({"sent_id": "s"}, ["s"]),
        ({"doc_id": 7}, ["7", "7#2"]),
        ({"wnd_id": "w", "doc_id": "d"}, ["w"]),
    ],
)
def test_textee_ids(write, read, line, ids, names):
    record = line(doc_id=None, wnd_id=None) | ids
    assert [window.id for window in read(write("a.json", [record] * len(names)))] == names


def test_textee_arguments_with_offsets_need_no_entity(write, read, events, line):
    record = line(entity_mentions=[{"id": "t", "entity_type": "Attack", "start": 1, "end": 2}])
    first, second = record["event_mentions"][0]["arguments"]
    first.update(start=0, end=1)
    second.update(start=3, end=5, text=" old\nport")
    (window,) = read(write("a.json", [record]))
    assert (events([window]), window.entities) == ([ATTACK], ())
    assert count_adjustments([window]) == {
        Adjustment.TRIGGER_ENTITY: 1,
        Adjustment.UNLISTED_ENTITY: 2,
    }


def test_labels_and_numbers_as_people_type_them(write, line):
    records = [line(name) for name in "abc"]
    for record, label in zip(records, ["D\u00e9fi", " De\u0301fi ", "d\u00e9fi."], strict=True):
        record["event_mentions"][0].update(event_type=label, trigger={"start": 1.0, "end": "2"})
    corpus = load_corpus(write("a.json", records))
    found = {
        (event.trigger, event.type) for window in corpus.windows("all") for event in window.events
    }
    assert found == {((1, 2), "D\u00e9fi"), ((1, 2), "d\u00e9fi.")}
    note = "'D\u00e9fi' and 'd\u00e9fi.' differ only in case or punctuation"
    assert note in " ".join(corpus.notes)


def test_a_wikievents_document_keeps_its_sentences(write, read, line):
    sentences = [
        [[["Rebels", 0, 6], ["shelled", 7, 14]], "Rebels shelled"],
        [[[w, 0, 0] for w in WORDS[2:]], ""],
    ]
    assert read(write("a.jsonl", [line(sentences=sentences)]))[0].sentences == ((0, 2), (2, 6))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '"text": "shelled"',
            '"text": "shell"',
            r"the span \[1, 2\) of Attack is 'shelled', not 'shell'",
        ),
        (
            '"end": 5',
            '"end": 9',
            r".*the span \[3, 9\) of the FAC entity is empty or outside its 6 tokens",
        ),
        ('"start": 1', '"start": -1', r".*the span \[-1, 2\) of the Attack trigger"),
        ('"entity_id": "e1"', '"entity_id": "e9"', "a Target argument has no offsets, .* id 'e9'"),
        ('"start": 1', '"start": "one"', "event_mentions.0.trigger.start: "),
        ('"event_mentions"', '"events"', "event_mentions: Field required"),
        ('"the"', '"\\ud83d"', "tokens.2: "),
        ('"Target"}]}]}', '"Tar', "the JSON is broken or cut off"),
        ('"the"', '"a", ' * 20_000 + '"a"', ""),
    ],
    ids=lambda value: value[:24],
)
def test_a_fault_is_named_with_its_file_line_and_id(write, read, line, old, new, message):
    path = write("a.json", f"{json.dumps(line())}\n\n{json.dumps(line('bad')).replace(old, new)}")
    with pytest.raises(LoregymError, match=rf"a\.json, line 3, id 'bad': {message}"):
        read(path)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "the array is not closed"),
        (", 3]", "expected a JSON object"),
        ("] x", "more text follows"),
    ],
)
def test_a_broken_array(write, read, rest, message):
    with pytest.raises(LoregymError, match=f"line 2: {message}"):
        read(write("a.json", f"[\n{json.dumps(nlpcl())}{rest}"))


def test_deep_nesting_a_long_window_and_a_repeated_one_are_refused(write, read, line):
    with pytest.raises(LoregymError, match="line 1: the JSON is nested too deeply"):
        read(write("a.json", '{"a":' * 100_000))
    with pytest.raises(LoregymError, match="past the limit of 20,000"):
        read(write("a.json", [line(tokens=WORDS * 4000)]))
    with pytest.raises(LoregymError, match="line 2, id 'w1': this window occurs twice"):
        read(write("a.json", [line(), line()]))


def test_dygie_counts_tokens_over_the_document_with_inclusive_ends(write, read, events):
    windows = read(write("a.json", [DYGIE]))
    assert [len(window.tokens) for window in windows] == [1, 0, 6]
    assert events(windows) == [ATTACK]
    assert windows[2].entities == (((0, 1), "PER"), ((3, 5), "FAC"))
    assert count_adjustments(windows) == {Adjustment.RELATION: 1}


def test_the_env_plays_empty_and_one_token_sentences(write):
    scores = loregym.evaluate("expert", corpus=write("a.json", [DYGIE]), split="all")
    assert scores["AC+"]["f1"] == 100


def test_dygie_triggers_of_several_words_and_arguments_in_other_sentences(write, read, events):
    path = write("a.json", [DYGIE | {"events": [[], [], [[[2, 3, "Attack"], [0, 0, "Sound"]]]]}])
    assert events(read(path)) == [("Attack", "shelled the", [])]
    assert read(path)[2].unreachable == (((1, 3), "Attack", (((-1, 0), "Sound"),)),)
    assert events(read(path, window_sentences=3)) == [
        ("Attack", "shelled the", [("Sound", "Boom")])
    ]


def test_dygie_with_one_sentence_a_line(write, read, events):
    record = {
        "sentence": WORDS,
        "s_start": 10,
        "event": [[[11, "Attack"], [10, 10, "Attacker"], [13, 14, "Target"]]],
    }
    path = write("a.json", [record])
    assert events(read(path)) == events(read(path, "dygie")) == [ATTACK]


@pytest.mark.parametrize(
    ("events", "message"),
    [
        (
            [[], [], [[[7, "Attack"]]]],
            r"the span \[7, 'Attack'\] is reversed or outside tokens 0 to 6",
        ),
        ([[], [], [[["Attack", 2]]]], r"expected \[start, end, label\]"),
        ([[], [], [[]]], "an event has no trigger"),
        ([[]], "events has 1 lists for 3 sentences"),
    ],
)
def test_dygie_faults(write, read, events, message):
    with pytest.raises(LoregymError, match=f"line 1, id 'd': {message}"):
        read(write("a.json", [DYGIE | {"events": events}]))


@pytest.mark.parametrize(
    ("words", "text", "widened"),
    [
        (["old", "port"], "old\nport", 0),
        (["-LRB-", "``"], '("', 0),
        (["old", "port-side"], "old port", 1),
    ],
)
def test_nlpcl_words_are_spelled_as_corenlp_spells_them(write, read, events, words, text, widened):
    windows = read(write("a.json", json.dumps([nlpcl([*WORDS[:3], *words, "."], text)])))
    assert events(windows) == [
        ("Attack", "shelled", [("Attacker", "Rebels"), ("Target", " ".join(words))])
    ]
    assert count_adjustments(windows)[Adjustment.WIDENED] == widened


def test_a_misquoted_span_is_refused_unless_offsets_are_trusted(write, read, events):
    path = write("a.json", json.dumps([nlpcl(target="port")]))
    with pytest.raises(LoregymError, match=r"is 'old port', not 'port'.*trust_offsets"):
        read(path)
    assert events(read(path, trust_offsets=True)) == [ATTACK]
    assert count_adjustments(read(path, trust_offsets=True)) == {Adjustment.MISQUOTED: 1}


def test_format_overrides_the_keys(write, read, events, line):
    path = write("both.data", [line(event_mentions=[]) | nlpcl()])
    assert (events(read(path)), events(read(path, "nlpcl"))) == ([], [ATTACK])


def test_events_under_unknown_keys_are_not_read_as_no_events(write):
    path = write(
        "a.jsonlines",
        [{"doc_key": "d", "sentences": [WORDS], "triggers": [[1, 1, [["a", 1]]]]}],
    )
    with pytest.raises(LoregymError, match="no known format"):
        load_corpus(path)


def rams(name="p1", **changes):
    return {
        "doc_key": name,
        "sentences": [["Dawn", "came", "."], WORDS],
        "evt_triggers": [[4, 4, [["conflict.attack.n/a", 1.0]]]],
        "ent_spans": [[6, 7, [["evt001arg02target", 1.0]]], [0, 0, [["evt001arg04time", 1.0]]]],
        "gold_evt_links": [
            [[4, 4], [6, 7], "evt001arg02target"],
            [[4, 4], [0, 0], "evt001arg04time"],
        ],
    } | changes


def test_a_rams_passage_is_one_window_and_its_answers_are_no_entities(write, read, events):
    path = write("a.jsonlines", [rams()])
    (window,) = read(path)
    arguments = [("target", "old port"), ("time", "Dawn")]
    assert events([window]) == [("conflict.attack.n/a", "shelled", arguments)]
    assert (window.entities, window.sentence_starts) == ((), (0, 3))
    assert loregym.evaluate("expert", corpus=path, split="all")["AC+"]["f1"] == 100


def test_rams_keeps_an_articles_passages_together_and_its_own_splits(write, read):
    path = write("a.jsonlines", [rams(name, source_url="story", split="train") for name in "ab"])
    assert [(w.id, w.doc_id) for w in read(path)] == [(n, "story") for n in "ab"]
    path = write("a.jsonlines", [rams(split, split=split) for split in ("test", "dev", "train")])
    assert [window.id for window in load_corpus(path).windows("test")] == ["test"]


@pytest.mark.parametrize(
    ("link", "message"),
    [([[5, 5], [6, 7], "target"], "of no event type"), ([[4, 4], [6, 9], "target"], "outside")],
)
def test_rams_faults(write, read, link, message):
    with pytest.raises(LoregymError, match=f"line 1, id 'p1': .*{message}"):
        read(write("a.jsonlines", [rams(gold_evt_links=[link])]))


def test_an_empty_trigger_is_dropped_in_every_format(write, read, line):
    empty = {"event_type": "Attack", "trigger": {"start": 1, "end": 1}}
    for record in (
        line(event_mentions=[empty]),
        nlpcl() | {"golden-event-mentions": [empty]},
        DYGIE | {"events": [[], [], [[[2, 1, "Attack"]]]], "relations": []},
        {"sentence": WORDS, "event": [[[1, 0, "Attack"]]]},
        rams(evt_triggers=[[4, 3, [["attack", 1.0]]]], gold_evt_links=[]),
    ):
        windows = read(write("a.json", [record]))
        assert count_adjustments(windows) == {Adjustment.EMPTY_TRIGGER: 1}
        assert not any(window.events or window.unreachable for window in windows)


def test_inclusive_ends_and_empty_predictions_are_not_taken_for_slips(write, read, line):
    def shelled(name, **quoted):
        trigger = {"start": 1, "end": 1, **quoted}
        return line(name, event_mentions=[{"event_type": "Attack", "trigger": trigger}])

    with pytest.raises(LoregymError, match="is '', not 'shelled'"):
        read(write("a.json", [shelled("a", text="shelled")]))
    with pytest.raises(LoregymError, match="6 of 18 spans are empty"):
        read(write("a.json", [shelled(name) for name in "abcdef"]))
    with pytest.raises(LoregymError, match="trigger is empty"):
        read_textee(write("b.json", [shelled("a")]), read(write("a.json", [line("a")])))


@pytest.mark.parametrize(
    ("name", "article"),
    [
        ("VOA_EN_NW_2017.02.02.37_12", "VOA_EN_NW_2017.02.02.37"),
        ("oil-climbs-2324.txt_0", "oil-climbs-2324"),
        ("oil-climbs_17_aug1", "oil-climbs"),
        ("CNN_0303.19-4", "CNN_0303.19"),
        ("sent_12", "sent_12"),
        ("12", "12"),
    ],
)
def test_a_sentences_id_gives_its_article_in_every_format(write, read, line, name, article):
    for record in (
        nlpcl() | {"sentence_id": name},
        line(name, doc_id=None),
        {"id": name, "sentence": WORDS, "event": []},
    ):
        assert [window.doc_id for window in read(write("a.json", [record]))] == [article]


def test_a_new_format_is_one_row(write, read):
    def read_words(path, options):
        return [Window("w", "d", tuple(json.loads(path.read_text())["plain_words"]))]

    row = Format(("words",), "words", file_by_file(read_words), fits={"plain_words"}.__eq__)
    FORMATS.append(row)
    try:
        path = write("a.json", [{"plain_words": WORDS}])
        assert list(read(path)[0].tokens) == list(read(path.parent, "words")[0].tokens) == WORDS
    finally:
        FORMATS.remove(row)


def test_the_form_of_an_ids_accents_does_not_move_its_document(write, line):
    def held_out(accent):
        corpus = load_corpus(write("a.json", [line(f"{n}{accent}") for n in range(30)]))
        return [int(window.id.removesuffix(accent)) for window in corpus.windows("test")]

    assert held_out("\u00e9") == held_out("e\u0301")
