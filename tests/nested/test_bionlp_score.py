"""BioNLP's score and its `.a2` files."""

import json
import random
import re
import subprocess
import sys

import pytest

import loregym
from loregym import LoregymError
from loregym.corpora import load_corpus
from loregym.corpora.bionlp_score import prediction_files, score_files

NESTED = {"nested": True}
TEXT = "Abc (Def) very strongly induces growth, and Ghi then blocks that and binds Jkl tails."
GOLD = [
    "Positive_regulation:induces Theme:Ghi Cause:Abc",
    "Negative_regulation:blocks Theme:E1",
    "Binding:binds Theme:Ghi Theme2:Jkl Site2:tails",
]


@pytest.mark.parametrize(
    ("old", "new", "right"),
    [
        ("Cause:Abc", "Cause:Def", 3),  # an equivalent entity
        ("Cause:Abc", "Cause:Jkl", 2),  # Only its Theme counts for the event that holds it.
        (" Cause:Abc", "", 2),
        ("induces Theme:Ghi", "induces Theme:Jkl", 1),
        (":induces", ":strongly", 3),  # the next word
        (":induces", ":very", 1),
        (":blocks", ":Ghi", 2),
        ("Negative_", "Positive_", 2),
        ("Theme:E1", "Theme:E1 Cause:Ghi", 2),
        ("Theme:Ghi Theme2:Jkl Site2", "Theme2:Ghi Theme:Jkl Site", 3),
        ("Site2", "Site", 2),  # the other Theme's site
    ],
)
def test_an_event_is_right_only_with_all_its_arguments(document, old, new, right):
    gold = document(TEXT, GOLD) / "a.a2"
    gold.write_text(gold.read_text() + "*\tEquiv T1 T2\nM1\tNegation E1\n")
    predicted = document(TEXT, [event.replace(old, new) for event in GOLD], "found/a") / "a.a2"
    scores = score_files({gold: predicted})["event"]
    assert (scores["gold"], scores["predicted"], scores["matched"]) == (3, 3, right)
    assert scores["f1"] == pytest.approx(100 * right / 3)


def test_a_prediction_cannot_merge_roles_that_the_gold_tells_apart(document):
    gold = document(TEXT, ["Binding:binds Drug1:Ghi Drug2:Jkl"]) / "a.a2"
    swapped = ["Binding:binds Drug1:Jkl Drug2:Ghi", "Binding:blocks Drug:Abc"]
    predicted = document(TEXT, swapped, "found/a") / "a.a2"
    assert score_files({gold: predicted})["event"]["matched"] == 0


def test_saying_an_event_twice_counts_once(document):
    events = [GOLD[0], GOLD[0].replace("induces", "strongly"), *["Growth:growth Theme:Abc"] * 2]
    files = {document(TEXT, GOLD) / "a.a2": document(TEXT, events, "found/a") / "a.a2"}
    scores = score_files(files)["event"]
    assert (scores["precision"], scores["recall"]) == pytest.approx((50, 100 / 3))


@pytest.mark.parametrize("gold_entities", ["true", "false"])
def test_the_experts_files_score_100(genes, tmp_path, command, gold_entities):
    options = ["--env-arg", 'corpus_options={"nested": true}', "--split", "test"]
    options += ["--env-arg", f"gold_entities={gold_entities}", "--corpus", genes, "--json"]
    for out, format in (("a2", "bionlp"), ("a.jsonl", "textee")):
        command("evaluate", "expert", *options, "--predictions", tmp_path / out, "--format", format)
        scoring = ["--metric", "bionlp", "--split", "test", "--json"]
        scores = json.loads(command("score", genes, tmp_path / out, *scoring).stdout)["event"]
        assert (scores["f1"], scores["gold"]) == (100, 18)
    assert (tmp_path / "a2/test1.a2").read_text().count("Gene_or_gene_product") == 0


def test_a_site_is_numbered_as_its_theme(document, tmp_path):
    options = {"corpus_options": NESTED, "split": "all", "predictions_format": "bionlp"}
    loregym.evaluate("expert", corpus=document(TEXT, GOLD), predictions=tmp_path / "out", **options)
    assert re.search(r"Theme:T3 Theme2:T4 Site2:T\d", (tmp_path / "out/a.a2").read_text())


def test_what_cannot_be_scored_or_written_is_named(genes, document, tmp_path, command):
    (tmp_path / "empty").mkdir()
    for folder, fault in (
        (tmp_path / "empty", "no .a2"),
        (document(TEXT, GOLD), "not in the gold"),
    ):
        with pytest.raises(LoregymError, match=fault):
            command("score", genes, folder, "--metric", "bionlp")
    with pytest.raises(LoregymError, match="add --metric bionlp"):
        command("score", genes, genes / "test")
    assert (
        "54 of 60 documents" in command("score", genes, genes / "test", "--metric", "bionlp").stderr
    )
    options = {"predictions_format": "bionlp", "overwrite": True, "episodes": 1}
    with pytest.raises(LoregymError, match="not read from standoff files"):
        loregym.evaluate("expert", predictions=tmp_path / "out", **options)
    with pytest.raises(LoregymError, match=r"write .*somewhere else"):
        loregym.evaluate("expert", corpus=genes, predictions=genes / "dev", **options)


def perturb(path, text, given, rng):
    """Move some triggers' edges, and give some events another Theme or Cause."""
    lines = []
    for line in path.read_text().splitlines():
        name, body, *_ = line.split("\t")
        if name.startswith("T") and "region" not in body and rng.random() < 0.2:
            label, start, end = body.split()
            start = max(0, int(start) - rng.randrange(12))
            if "\n" not in text[start : int(end)]:
                line = f"{name}\t{label} {start} {end}\t{text[start : int(end)]}"
        elif name.startswith("E") and rng.random() < 0.2:
            line = re.sub(
                rng.choice(["Theme", "Cause"]) + r":\w+",
                lambda old: old[0][:6] + rng.choice(given),
                line,
            )
        lines.append(line + "\n")
    path.write_text("".join(lines))


@pytest.mark.slow
def test_on_cg_the_expert_passes_95_and_the_organisers_script_agrees(shared, tmp_path):
    devel = shared / "cg2013/devel"
    corpus = load_corpus("cg2013", options=NESTED)
    options = {"split": "test", "gold_entities": True, "predictions_format": "bionlp"}
    loregym.evaluate("expert", corpus=corpus, predictions=tmp_path, **options)
    files = prediction_files(corpus.windows("test"), tmp_path)
    assert score_files(files)["event"]["f1"] >= 95

    rng = random.Random(0)
    for gold, predicted in files.items():
        given = re.findall(r"^T\d+", gold.with_suffix(".a1").read_text(), re.MULTILINE)
        perturb(predicted, gold.with_suffix(".txt").read_text(), given, rng)
    script = [sys.executable, shared / "scorers/eval-ev-cg.py", "-s", "-p"]
    printed = subprocess.check_output([*script, "-r", f"{devel}/", "-d", f"{tmp_path}/"], text=True)
    theirs = re.search(r"SUB-TOTAL.*", printed)[0].split()[-3:]
    ours = score_files(files)["event"]
    assert ours["f1"] < 85
    figures = [ours["recall"], ours["precision"], ours["f1"]]
    assert figures == pytest.approx(list(map(float, theirs)), abs=0.1)
