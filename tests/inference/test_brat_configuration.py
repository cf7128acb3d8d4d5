import shutil

import pytest

import loregym
from loregym.corpora import load_corpus
from loregym.corpora.loading import corpus_configuration

CONF = """# Our guidelines
[entities]
Person
[relations]
Family\tArg1:Person, Arg2:Person
[events]
<WHO>=Arg0+:Person
!Life
\tMove  <WHO>, Place?:Person
[attributes]
Negation\tArg:<EVENT>
"""
MARK = (
    "<OVERLAP>\tArg1:Unreviewed, Arg2:<ANY>, <OVL-TYPE>:<ANY>\n"
    "<OVERLAP>\tArg1:<ANY>, Arg2:Unreviewed, <OVL-TYPE>:<ANY>\n"
)
MARKED = CONF.replace("[relations]", "Unreviewed\n[relations]").replace(
    "[events]", MARK + "[events]"
)
OTHERS = {
    "visual.conf": b"[labels]\r\nMove | D\xe9part\r\n[drawing]",
    "tools.conf": b"[options]\nValidation\tvalidate:all\n",
    "kb_shortcuts.conf": b"M\tMove\n",
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A corpus, and a run that was trained on it."""
    folder = tmp_path_factory.mktemp("annotated")
    for split, names in {"train": ["Ada", "Bob"], "dev": ["Cai"], "test": ["Dee"]}.items():
        (folder / "notes" / split).mkdir(parents=True)
        for name in names:
            document = folder / "notes" / split / name
            document.with_suffix(".txt").write_text(f"{name} left.")
            document.with_suffix(".ann").write_text(
                f"T1\tPerson 0 3\t{name}\nT2\tMove 4 8\tleft\nE1\tMove:T2 Arg0:T1\n"
            )
    for name, content in (OTHERS | {"annotation.conf": CONF.encode()}).items():
        (folder / "notes" / name).write_bytes(content)
    loregym.train(
        "EventExtraction-v0",
        folder / "run",
        agent="ppo",
        reward="env",
        env_arguments={"corpus": folder / "notes", "encoder": "lexical"},
        settings={"steps": 16, "n_envs": 2, "checkpoints": 1, "net_arch": [4]},
    )
    return folder / "notes", folder / "run"


def draft(agent, out, text="Ada left."):
    loregym.write_events(agent, text=text, out=out, format="brat", overwrite=True)
    return (out / "annotation.conf").read_text()


def test_drafts_have_the_corpus_files_even_after_it_has_moved(trained, tmp_path):
    notes, run = trained
    notes.rename(tmp_path / "moved")
    try:
        assert draft(run, tmp_path / "drafts") == MARKED
    finally:
        (tmp_path / "moved").rename(notes)
    assert {name: (tmp_path / "drafts" / name).read_bytes() for name in OTHERS} == OTHERS


def test_drafts_have_what_the_corpus_gained_after_training(trained, tmp_path):
    notes, run = trained
    (notes / "annotation.conf").write_text(CONF + "Hedge\tArg:<EVENT>\n")
    try:
        assert draft(run, tmp_path) == MARKED + "Hedge\tArg:<EVENT>\n"
    finally:
        (notes / "annotation.conf").write_text(CONF)


def test_a_file_in_the_output_folder_is_kept_and_gains_the_corpus_declarations(trained, tmp_path):
    (tmp_path / "annotation.conf").write_text("[attributes]\nMine\tArg:<ENTITY>\n")
    (tmp_path / "tools.conf").write_text("mine")
    lines = draft(trained[1], tmp_path).splitlines()
    assert lines[:3] == ["[attributes]", "Mine\tArg:<ENTITY>", "Negation\tArg:<EVENT>"]
    assert {line.strip() for line in CONF.splitlines()[1:]} <= set(lines)
    assert (tmp_path / "tools.conf").read_text() == "mine"


def test_only_missing_types_and_roles_are_added_and_all_read_back(reciter, tmp_path):
    text = "Ada and Bo left Cy."
    move = [("left", "Move"), ("Ada", "Arg0"), ("Bo", "Arg0"), ("Cy", "From")]
    people = [(name, "Person") for name in ("Ada", "Bo", "Cy")]
    agent = reciter(text, [move, [("left", "Life:Part")]], people)
    (tmp_path / "annotation.conf").write_text(CONF)
    written = draft(agent, tmp_path, text)
    assert written.startswith(
        MARKED.replace("Place?:Person\n", "Place?:Person, From*:<ENTITY>\nLife_Part\n")
    )
    assert draft(agent, tmp_path, text) == written
    annotations = tmp_path / "text.ann"
    annotations.write_text(annotations.read_text().split("\n", 2)[2])
    (window,) = load_corpus(tmp_path).windows("all")
    roles = {event.type: [role for _, role in event.arguments] for event in window.events}
    assert roles == {"Move": ["Arg0", "Arg0", "From"], "Life:Part": []}


def test_a_name_in_the_output_folder_keeps_its_meaning(reciter, tmp_path):
    draft(reciter("Ada left.", [[("left", "Life:Go")]]), tmp_path)
    written = draft(reciter("Ada left.", [[("left", "Life.Go")]]), tmp_path)
    assert "type Life_Go = Life:Go\n# loregym type Life_Go_2 = Life.Go\n" in written


def test_the_file_of_drafts_in_a_corpus_is_not_taken_for_its_own(trained, tmp_path):
    notes = shutil.copytree(trained[0], tmp_path / "notes")
    draft(trained[1], notes / "drafts", ["Eve left."] * 9)
    assert corpus_configuration(str(notes))["annotation.conf"] == CONF.encode()
