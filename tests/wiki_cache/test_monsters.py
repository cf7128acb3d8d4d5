import subprocess
import sys

import pytest

from loregym.wiki_cache import ATTACKS, RESISTANCES, monster_table


def test_known_facts():
    table = monster_table()
    assert (len(table), len(ATTACKS)) == (378, 17)
    assert table["red dragon"].resists == table["red dragon"].confers == {"fire"}
    assert table["floating eye"].attacks == {"paralysis"}
    assert table["wizard of yendor"].name == "Wizard of Yendor"


def test_a_monster_without_a_corpse_confers_nothing():
    assert "cold" in monster_table()["lich"].resists
    assert monster_table()["lich"].confers == frozenset()


def test_resistances_agree_with_the_engines_bits():
    nethack = pytest.importorskip("nle.nethack")
    for index in range(nethack.NUMMONS):
        entry = nethack.permonst(index)
        bits = {kind for bit, kind in enumerate(RESISTANCES) if entry.mresists >> bit & 1}
        assert monster_table()[entry.mname.lower()].resists == bits


def test_packaged_answers_need_no_heavy_import():
    code = (
        "import sys, loregym.wiki_cache as wiki; wiki.load_oracle().answer(['yeti'], 'resists');"
        "assert not {'torch', 'transformers', 'nle'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
