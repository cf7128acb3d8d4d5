import json

import pytest

from loregym import LoregymError
from loregym.storage import data_dir
from loregym.wiki_cache import load_pages
from loregym.wiki_cache.pages import is_about, save_store, store_path
from loregym.wiki_cache.scoring import monsters_of
from loregym.wiki_cache.user_pages import read_pages


def read(tmp_path, content):
    path = tmp_path / "pages.json"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_pages(path)


def test_the_papers_pages_lose_the_wrong_ones(shared):
    pages = load_pages()
    assert len(pages) == 355
    assert pages["fire ant"].startswith("Ant\n")
    assert not {"fire giant", "lichen", "hippocrates", "orc"} & set(pages)
    assert set(read_pages(shared / "wiki" / "pages-2022.json").pages) == set(pages)


def test_no_page_is_in_both_halves(shared):
    pages = load_pages()
    dev, test = ({pages[monster] for monster in monsters_of(split)} for split in ("dev", "test"))
    assert (len(dev), len(test), len(dev & test)) == (119, 120, 0)


@pytest.mark.parametrize(
    ("monster", "text", "expected"),
    [
        ("red dragon", "Red dragon\nIt is hot.", True),
        ("red dragon", "Blue dragon\nIt is blue.\nIt fears red dragons.", False),
        ("wolf", "Pack animal\nThere are many.\nWolves howl.", True),
        ("fire giant", "Ant\nAnts fear the fire giant.", False),
        ("yeti", "A wolf howls.", False),
        ("yeti", "It howls.", True),
    ],
)
def test_whose_page_it_is(monster, text, expected):
    assert is_about(monster, text) == expected


def test_an_object_of_names_and_texts(tmp_path):
    texts = {
        " Fire_Ant": "{{monster|resistances=fire}}It [[bite]]s.\r\nÉ.",
        "Altar": "Stone.",
        "yeti": "",
    }
    assert read(tmp_path, "\ufeff" + json.dumps(texts, indent=1)).texts == {
        "fire ant": "It bites.\nÉ."
    }


def test_minihacks_lines(tmp_path):
    articles = [
        {
            "wikipedia_title": "Gnome",
            "text": ["A race."],
            "anchors": [{"href": "Red_naga", "title": "Naga"}],
        },
        {
            "wikipedia_title": "Gnome (monster)",
            "text": ["Small.\n", "Section::::Variants.\n", "Tall.\n"],
        },
        {"wikipedia_title": "Naga", "text": ["Naga\n", "Long."]},
    ]
    content = "\r\n".join(map(json.dumps, articles)) + "\r\n\r\n"
    assert read(tmp_path, content).texts == {
        "gnome": "Gnome (monster)\nSmall.",
        "red naga": "Naga\nLong.",
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "Invalid JSON"),
        ('{"yeti": "a",\n oops}', "line 2"),
        ('{"yeti": 3}', "yeti: .*string; give one JSON object"),
        ('["yeti"]', "should be an object"),
        ('{"yeti": "a", "yeti": "b"}', "second, different page for 'yeti'"),
        (
            '{"wikipedia_title": "A", "text": []}\n{"wikipedia_title": "B"}',
            "line 2: text: Field required",
        ),
        (b'{"yeti": "\xe9"}', "not UTF-8"),
        pytest.param(json.dumps({"yeti": "a" * 200_001}), "limit of 200,000", id="long"),
    ],
)
def test_bad_files(tmp_path, content, message):
    with pytest.raises(LoregymError, match=f"pages.json.*{message}"):
        read(tmp_path, content)


def test_no_store():
    with pytest.raises(LoregymError, match="loregym wiki fetch"):
        load_pages()


@pytest.mark.parametrize(
    "damage", [lambda text: text[:40], lambda text: text.replace('at": 1', 'at": 2')]
)
def test_a_damaged_store_is_reported_and_kept(tmp_path, damage):
    save_store(read(tmp_path, '{"yeti": "It howls."}'))
    damaged = damage(store_path().read_text())
    store_path().write_text(damaged)
    with pytest.raises(LoregymError, match=r"pages\.json.*damaged"):
        load_pages()
    assert store_path().read_text() == damaged


def test_a_changed_download_is_reported():
    (data_dir() / "wiki").mkdir(parents=True)
    (data_dir() / "wiki" / "pages-2022.json").write_text("{}")
    with pytest.raises(LoregymError, match="pinned hash"):
        load_pages()
