"""The sentences here were written for these tests, and need not be true of the game."""

import pytest

from loregym.wiki_cache import LiveOracle
from loregym.wiki_cache.pages import Page, PageStore


def kinds(monster, text, question, method="rules"):
    oracle = LiveOracle(method, store=PageStore("a test", {monster: Page(text)}))
    return oracle.answer([monster], question)[0].kinds


@pytest.mark.parametrize(
    ("text", "question", "expected"),
    [
        (
            "Its corpse may convey fire, cold or shock resistance.",
            "confers",
            {"fire", "cold", "shock"},
        ),
        ("Eating one grants sleep resistance.", "resists", {"sleep"}),
        ("It is immune to petrification, but not resistant to fire.", "resists", {"stone"}),
        ("It resists fire.", "confers", set()),
        ("You should become resistant to sleep first.", "resists", set()),
        ("A ring of fire resistance gives some protection.", "resists", set()),
        ("Its flesh is poisonous.", "confers", {"poison"}),
        ("Its flesh is poisonous. Eating it will not give poison resistance.", "confers", set()),
        ("It breathes frost.", "resists", {"cold"}),
        ("It breathes frost. It never leaves a corpse.", "confers", set()),
        ("It breathes frost. Its corpse confers sleep resistance.", "confers", {"sleep"}),
        ("It is deadly if you lack shock resistance.", "attacks", {"shock"}),
        ("Its gaze paralyzes, and it can steal a purse.", "attacks", {"paralysis", "theft"}),
        ("You can attack it with fire. It can be blinded.", "attacks", set()),
        ("It can outrun a fire ant.", "attacks", set()),
        ("A yeti is larger. It resists cold.", "resists", set()),
        ("Unlike a yeti, it resists fire.", "resists", {"fire"}),
        ("In SLASH'EM it is larger. It resists fire.\nIt also resists cold.", "resists", set()),
        ("In UnNetHack it resists fire.\nThe newt resists cold.", "resists", {"cold"}),
        ("NetHack 2.3e made it immune to fire.", "resists", set()),
        ("The Newt is one of the roles. It resists fire.", "resists", set()),
    ],
)
def test_what_a_page_says(text, question, expected):
    assert kinds("newt", f"Newt\n{text}", question) == expected


CLASS_PAGE = """Naga
All nagas resist poison.
The red naga is bold. It resists fire.
Black and golden nagas are immune to acid.
== Guardian naga ==
=== Habits ===
It resists sleep.
== Lairs ==
They are immune to shock."""


@pytest.mark.parametrize(
    ("monster", "kind"),
    [
        ("red naga", "fire"),
        ("red naga hatchling", "fire"),
        ("black naga", "acid"),
        ("golden naga", "acid"),
        ("guardian naga", "sleep"),
    ],
)
def test_a_shared_page_gives_each_member_its_own_facts(monster, kind):
    assert kinds(monster, CLASS_PAGE, "resists") == {"poison", "shock", kind}


def test_a_table_with_one_cell_to_a_line():
    page = (
        "Dragon\nA corpse gives the matching resistance.\nBaby dragons give no intrinsics.\n"
        "Red\nlarge\nsleep resistance\nBlue\nsmall\ncold resistance\nThat is all."
    )
    assert kinds("red dragon", page, "confers") == {"sleep"}
    assert kinds("blue dragon", page, "confers") == {"cold"}
    assert kinds("baby blue dragon", page, "resists") == {"cold"}
    assert kinds("baby blue dragon", page, "confers") == set()


def test_the_keyword_baseline_takes_any_mention():
    page = "Newt\nNot Poisonous. Bring fire."
    assert kinds("newt", page, "resists", "keyword") == {"poison", "fire"}


@pytest.mark.parametrize(
    ("title", "expected"), [("Monk", set()), ("Monk (player monster)", {"cold"})]
)
def test_a_roles_page_is_not_read_but_its_player_monsters_is(title, expected):
    assert kinds("monk", f"{title}\nThe monk is a role.\nIt resists cold.", "resists") == expected
