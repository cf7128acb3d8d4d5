import csv
import io
import json
import os
import threading
from pathlib import Path

import pytest

import loregym
from loregym import LoregymError
from loregym.inference import sources

RECORDS = [("007", 'Ada left, "slowly"; then\r\nshe sat.'), ("8", "Zo\xeb left.")]


@pytest.fixture
def agent(reciter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return reciter("Ada left.", [[("left", "Move")]])


def read(agent, *files, **options):
    return [(line["doc_id"], line["text"]) for line in loregym.extract(agent, *files, **options)]


def table(header=("id", "text"), rows=RECORDS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def json_lines(records=RECORDS):
    return "".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in records)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode() if isinstance(text, str) else text)
    return name


FORMS = {
    "plain.csv": table(),
    "excel.CSV": "\ufeff" + table(delimiter=";", quoting=csv.QUOTE_ALL) + ";\r\n\r\n",
    "hint.csv": "sep=;\r\n" + table(("ID", " Text "), delimiter=";"),
    "tabs.tsv": table(delimiter="\t"),
    "mac.csv": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "pandas.csv": table(("", "doc_id", "text"), [(n, *row) for n, row in enumerate(RECORDS)]),
    "joined.csv": table(rows=RECORDS[:1]) + "\ufeff" + table(rows=RECORDS[1:]),
    "plain.jsonl": json_lines(),
    "windows.jsonl": "\ufeff" + json_lines().replace("\n", "\r\n\r\n"),
    "numbers.ndjson": json_lines([RECORDS[0], (8, RECORDS[1][1]), (9, None), (10, float("nan"))]),
    "pandas.json": json.dumps([{"id": name, "text": text} for name, text in RECORDS]),
}


@pytest.mark.parametrize("block", [1, 4096])
@pytest.mark.parametrize("name", FORMS)
def test_records_are_read_as_they_were_saved(agent, monkeypatch, name, block):
    monkeypatch.setattr(sources, "BLOCK", block)
    assert read(agent, save(name, FORMS[name])) == RECORDS
    assert read(agent, io.BytesIO(FORMS[name].encode()), text_field="text") == RECORDS


def test_a_cell_between_tabs_may_open_with_a_quotation(agent):
    rows = [("1", '"Never," Ada said, "again"'), ("2", "Ada left.")]
    unquoted = "".join(f"{name}\t{text}\n" for name, text in [("id", "text"), *rows])
    assert read(agent, save("unquoted.tsv", unquoted)) == rows
    assert read(agent, save("quoted.tsv", table(rows=rows, delimiter="\t"))) == rows


def test_fields_can_be_named_and_records_numbered(agent):
    save("a.csv", "id,pmid,body\n1,31,One.\n1,32,\n1,33,Three.\n")
    assert read(agent, "a.csv", text_field="body", id_field="pmid") == [
        ("31", "One."),
        ("33", "Three."),
    ]
    assert read(agent, "a.csv", text_field="body", id_field="") == [
        ("a:1", "One."),
        ("a:3", "Three."),
    ]


def test_a_single_column_keeps_its_commas_and_a_cell_may_be_long(agent):
    save("a.csv", "text\nOne, two; three.\n" + " " * 200_000 + "Ada left.\n")
    first, second = loregym.extract(agent, "a.csv")
    assert (first["doc_id"], first["text"]) == ("a:1", "One, two; three.")
    assert second["event_mentions"][0]["trigger"]["char_start"] == 200_004


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("z.txt", "caf\xe9 noir".encode("cp1252"), r"z\.txt, line 1: not UTF-8"),
        ("z.csv", "id,title,body\n1,a,b\n", "has 'id', 'title', 'body'.*--text-field"),
        ("z.csv", "report_id,text\n1,a\n", "not plain which field holds the id"),
        ("z.json", '[\n {"text": "a"}\n]', "line 1: the JSON is spread over several lines"),
        ("z.csv", "text,Text\na,b\n", "'text' and 'Text' could each hold the text"),
        ("z.csv", "id,doc_id,text\n1,2,a\n", "--id-field"),
        (
            "z.csv",
            'id,text\n1,"a\nb"\n1,c\n',
            r"line 4: its id, '1', is also that of z\.csv, line 2",
        ),
        ("z.csv", "id,text\na,b\n", r"is also that of a\.txt"),
        ("z.csv", "id,text\n,a\n", "line 2: the id is empty"),
        ("z.csv", "id,text\n1,a, b\n", "line 2: the header has 2 cells and this row has 3"),
        ("z.csv", "id,text\n1,a\nb\n", "line 3: the header has 2 cells and this row has 1"),
        ("z.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3: a quoted cell does not end"),
        ("z.jsonl", '{"text": "a"}\n{"text": "b', "line 2: the JSON is broken or cut off"),
        ("z.jsonl", '{"text": "a"}\n{"body": "b"}', "line 2: there is no field 'text'"),
        ("z.jsonl", '{"text": ["a"]}', "where a string is needed"),
        ("z.jsonl", '{"text": "\\ud83d"}', "is no character"),
        ("z.jsonl", '"a"', "is no record"),
        ("z/a.txt", "b", r"its id, 'a', is also that of a\.txt; name a folder"),
    ],
)
def test_a_fault_in_the_last_input_is_found_before_the_run_is_loaded(agent, name, content, message):
    with pytest.raises(LoregymError, match=message):
        loregym.extract("no-run", save("a.txt", "Ada left."), save(name, content))


def test_a_files_id_does_not_depend_on_the_other_inputs(agent, caplog):
    for name in ("in/a.txt", "in/sub/a.txt", "in/.hidden.txt", "in/scan.pdf", "other/b.txt"):
        save(name, "Hi.")
    save("in/sub/rows.csv", "text\nHi.\n")

    def ids(*files, **options):
        return [name for name, _ in read(agent, *files, **options)]

    assert ids("in/a.txt") == ["a"]
    assert ids("in/a.txt", "other/b.txt", "./in/a.txt") == ["a", "b"]
    assert ids("in", "other") == ["a", "sub/a", "b"]
    assert "scan.pdf and 1 more" in caplog.text
    assert ids("in", text_field="text") == ["a", "sub/a", "sub/rows:1"]
    Path("in/sub/a.txt").unlink()
    assert ids("in/sub") == ["rows:1"]


def test_a_named_pipe_is_read_once(agent):
    os.mkfifo("pipe")
    threading.Thread(target=save, args=("pipe", "Ada left."), daemon=True).start()
    assert read(agent, "pipe") == [("pipe", "Ada left.")]


def test_a_mapping_gives_ids_to_texts(agent):
    assert read(agent, text={"memo": "Ada left.", 7: "Hi."}) == [
        ("memo", "Ada left."),
        ("7", "Hi."),
    ]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"a": "Hi.", "b": None}, "'b' is None"),
        (["Hi.", 3], "'text1' is 3"),
        ({1: "Hi.", "1": "Ho."}, "must differ"),
        (3, "not int"),
    ],
)
def test_bad_texts_are_refused_before_the_run_is_loaded(texts, message):
    with pytest.raises(LoregymError, match=message):
        loregym.extract("no-run", text=texts)
