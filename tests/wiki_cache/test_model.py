import copy
import subprocess
import sys

import pytest

from loregym import LoregymError
from loregym.wiki_cache import LiveOracle, load_oracle
from loregym.wiki_cache.kinds import kinds_named
from loregym.wiki_cache.model import Prompt, QAModel, ReplyCache
from loregym.wiki_cache.pages import Page, PageStore, save_store

QUESTION = "What is it resistant to?"
STORE = PageStore("a test", {"yeti": Page("Yeti\nThe yeti is resistant to cold.")})


def test_the_input_is_unifiedqas(model):
    tokenizer, _ = model._loaded
    expected = tokenizer("what is it resistant to? \\n it resists fire.").input_ids
    assert model.windows(Prompt(QUESTION, "It resists Fire.")) == [expected]


@pytest.mark.slow
def test_a_long_page_is_read_to_its_end(model):
    page = "The hall is wide and the road is long. " * 55 + "It is resistant to acid."
    whole, cut = model.ask([Prompt(QUESTION, page), Prompt(QUESTION, page, whole=False)])
    assert "acid" in whole
    assert "acid" not in cut
    assert max(map(len, model.windows(Prompt(QUESTION, page)))) == 512


def test_a_batch_keeps_its_order_and_is_then_read_from_the_cache(model):
    texts = [
        "It is resistant to fire.",
        "The large yeti is resistant to cold.",
        "It is resistant to acid.",
    ]
    prompts = [Prompt(QUESTION, text) for text in texts]
    replies = model.ask(prompts)
    assert [kinds_named(reply, "resists") for reply in replies] == [{"fire"}, {"cold"}, {"acid"}]
    second = QAModel(model.name, model.dtype)
    assert second.ask(prompts) == replies
    assert "_loaded" not in vars(second)


def test_bfloat16_answers_alike_and_shares_no_stored_reply(model):
    prompt = Prompt(QUESTION, "It is resistant to fire.")
    for reader in (model, QAModel(model.name, "bfloat16")):
        assert kinds_named(reader.ask([prompt])[0], "resists") == {"fire"}
    assert len(list(model.cache.folder.iterdir())) == 2


@pytest.mark.parametrize("method", ["focused", "paper", "paper-cut"])
@pytest.mark.slow
def test_methods_with_a_model(model, method):
    oracle = LiveOracle(method, model, STORE)
    yeti, newt = oracle.answer(["Yeti", "newt"], "resists")
    assert (yeti.kinds, yeti.known, newt.kinds, newt.known) == ({"cold"}, True, set(), False)
    assert "google/flan-t5-small@" in oracle.provenance


@pytest.mark.slow
def test_a_changed_page_is_read_again(model):
    changed = PageStore("a test", {"yeti": Page("Yeti\nThe yeti is resistant to fire.")})
    answers = [
        LiveOracle("paper", model, store).answer(["yeti"], "resists")[0]
        for store in (STORE, changed)
    ]
    assert [answer.kinds for answer in answers] == [{"cold"}, {"fire"}]


def test_the_model_can_overrule_a_cue(model):
    doubter = copy.copy(model)
    doubter.ask = lambda prompts: ["rain" for _ in prompts]
    assert LiveOracle("focused", doubter, STORE).answer(["yeti"], "resists")[0].kinds == set()


def test_a_model_that_cannot_load_is_not_replaced(tmp_path):
    save_store(STORE)
    (tmp_path / "empty").mkdir()
    with pytest.raises(LoregymError, match=r"cannot load the model.*empty"):
        load_oracle(str(tmp_path / "empty")).answer(["yeti"], "resists")


@pytest.mark.parametrize(
    "damage", [lambda text: text[:9], lambda text: text.replace("fire", "cold")]
)
def test_a_damaged_reply_is_computed_again_and_the_others_stay(tmp_path, damage):
    store = ReplyCache(tmp_path)
    store.put(["a"], "fire")
    [path] = tmp_path.iterdir()
    store.put(["b"], "acid")
    path.write_text(damage(path.read_text()))
    assert store.get(["a"]) is None
    assert store.get(["b"]) == "acid"


def test_a_cache_that_cannot_be_written_costs_only_time(model, tmp_path, caplog):
    (tmp_path / "file").touch()
    model.cache = ReplyCache(tmp_path / "file" / "wiki-answers")
    assert LiveOracle("paper", model, STORE).answer(["yeti"], "resists")[0].kinds == {"cold"}
    assert caplog.text.count("cannot be cached") == 1


WRITER = """
import itertools, pathlib, sys
from loregym.wiki_cache.model import ReplyCache
store = ReplyCache(pathlib.Path(sys.argv[1]))
for count in itertools.count():
    store.put([str(count % 20)], str(count % 20) * 1000)
    if count == 40:
        print(flush=True)
"""


def test_workers_that_are_killed_while_writing_lose_nothing(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path]
    workers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.kill()
        worker.communicate()
    for key in map(str, range(20)):
        assert ReplyCache(tmp_path).get([key]) == key * 1000
