import json
import random
import sys

import pytest

import loregym
from loregym.cli import main

TEXT = "The port was quiet. Rebels shelled it [b]twice[/b]."
ANNOTATIONS = (
    "T1\t[red]Attack 27 34\tshelled\nT2\tFAC 4 8\tport\nT3\tPER 20 25\tRebel\n"
    "E1\t[red]Attack:T1 Target:T2 Attacker:T3\nE2\t[red]Attack:T1 Cause:E1\n"
)


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command, and give what it printed. A failure raises SystemExit with the message."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["loregym", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        return capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    (folder / "a.txt").write_text(TEXT)
    (folder / "a.ann").write_text(ANNOTATIONS)
    return folder


@pytest.fixture
def sample(shared):
    return shared / "formats/textee/phee-dev-200.json"


def test_stats_as_json(run, folder):
    out, err = run("corpus", "stats", folder, "--json")
    stats = json.loads(out)
    assert [stats[name] for name in ("documents", "sentences", "events", "arguments")] == [
        1,
        2,
        2,
        2,
    ]
    assert stats["dropped"] == {
        "argument that is an event": 1,
        "argument outside its trigger's window": 1,
    }
    assert stats["changed"] == {"span widened to whole tokens": 1}
    assert (stats["expert"]["TC"]["f1"], stats["expert"]["AC"]["recall"]) == (100, 50)
    assert "no split" in err


def test_stats_show_each_split_and_what_training_cannot_teach(run, folder):
    (folder / "test").mkdir()
    (folder / "test/b.txt").write_text(TEXT.replace("quiet", "still").replace("twice", "again"))
    (folder / "test/b.ann").write_text(
        ANNOTATIONS.replace("[red]Attack", "Sue", 2).rpartition("E2")[0]
    )
    rows = [row.split() for row in run("corpus", "stats", folder).out.splitlines()]
    assert ["train", "1", "2", "0"] in rows and ["test", "1", "1", "1"] in rows


def test_the_version(run):
    assert run("--version").out == f"loregym {loregym.__version__}\n"


def test_a_label_cannot_command_the_terminal(run, folder):
    (folder / "a.ann").write_text(ANNOTATIONS.replace("[red]", "\x1b[2J"))
    evaluate = ("evaluate", "random", "--split", "all", "--errors", 99, "--corpus")
    for command in (("corpus", "stats"), evaluate):
        out, _ = run(*command, folder)
        assert "[2JAttack" in out
        assert "\x1b" not in out


def test_stats_as_tables_with_options_and_no_markup(run, folder):
    out, _ = run(
        "corpus", "stats", folder, "--format", "brat", "--corpus-options", '{"window_sentences": 2}'
    )
    rows = [row.split() for row in out.splitlines()]
    assert ["[red]Attack", "2", "Attacker,", "Target"] in rows
    assert ["argument", "that", "is", "an", "event", "1"] in rows
    assert ["from", "text", "alone", *["100.00"] * 6] in rows


def test_convert_keeps_character_offsets_stats_and_scores(run, folder, tmp_path):
    first, second = tmp_path / "first.json", tmp_path / "second.json"
    run("corpus", "convert", folder, "--out", first)
    run("corpus", "convert", first, "--out", second)
    assert first.read_bytes() == second.read_bytes()
    (argument,) = json.loads(first.read_text().splitlines()[1])["event_mentions"][0]["arguments"]
    assert (argument["text"], TEXT[argument["char_start"] : argument["char_end"]]) == (
        "Rebels",
        "Rebel",
    )
    before, after = (
        json.loads(run("corpus", "stats", path, "--json").out) for path in (folder, first)
    )
    assert {key for key in before if before[key] != after[key]} == {"corpus"}
    assert json.loads(run("score", folder, first, "--json").out) == before["expert"]


def test_convert_destroys_nothing(run, folder, tmp_path):
    out = tmp_path / "out.json"
    out.write_text("mine")
    with pytest.raises(SystemExit, match="exists; pass --overwrite"):
        run("corpus", "convert", folder, "--out", out)
    assert out.read_text() == "mine"
    run("corpus", "convert", folder, "--out", out, "--overwrite")
    (tmp_path / "link.json").symlink_to(out)
    for source, target in (
        (out, out),
        (out, tmp_path / "link.json"),
        (folder, folder / "a.ann"),
        (folder / "a.ann", folder / "a.txt"),
    ):
        with pytest.raises(SystemExit, match="would change the input"):
            run("corpus", "convert", source, "--out", target, "--overwrite")


@pytest.mark.parametrize("seed", range(2))
def test_score_reproduces_textees_scorer_in_any_order(run, sample, tmp_path, seed):
    lines = sample.with_suffix(".perturbed.json").read_text().splitlines()
    random.Random(seed).shuffle(lines)
    (tmp_path / "p.json").write_text("\n".join(lines))
    out, err = run("score", sample, tmp_path / "p.json", "--json")
    for metric, row in json.loads(sample.with_suffix(".scores.json").read_text()).items():
        assert json.loads(out)[metric] == pytest.approx(row, abs=1e-4)
    assert not err


def test_score_reports_missing_windows_and_refuses_unknown_ones(run, folder, tmp_path):
    path = tmp_path / "p.json"
    path.write_text('{"wnd_id": "a_0", "event_mentions": []}')
    out, err = run("score", folder, path, "--json")
    assert json.loads(out)["TC"]["gold"] == 1
    assert "1 of 2 windows are missing" in err and "'a_1'" in err
    path.write_text('{"wnd_id": "b_0", "event_mentions": []}')
    with pytest.raises(
        SystemExit, match=r"p\.json, line 1, id 'b_0': this window is not in the gold data"
    ):
        run("score", folder, path)
    path.write_text('{"wnd_id": "a_0", "tokens": ["Other"], "event_mentions": []}')
    with pytest.raises(SystemExit, match="other tokens than in the gold data"):
        run("score", folder, path)


@pytest.mark.parametrize(
    ("name", "terms"), [("phee", "MIT License"), ("cg2013", "Creative Commons")]
)
def test_get_checks_a_folder_that_has_the_files_and_shows_the_licence(run, shared, name, terms):
    assert terms in run("corpus", "get", name).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("corpus get ace", "'ace' is not in the catalog, which has: phee, genia2013, cg2013"),
        ("corpus stats nowhere", "unknown corpus 'nowhere'"),
        ("corpus stats embedded --split valid", "unknown split 'valid'"),
        ("corpus stats embedded --corpus-options a=1", "must be a JSON object"),
        ("corpus stats embedded --corpus-options [1]", "wrong corpus option"),
        ("score embedded nowhere.json", "nowhere.json: No such file"),
    ],
)
def test_a_mistake_ends_in_one_line(run, arguments, message):
    with pytest.raises(SystemExit, match=f"^error: .*{message}"):
        run(*arguments.split())
