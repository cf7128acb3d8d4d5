"""The sentences here were written for these tests, and need not be true of the game."""

import json
import subprocess
import sys

import pytest

from loregym import LoregymError
from loregym.wiki_cache import QUESTIONS, LiveOracle, load_oracle, load_pages, load_stated_oracle
from loregym.wiki_cache.answer_file import PACKAGED_ANSWERS, STATED_ANSWERS
from loregym.wiki_cache.model import Prompt, QAModel
from loregym.wiki_cache.pages import Page, PageStore, save_store


class Parrot(QAModel):
    """Replies with the sentence, so that a test sees what the reader asks. Eating needs a cue."""

    def __init__(self, is_unifiedqa=False):
        self.identity = "a parrot"
        self.is_unifiedqa = is_unifiedqa
        self.prompts = []

    def ask(self, prompts):
        self.prompts += prompts
        return [
            "unanswerable"
            if "eating" in prompt.question and "corpse" not in prompt.context
            else prompt.context
            for prompt in prompts
        ]


def reader(monster, text, model=None):
    return LiveOracle("reader", model or Parrot(), PageStore("a test", {monster: Page(text)}))


def kinds(oracle, monster):
    return [oracle.answer([monster], question)[0].kinds for question in QUESTIONS]


def test_each_question_gets_only_its_own_sentences():
    page = (
        "Newt\nIt resists fire. Its corpse gives cold resistance. It has a shocking bite.\n"
        "acid resistance\nIt can outrun a fire ant."
    )
    assert kinds(reader("newt", page), "newt") == [{"fire"}, {"cold"}, {"shock"}]


CLASS_PAGE = """Naga
All nagas resist poison, even the black naga.
The red naga is bold. It resists fire.
== Guardian naga ==
It resists sleep.
== Lairs ==
They are immune to shock."""


@pytest.mark.parametrize(
    ("monster", "own"),
    [("red naga hatchling", {"fire"}), ("guardian naga", {"sleep"}), ("golden naga", set())],
)
def test_a_shared_page_gives_each_member_its_own_sentences(monster, own):
    assert kinds(reader(monster, CLASS_PAGE), monster)[0] == {"poison", "shock"} | own


def test_unifiedqa_is_asked_in_its_own_format():
    model = Parrot(is_unifiedqa=True)
    reader("newt", "Newt\nIts bite is acidic.", model).answer(["newt"], "attacks")
    question = "What kind of attack does the newt have?"
    assert model.prompts == [Prompt(question, "the newt's bite is acidic.", unified=True)]


def test_other_models_read_the_sentence_as_it_is_and_then_the_question(model):
    tokenizer, _ = model._loaded
    expected = tokenizer("It resists Fire.\n\nWhat does it resist?").input_ids
    prompt = Prompt("What does it resist?", "It resists Fire.", unified=False)
    assert model.windows(prompt) == [expected]


def test_a_real_model_finds_the_kind_that_the_corpse_gives(model):
    page = "Yeti\nEating a yeti corpse gives cold resistance, and does not help against fire."
    assert kinds(reader("yeti", page, model), "yeti") == [set(), {"cold"}, set()]


def test_a_file_explains_its_answers_by_position_and_holds_no_text(tmp_path):
    page = "Newt\nIt is small. It resists fire.\nBULLET::::- Its bite is acidic."
    path = tmp_path / "answers.json"
    reader("newt", page).answer_all().write(path)
    assert "bite" not in path.read_text()
    oracle = load_stated_oracle(str(path))
    with pytest.raises(LoregymError, match="loregym wiki fetch"):
        oracle.explain("newt", "resists")
    save_store(PageStore("a test", {"newt": Page(page + " It is new.")}))
    with pytest.raises(LoregymError, match="not the one that this answer came from"):
        oracle.explain("newt", "resists")
    save_store(PageStore("a test", {"newt": Page(page)}))
    texts = [[found.text for found in oracle.explain("newt", name)] for name in QUESTIONS]
    assert texts == [["It resists fire."], [], ["Its bite is acidic."]]


def test_an_answer_without_its_citation_is_refused(tmp_path):
    file = json.loads(STATED_ANSWERS.read_bytes())
    file["monsters"]["newt"]["resists"] = ["acid"]
    path = tmp_path / "answers.json"
    path.write_text(json.dumps(file))
    with pytest.raises(LoregymError, match=r"answers.json, at 'newt.resists'.*citations differ"):
        load_stated_oracle(str(path))


def test_the_stated_rules_imply_nothing():
    save_store(PageStore("a test", {"newt": Page("Newt\nIt breathes frost.")}))
    assert kinds(load_oracle("rules"), "newt") == [{"cold"}, {"cold"}, {"cold"}]
    assert kinds(load_stated_oracle("rules"), "newt") == [set(), set(), {"cold"}]


def test_a_model_is_asked_by_the_reader_and_mixed_answers_are_refused():
    save_store(PageStore("a test", {"newt": Page("Newt\nIt breathes frost.")}))
    assert "method reader" in load_stated_oracle("google/flan-t5-small").provenance
    with pytest.raises(LoregymError, match=r"answers.json: the method 'focused' mixes"):
        load_stated_oracle(str(PACKAGED_ANSWERS))


def test_the_packaged_answers_load_without_torch():
    code = (
        "import sys; from loregym.wiki_cache import load_stated_oracle;"
        "print(*load_stated_oracle().answer(['yeti'], 'confers')[0].kinds, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cold False\n"


def test_every_packaged_answer_is_explained_by_sentences_that_the_reader_asks_about(shared):
    packaged = load_stated_oracle()
    assert "method reader, model google/flan-t5-large@" in packaged.provenance
    model = Parrot()
    model.ask = lambda prompts: [prompt.context for prompt in prompts]
    candidates = LiveOracle("reader", model)
    for monster in list(load_pages())[::10]:
        for question in QUESTIONS:
            asked = candidates.explain(monster, "attacks" if question == "attacks" else "confers")
            cited = {found.text for found in packaged.explain(monster, question)}
            assert cited <= {found.text for found in asked}
