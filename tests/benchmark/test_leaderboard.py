import csv
import gzip
import json
import shutil

import pytest

from loregym import LoregymError
from loregym.benchmark.entries import MAX_BYTES

pytestmark = pytest.mark.slow

POINT = {"steps": 1, "seconds": 1, "train_return": None, "dev": {"return": 1.7e308}, "score": 1}
HOSTILE = ("<script>document.title = 'run'</script>", "=1+1", "$a|[b](c)$;@d")


@pytest.fixture(scope="module")
def entries(desk, tmp_path_factory):
    out = tmp_path_factory.mktemp("entries")
    results = desk.run("toy", out, seeds=1) + desk.run("bandit", out, "random", "expert", seeds=1)
    results += desk.run("bandit", out, "mine:counter", name=HOSTILE[0])
    results += desk.run("bandit", out, "mine:reader", name=HOSTILE[1], seeds=1)
    results += desk.run("bandit", out, "mine:dice", name=HOSTILE[2], seeds=1, subset=True)
    assert not any(result.error for result in results)
    return out


@pytest.fixture(scope="module")
def board(desk, entries, tmp_path_factory):
    out = tmp_path_factory.mktemp("board")
    assert not desk.board(entries, out).rejected
    return out


def edited(source, target, edit):
    entry = json.loads(gzip.decompress(source.read_bytes()))
    edit(entry)
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(gzip.compress(json.dumps(entry).encode()))
    return target


def at(*path, to):
    def edit(entry):
        for key in path[:-1]:
            entry = entry[key]
        entry[path[-1]] = to(entry[path[-1]]) if callable(to) else to

    return edit


def rows(board):
    with (board / "leaderboard.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_groups_are_ranked_apart_and_names_stay_text_in_the_csv(board):
    subset = "Not trained here, on the first 10 episodes"
    found = [
        (r["task"], r["group"], r["agent"], r["first_rank"])
        for r in rows(board)
        if r["group"] != subset
    ]
    assert found == [
        ("bandit", "Trained within the budget", HOSTILE[0], "1"),
        ("bandit", "Not trained here", "'=1+1", "1"),
        ("bandit", "Not trained here", "random", "2"),
        ("bandit", "For reference", "expert", ""),
        ("toy", "Not trained here", "random", "1"),
        ("toy", "For reference", "expert", ""),
        ("toy", "For reference", "Paper", ""),
    ]
    assert {r["agent"] for r in rows(board) if r["group"] == subset} == {
        "'=1+1",
        "random",
        "$a|[b](c)$;'@d",
    }
    assert [(r["kind"], float(r["score"])) for r in rows(board)[-2:]] == [
        ("reference", 100),
        ("published", 50),
    ]


def test_names_stay_text_in_markdown(board):
    from markdown_it import MarkdownIt

    tokens = (
        MarkdownIt("commonmark")
        .enable("table")
        .parse((board / "leaderboard.md").read_text("utf-8"))
    )
    plain = [
        t.children
        for t in tokens
        if t.children and all(child.type == "text" for child in t.children)
    ]
    assert set(HOSTILE) <= {"".join(child.content for child in children) for children in plain}


def test_the_page_in_a_browser(board, browse):
    page = browse(board / "index.html")
    assert page.title() == "loregym leaderboard"
    assert page.locator("script").count() == 0
    assert set(HOSTILE) <= set(page.locator("#task-bandit td.agent").all_inner_texts())
    assert page.locator("#task-bandit img").evaluate("image => image.naturalWidth") > 500
    assert "published: a journal" in page.locator("#task-toy tr.published").inner_text()
    opening = page.locator("#summary tr", has_text="bandit").locator("td").all_inner_texts()
    assert opening[2] in HOSTILE[:2]
    assert (opening[3][:4], opening[4]) == ("1.00", "random")
    page.set_viewport_size({"width": 375, "height": 500})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("link", name="toy").click()
    assert page.evaluate("window.scrollY") > 0


@pytest.mark.parametrize(
    ("task", "edit", "reason"),
    [
        (
            "bandit",
            at("scores", "return", to=0.99),
            "it claims 0.99 for 'return', and its evidence gives 1.0",
        ),
        (
            "bandit",
            at("evidence", "actions", 7, 0, to=lambda a: 1 - a),
            "episode 7 replays to a return of 0",
        ),
        (
            "bandit",
            at("evidence", "actions", 7, 0, to=5),
            "action 5 is not a whole number from 0 to 1",
        ),
        ("bandit", at("evidence", "actions", 7, to=lambda a: a * 2), "in 1 steps, not 1 in 2"),
        (
            "bandit",
            at("evidence", "actions", to=lambda a: a[:-1]),
            "it has 59 episodes, not the task's 60",
        ),
        ("bandit", at("evidence", "first_seed", to=1), "its episodes begin at the seed 1"),
        ("bandit", at("oracle", to="a larger model"), "its oracle was 'a larger model'"),
        (
            "bandit",
            at("job", "task", "version", to=2),
            "it is for version 2 of the task, and this is version 1",
        ),
        ("bandit", at("job", "task", "steps", to=10**9), "another version of the task: its steps"),
        ("bandit", at("job", "task", "name", to="other"), "the task other is unknown"),
        (
            "bandit",
            at("trained", to={"steps": 5000, "cpu_seconds": 1, "curve": []}),
            "past the budget of 4,096",
        ),
        (
            "bandit",
            at("trained", to={"steps": 5, "cpu_seconds": 1, "curve": [POINT]}),
            "out of range",
        ),
        ("bandit", at("format", to=2), "from a newer loregym: format"),
        ("toy", at("scores", "TC", to=99), "it claims 99.0 for 'TC'"),
        (
            "toy",
            at("evidence", "predictions", to=lambda p: dict.fromkeys(p, ())),
            "its evidence gives 0.0",
        ),
        (
            "toy",
            at("evidence", "predictions", to=lambda p: dict(list(p.items())[1:])),
            "lacks 1 of the 30",
        ),
        (
            "toy",
            at("evidence", "predictions", to=lambda p: p | {"dev0": []}),
            "predictions for 'dev0'",
        ),
        (
            "toy",
            at("evidence", "predictions", to=lambda p: {k: v * 2 for k, v in p.items()}),
            "was changed after",
        ),
        ("toy", at("data_hashes", "train", to="0"), "made on other data"),
    ],
)
def test_an_edited_entry_is_rejected_by_name(desk, entries, tmp_path, task, edit, reason):
    path = edited(entries / task / "expert-0.json.gz", tmp_path / "forged.json.gz", edit)
    board = desk.board([tmp_path, entries / "toy" / "random-0.json.gz"], tmp_path)
    assert reason in board.rejected[path]
    assert [row["agent"] for row in rows(tmp_path)] == ["random", "Paper"]
    assert "forged.json.gz" in (tmp_path / "index.html").read_text("utf-8")


def test_the_command_names_a_cut_off_entry_and_ranks_the_rest(desk, entries, tmp_path):
    shutil.copytree(entries / "toy", tmp_path / "in")
    cut = tmp_path / "in" / "random-0.json.gz"
    bomb = tmp_path / "in" / "bomb.json.gz"
    cut.write_bytes(cut.read_bytes()[:-20])
    bomb.write_bytes(gzip.compress(bytes(MAX_BYTES + 1), 1))
    status, output = desk.command(
        "leaderboard", tmp_path / "in", "--out", tmp_path, "--suite", "toy.toml"
    )
    assert status == 1
    assert f"{cut}: cut off or damaged" in output
    assert f"{bomb}: larger than the limit" in output
    assert [row["agent"] for row in rows(tmp_path)] == ["expert", "Paper"]
    assert str(tmp_path) not in (tmp_path / "index.html").read_text("utf-8")


def test_a_weapon_entry_replays_and_a_changed_action_does_not(desk, tmp_path):
    pytest.importorskip("minihack")
    (result,) = desk.run("weapon-query", tmp_path / "in", "expert", subset=True)
    assert "flan-t5-base" in result.entry.oracle
    assert not desk.board(tmp_path / "in", tmp_path).rejected
    source = result.job.entry_path(tmp_path / "in")
    first_attack = result.entry.evidence.actions[3].index(0)
    edited(source, source, at("evidence", "actions", 3, first_attack, to=2))
    with pytest.raises(LoregymError, match=r"expert-0-subset\.json\.gz: .* episode 3 replays to"):
        desk.board(tmp_path / "in", tmp_path, overwrite=True)
    assert [row["agent"] for row in rows(tmp_path)] == ["expert"]  # The earlier leaderboard stands.


def test_picked_seeds_are_not_ranked_and_a_name_means_one_agent(desk, entries, tmp_path):
    first, _, last = sorted(entries.glob("bandit/script*"))
    for path in (first, last):
        edited(path, tmp_path / "a" / path.name, lambda _: None)
    edited(first, tmp_path / "b" / "copy.json.gz", lambda _: None)
    other = edited(
        last, tmp_path / "b" / "other.json.gz", at("job", "entrant", "agent", to="theirs:agent")
    )
    assert list(desk.board(tmp_path, tmp_path).rejected) == [other]
    (row,) = rows(tmp_path)
    assert (row["seeds"], row["first_rank"], row["note"]) == (
        "2",
        "",
        "mine:counter; not ranked: seed 1 is missing",
    )


@pytest.mark.parametrize(
    ("agent", "arguments", "record", "note"),
    [
        ("paper-env", {}, {"settings": {"encoder": f"a/b@{'0' * 40}"}}, "encoder a/b"),
        ("paper-env", {}, {"settings": {"encoder": "a\nb"}}, "encoder a b"),
        ("ppo-env", {}, {"encoder_weights": f"a/b@{'0' * 40}"}, "encoder a/b"),
        (
            "ppo-env",
            {"encoder": "folder#0123abcd"},
            {"encoder_weights": "0" * 64},
            "encoder folder",
        ),
        ("ppo-env", {}, {}, "encoder lexical"),
        ("mine:agent", {"encoder": "a/b"}, {}, "encoder a/b"),
        ("mine:agent", {}, {}, None),
    ],
)
def test_a_row_names_its_encoder(desk, entries, tmp_path, agent, arguments, record, note):
    def edit(entry):
        entry["job"]["entrant"] = {"name": agent, "agent": agent, "env_arguments": arguments}
        entry["trained"] = {"steps": 1, "cpu_seconds": 1, "curve": [], **record}

    desk.board(
        edited(entries / "toy" / "random-0.json.gz", tmp_path / "own.json.gz", edit), tmp_path
    )
    assert rows(tmp_path)[0]["note"].split("; ")[0] == (note or "not ranked: fewer than 3 seeds")


def test_seeds_share_a_row_across_a_new_setting_but_not_a_changed_one(desk, entries, tmp_path):
    settings = ({"gamma": 0.9}, {"gamma": 0.9, "new": 1}, {"gamma": 0.5})
    paths = [
        edited(path, tmp_path / path.name, at("trained", "settings", to=values))
        for path, values in zip(sorted(entries.glob("bandit/script*")), settings, strict=True)
    ]
    assert list(desk.board(tmp_path, tmp_path).rejected) == paths[2:]
    assert rows(tmp_path)[0]["seeds"] == "2"


@pytest.mark.parametrize("name", ["index.html", "leaderboard.csv", "leaderboard.md"])
def test_no_file_is_replaced_without_overwrite(desk, entries, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(LoregymError, match=f"{name} exists; pass --overwrite"):
        desk.board(entries / "toy", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    desk.board(entries / "toy", tmp_path, overwrite=True)
    assert "expert" in (tmp_path / name).read_text("utf-8")


def test_an_empty_folder_is_refused(desk, tmp_path):
    with pytest.raises(LoregymError, match="holds no entries"):
        desk.board(tmp_path, tmp_path / "out")


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (at("source_hash", to="0" * 64), "another version of the agent's source"),
        (at("source_hash", to=None), "another version of the agent's source"),
        (at("encoder_weights", to="0" * 64), "another encoder"),
        (at("trained", "encoder_weights", to="0" * 64), "another encoder"),
    ],
)
def test_an_edited_agent_or_another_encoder_joins_no_row(desk, entries, tmp_path, edit, reason):
    *same, last = sorted(entries.glob("bandit/script*"))
    other = edited(last, tmp_path / "other.json.gz", edit)
    assert reason in desk.board([*same, other], tmp_path).rejected[other]
    assert rows(tmp_path)[0]["seeds"] == "2"


@pytest.mark.parametrize("counted", [0, 1])
def test_an_agent_that_trains_on_other_envs_was_not_trained_here(desk, tmp_path, counted):
    desk.run("bandit", tmp_path, "mine:elsewhere", settings={"counted": counted}, seeds=1)
    desk.board(tmp_path, tmp_path)
    (row,) = rows(tmp_path)
    assert (row["group"], row["steps"]) == ("Not trained here", "")
    assert row["note"] == "its training was not counted"


@pytest.mark.parametrize(
    ("agent", "settings", "release", "saw"),
    [
        ("paper-supervised", {"choice_rule": "weighted"}, "0.3.0", "the gold labels"),
        ("ppo-env", {}, "0.3.0", "the env's reward for the action taken"),
        (
            "paper-gail",
            {"tag_rule": "q", "choice_rule": "weighted"},
            "0.4.0",
            "the GAIL reward for every legal action, from a live expert "
            "and flags taken from the gold",
        ),
        (
            "ppo-gail",
            {"demonstrations": "file"},
            "0.3.0",
            "the action taken, from recorded demonstrations and flags taken from the gold",
        ),
        ("ppo-gail", {"demonstrations": "file"}, "0.4.0", "from recorded demonstrations"),
        ("bc", {"episodes": 1}, "0.4.0", "in 1 episode of the expert's own play, and no reward"),
        ("dagger", {"steps": 9}, "0.4.0", "each of the 9 states that it reached, and no reward"),
    ],
)
def test_a_row_says_all_that_its_learner_saw(
    desk, entries, tmp_path, agent, settings, release, saw
):
    def edit(entry):
        entry["job"]["entrant"] = {"name": agent, "agent": agent}
        entry["versions"]["loregym"] = release
        entry["trained"] = {"steps": 1, "cpu_seconds": 1, "curve": [], "settings": settings}

    path = edited(entries / "toy" / "random-0.json.gz", tmp_path / "mine.json.gz", edit)
    desk.board(path, tmp_path)
    assert f"{saw}; not ranked" in rows(tmp_path)[0]["note"]
