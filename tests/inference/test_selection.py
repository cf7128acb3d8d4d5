import random
import weakref

import pytest

from loregym.corpora import Window, text_windows
from loregym.corpora.near_duplicates import KnownText, Wording
from loregym.inference import selection
from loregym.inference.selection import Candidate, candidate, choose

LONG = "The board of the firm met on Monday and then let three managers go"


def window(text):
    return Window("w", "d", tuple(text.split()))


def text(words, **doubts):
    return Candidate(words, len(words.split()), doubts, Wording.of([window(words)]))


def chosen(candidates, count, known=None):
    return [each.item for each in choose(candidates, count, known or KnownText())]


def test_doubts_are_one_less_each_confidence_by_word(reciter):
    extractor = reciter("Ada hired Bo.", [[("hired", "Hire")]])
    rollouts = extractor.player.play(text_windows("d", "Ada hired Bo."))
    # Each tag has the confidence 0.9, and the type 0.5.
    doubts = {"ada": 0.1, "hired": 0.6, "bo": 0.1, ".": 0.1}
    assert candidate("d", rollouts).doubts == pytest.approx(doubts)


def test_doubt_is_weighed_against_the_reading():
    texts = [text(LONG, go=0.6), text("Acme sacked Ann", sacked=0.5), text("Acme hired Bo")]
    assert chosen(texts, 2) == ["Acme sacked Ann", LONG]


def test_a_second_example_of_a_word_gives_way_to_a_new_word():
    texts = [
        text("Acme sacked Ann", sacked=0.5),
        text("Borg sacked Bob", sacked=0.5),
        text("Cyan ousted Cai", ousted=0.4),
    ]
    assert chosen(texts, 2) == ["Acme sacked Ann", "Cyan ousted Cai"]


@pytest.mark.parametrize("place", range(14))
def test_a_sentence_with_one_word_changed_is_a_near_duplicate(place):
    words = LONG.split()
    words[place] = "other"
    known = KnownText()
    known.add_windows([window("It was cold ."), window(LONG)])
    assert known.repeats(Wording.of([window(" ".join(words).upper())]))


def test_a_shared_phrase_is_no_duplicate_and_a_known_fragment_is_one():
    known = KnownText()
    known.add_windows([window("Thank you ."), window(LONG)])
    new = "The board of the firm has never once been seen to agree"
    texts = [text("thank you !", you=0.9), text("* * *", x=0.9), text(new, agree=0.1)]
    assert chosen(texts, 3, known) == [new]


def test_copies_do_not_crowd_out_the_rest(monkeypatch):
    monkeypatch.setattr(selection, "BATCH_TOKENS", 50)
    copies = [text(f"{LONG} {number}", go=0.9 + number / 1000) for number in range(50)]
    texts = [text("Acme sacked Ann", sacked=0.01), *copies]
    assert chosen(texts, 2) == [f"{LONG} 49", "Acme sacked Ann"]


def test_a_stream_gives_its_best_with_few_candidates_in_memory(monkeypatch):
    monkeypatch.setattr(selection, "BATCH_TOKENS", 100)

    class Item:
        pass

    alive = weakref.WeakSet()

    def stream():
        for number in random.Random(0).sample(range(2000), 2000):
            item = Item()
            item.number = number
            alive.add(item)
            assert len(alive) <= 100 + 2 * 3 + 2
            yield Candidate(item, 1, {str(number): number / 2000}, Wording(b"x", number))

    assert [item.number for item in chosen(stream(), 3)] == [1999, 1998, 1997]
