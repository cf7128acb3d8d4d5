import json
import time
import timeit
from dataclasses import asdict
from pathlib import Path

import pytest

from loregym import LoregymError
from loregym.wiki_cache import (
    QUESTIONS,
    Answer,
    LiveOracle,
    load_oracle,
    load_pages,
    load_stated_oracle,
)
from loregym.wiki_cache.answer_file import PACKAGED_ANSWERS, read_answer_file
from loregym.wiki_cache.model import QAModel
from loregym.wiki_cache.pages import Page, PageStore, page_hash
from loregym.wiki_cache.scoring import AnswerScores, monsters_of, score

RESULTS = Path(__file__).parents[2] / "experiments" / "results" / "query_table1.json"


def test_what_the_weapon_level_relies_on():
    names = ["fire ant", "Salamander", "yeti", "giant mummy", "wolf", "leocrotta"]
    found = [answer.kinds & {"fire", "cold"} for answer in load_oracle().answer(names, "resists")]
    assert found == [{"fire"}, {"fire"}, {"cold"}, {"cold"}, set(), set()]


def test_the_wrong_page_and_a_silent_page_give_no_facts():
    assert load_oracle().answer(["fire giant", "vrock"], "resists") == [
        Answer(frozenset(), known=False),
        Answer(frozenset(), known=True),
    ]


@pytest.mark.slow
def test_a_sample_is_recomputed_by_the_recorded_model(shared):
    file = read_answer_file(PACKAGED_ANSWERS)
    model = QAModel("google/flan-t5-base", "float32")
    assert model.identity == file.model
    sample = ["fire ant", "yeti", "blue jelly", "elvenking", "wolf", "floating eye"]
    live = LiveOracle(file.method, model)
    for question in QUESTIONS:
        assert live.answer(sample, question) == load_oracle().answer(sample, question)


@pytest.mark.slow
def test_every_answer_is_from_the_current_page_and_rules(shared):
    facts = read_answer_file(PACKAGED_ANSWERS).monsters
    hashes = {name: page_hash(text) for name, text in load_pages().items()}
    assert {name: row.page for name, row in facts.items()} == hashes
    by_rules = load_oracle("rules").answer(list(facts), "attacks")
    assert load_oracle().answer(list(facts), "attacks") == by_rules


@pytest.mark.parametrize(
    ("method", "load"), [("focused", load_oracle), ("reader", load_stated_oracle)]
)
def test_the_stored_table_describes_the_packaged_answers(shared, method, load):
    stored = json.loads(RESULTS.read_text())["test"]["methods"][method]
    monsters = monsters_of("test")
    for question, row in stored.items():
        low, high = row.pop("f1_interval")
        assert asdict(score(load(), monsters, question)) == row
        assert low < row["f1"] < high


def test_scores_of_a_worked_example():
    # In the game a yeti resists cold, and a blue jelly cold and poison. The newt has no page.
    store = PageStore("a test", {"yeti": Page("cold fire acid"), "blue jelly": Page("poison")})
    scores = score(LiveOracle("keyword", store=store), ["yeti", "blue jelly", "newt"], "resists")
    assert scores == AnswerScores(
        recall=2 / 3, precision=2 / 4, f1=4 / 7, iou=2 / 5, monsters=2, true_pairs=3
    )


@pytest.mark.parametrize("name", [None, "rules"])
def test_a_cached_query_takes_under_20_microseconds(shared, name):
    oracle = load_oracle(name)
    times = timeit.repeat(
        lambda: oracle.answer(["yeti"], "resists"), timer=time.process_time, number=1000
    )
    assert min(times) / 1000 < 20e-6


@pytest.mark.parametrize(
    ("monsters", "question", "message"),
    [
        (["yetti"], "resists", "did you mean 'yeti'"),
        (["yeti"], "eats", "resists"),
        ("yeti", "resists", "list"),
    ],
)
def test_bad_queries(monsters, question, message):
    with pytest.raises(LoregymError, match=message):
        load_oracle().answer(monsters, question)


def test_an_oracle_is_passed_through_and_anything_else_refused():
    oracle = load_oracle()
    assert load_oracle(oracle) is oracle
    with pytest.raises(LoregymError, match="has `answer` and `provenance`"):
        load_oracle(3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cold"', '"chill"', "unknown kind"),
        ('"yeti"', '"yak"', "unknown monster"),
        ("}", "", "Invalid JSON"),
    ],
)
def test_a_damaged_answer_file(tmp_path, old, new, message):
    path = tmp_path / "answers.json"
    path.write_text(PACKAGED_ANSWERS.read_text().replace(old, new))
    with pytest.raises(LoregymError, match=f"answers.json.*{message}"):
        load_oracle(str(path))
