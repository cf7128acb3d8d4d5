import csv

import pytest

import loregym


def rows(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t")])
def test_a_table_has_a_row_for_each_argument_and_for_an_event_with_none(
    reciter, tmp_path, name, delimiter
):
    text = "Zo\xeb hired Bo. Hi. Cy left."
    hire = [("hired", "Hire"), ("Zo\xeb", "Employer"), ("Bo", "Employee")]
    agent = reciter(text, [hire, [("left", "Move")]])
    loregym.write_events(agent, text={"m": text}, out=tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbfdoc_id")
    assert ["|".join(row.values()) for row in rows(tmp_path / name, delimiter)] == [
        "m|m_0_Evt0|Hire|0.45|hired|4|9|Employer|Zo\xeb|0|3|0.8|Zo\xeb hired Bo.",
        "m|m_0_Evt0|Hire|0.45|hired|4|9|Employee|Bo|10|12|0.8|Zo\xeb hired Bo.",
        "m|m_2_Evt0|Move|0.45|left|21|25||||||Cy left.",
    ]


def test_no_cell_is_a_formula(reciter, tmp_path):
    text = '=1+1 hit x;"@y'
    agent = reciter(text, [[("hit", "+Hit"), ("=1+1", "-Agent")]])
    loregym.write_events(agent, text={"@id": text}, out=tmp_path / "a.csv")
    (row,) = rows(tmp_path / "a.csv")
    cells = [row[name] for name in ("doc_id", "event_type", "role", "argument", "sentence")]
    assert cells == ["'@id", "'+Hit", "'-Agent", "'=1+1", "'=1+1 hit x;'\"@y"]
