"""The examples in the README and the manual run as written, and the pages agree with the code."""

import contextlib
import csv
import importlib.util
import io
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

import loregym
from loregym.cli import app

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
GUIDES = DOCS / "guides"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("**/*.md"))]
# A block of code, and the `text` block with its output if one follows.
BLOCK = re.compile(
    r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE
)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page, language):
    blocks = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [code for written_in, code, _ in blocks if written_in == language]


def run_python(code, names, output=""):
    """Run an example. One whose first line is a comment with a file's name is saved there too."""
    if "MiniHack" in code and not importlib.util.find_spec("minihack"):
        pytest.skip("needs the nethack extra")
    saved = re.match(r"# (\w+\.py)\n", code)
    if saved:
        Path(saved[1]).write_text(code, encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    if output:
        assert printed.getvalue() == output


def run_commands(code):
    """Run each line. Those of loregym run in this process, which has torch imported already."""
    for line in code.splitlines():
        if line.startswith("loregym "):
            result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
        else:
            subprocess.run(line, shell=True, check=True)


def follow(page, *, commands=True, shortcuts=None):
    """Run a page's examples in order, and return their variables.

    `shortcuts` maps pieces of the examples to quicker ones.
    """
    text = page.read_text(encoding="utf-8")
    for slow, quick in (shortcuts or {}).items():
        assert slow in text
        text = text.replace(slow, quick)
    names = {"__name__": "example"}
    for language, code, output in BLOCK.findall(text):
        if language == "python":
            run_python(code, names, output)
        elif commands:
            run_commands(code)
    return names


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if page.parent not in (ROOT, GUIDES) and examples(page, "python")],
    ids=name_of,
)
@pytest.mark.slow
@pytest.mark.usefixtures("jobs_in_process")
def test_the_references_examples_run(page):
    follow(page, commands=False)  # Its commands are synopses, or need downloads.


def test_each_guide_is_followed_by_a_test():
    source = Path(__file__).read_text(encoding="utf-8")
    for page in GUIDES.iterdir():
        assert f'GUIDES / "{page.name}"' in source


def test_the_worked_episode_and_its_picture_are_the_envs_own():
    page = GUIDES / "episode.md"
    follow(page)
    script = runpy.run_path(str(DOCS / "pictures" / "episode.py"))
    assert script["WINDOW"] in page.read_text(encoding="utf-8")
    assert script["picture"]() == (DOCS / "pictures" / "episode.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_sb3_guides_examples_run():
    # The README's test has the same agent learn.
    names = follow(GUIDES / "sb3.md", shortcuts={"250_000": "2048", "200_000": "2048"})
    best = (names["scores"]["TC"]["f1"] + names["scores"]["AC"]["f1"]) / 2
    assert names["dev"].best_score == pytest.approx(best)


@pytest.mark.slow
def test_the_asking_guides_policy_beats_trial_and_error():
    brief = "--out runs/asking --steps 1024 --set checkpoints=1 --set dev_episodes=2"
    names = follow(GUIDES / "asking.md", shortcuts={"--out runs/asking": brief})
    assert names["asking"]["return"] >= names["trying"]["return"] + 3
    assert Path("asking.gif").exists()


@pytest.mark.slow
def test_the_bestiary_guides_rules_gain_by_asking_and_its_film_can_be_made():
    brief = (
        "--out runs/bestiary --steps 512 --set n_envs=2 --set checkpoints=1 --set dev_episodes=2"
    )
    shortcuts = {"--out runs/bestiary": brief, "--episodes 20": "--episodes 2"}
    scores = follow(GUIDES / "bestiary.md", shortcuts=shortcuts)["scores"]
    assert scores["expert"]["return"] >= scores["try-and-see"]["return"] + 2
    assert scores["expert"]["worth_kin"] > 0
    film = runpy.run_path(str(DOCS / "pictures" / "bestiary.py"))["film"]
    film("runs/bestiary", Path("bestiary.gif"))
    assert Path("bestiary.gif").read_bytes().startswith(b"GIF")


def test_the_readmes_film_can_be_made_and_is_small():
    pytest.importorskip("minihack", reason="needs the nethack extra")
    runpy.run_path(str(DOCS / "pictures" / "weapon.py"))["film"](Path("weapon.gif"))
    for film in (Path("weapon.gif"), DOCS / "pictures" / "weapon.gif"):
        assert 50_000 < film.stat().st_size < 400_000


@pytest.mark.slow
def test_the_leaderboard_guides_entries_are_accepted():
    follow(GUIDES / "leaderboard.md", shortcuts={"learners:ppo": "learners:ppo --seeds 1"})
    with Path("board/leaderboard.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["agent"]: row for row in csv.DictReader(file)}
    assert rows.keys() == {"rules:reader", "learners:ppo", "one-word.jsonl"}
    assert float(rows["rules:reader"]["score"]) > 0.75  # Guessing earns 0.5.


def sackings_found(run):
    lines = loregym.extract(run, text=["Elan sacked Hal today.", "Borg sacked Eve in May."])
    events = [event for line in lines for event in line["event_mentions"]]
    arguments = [{each["role"]: each["text"] for each in event["arguments"]} for event in events]
    return list(zip((event["event_type"] for event in events), arguments, strict=True))


@pytest.mark.slow
def test_the_annotations_guides_loop_teaches_a_new_verb():
    *steps, made_up_folder = BLOCK.findall((GUIDES / "annotations.md").read_text(encoding="utf-8"))
    quick = (
        "--encoder lexical --reward supervised --epochs 2 --set hidden=32 --set epoch_tokens=2000 "
        "--set batch_tokens=50 --set learning_rate=0.01"
    )
    names = {}
    for language, code, _ in (made_up_folder, *steps):
        if language == "python":
            run_python(code, names)
        else:
            run_commands(code.replace("--size small", quick))

    chosen = {path.stem: path.read_text() for path in Path("notes/drafts1").glob("*.txt")}
    assert len(chosen) == 5
    assert sum("sacked" in text for text in chosen.values()) >= 3  # By chance, 0.6 would have it.
    assert chosen.keys().isdisjoint(path.stem for path in Path("drafts2").glob("*.txt"))
    right = [
        ("Dismiss", {"Employer": "Elan", "Employee": "Hal"}),
        ("Dismiss", {"Employer": "Borg", "Employee": "Eve"}),
    ]
    assert sackings_found("runs/notes1") != right
    assert sackings_found("runs/notes2") == right
    assert len(Path("checked.jsonl").read_text().splitlines()) == 120


@pytest.mark.slow
def test_the_readmes_example_learns(toy):
    # experiments/first_script.py runs it on the embedded corpus, which takes minutes.
    shortcuts = {
        '"EventExtraction-v0"': f'"EventExtraction-v0", corpus={toy!r}',
        "250_000": "12_288",
    }
    names = follow(ROOT / "README.md", commands=False, shortcuts=shortcuts)
    assert names["scores"]["TC"]["f1"] >= 80


@pytest.mark.slow
@pytest.mark.long
def test_the_plain_sb3_script_learns():
    script = (ROOT / "experiments" / "sb3_gail.py").read_text(encoding="utf-8")
    assert "500_000" in script
    names = {}
    run_python(script.replace("500_000", "280_000"), names)
    scores = names["scores"]
    assert scores["TC"]["f1"] >= 45
    assert scores["AC"]["f1"] >= 15


@pytest.mark.slow
def test_the_guide_to_ones_own_env_and_reward_reaches_the_leaderboard():
    brief = "--set steps=32 --set n_envs=2 --set checkpoints=1 --set dev_episodes=2"
    shortcuts = {
        "--out runs/stacked": f"--out runs/stacked {brief}",
        "--env lab:Stacked-v0\n": "--env lab:Stacked-v0 --episodes 3\n",
        "intervals=True": "intervals=True, episodes=3",
        "--seeds 1": f"--seeds 1 --subset {brief}",
    }
    follow(GUIDES / "your_own.md", shortcuts=shortcuts)
    assert "a reward of the user's own, lab:eager" in Path("board/leaderboard.csv").read_text()
    with pytest.raises(loregym.LoregymError, match="observations or actions of lab:Stacked-v0"):
        loregym.load_extractor("runs/stacked")


def test_the_language_model_guides_game_is_the_real_one():
    # tests/agents/test_lm.py runs such commands, against servers of its own.
    follow(GUIDES / "language_models.md", commands=False)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for target, anchor in links:
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            assert anchor in anchors(linked), f"{target}#{anchor}"


@pytest.mark.parametrize("page", [ROOT / "CONTRIBUTING.md", DOCS / "architecture.md"], ids=name_of)
def test_paths_exist_and_hold_the_names_that_are_placed_in_them(page):
    text = page.read_text(encoding="utf-8")
    paths = re.findall(r"`(\.?\w+/[\w./]*)`", text)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []
    for name, path in re.findall(r"`(\w+)`\s+(?:in\s+|\()`(\w+/[\w./]+\.py)`", text):
        source = (ROOT / path).read_text(encoding="utf-8")
        assert re.search(rf"^(class )?{name}\b", source, re.MULTILINE), f"{name} in {path}"


def test_the_architecture_shows_every_package():
    table = (DOCS / "architecture.md").read_text(encoding="utf-8")
    diagram = (DOCS / "pictures" / "architecture.svg").read_text(encoding="utf-8")
    for package in ROOT.glob("loregym/*/__init__.py"):
        assert f"| `loregym/{package.parent.name}/` |" in table
        assert f">{package.parent.name}<" in diagram


def test_the_api_page_has_every_public_function_and_wrapper():
    listed = re.findall(r"^::: (.*)", (DOCS / "api.md").read_text(encoding="utf-8"), re.MULTILINE)
    for module in (loregym, loregym.wrappers):
        for name in module.__all__:
            if callable(getattr(module, name)):
                assert f"{module.__name__}.{name}" in listed


def test_each_env_has_a_page_that_is_its_docstring():
    folder = DOCS / "reference" / "envs"
    script = runpy.run_path(str(folder / "write.py"))
    pages = {name: script["page"](*parts) for name, parts in script["PAGES"].items()}
    assert pages == {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    assert all(f"`{env_id}`" in "".join(pages.values()) for env_id in loregym.ENVS)
