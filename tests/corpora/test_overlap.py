"""The text here is the embedded corpus's, put together into documents."""

import random
from dataclasses import replace

import pytest

from loregym.corpora import Event, Span, Window, load_corpus, write_textee
from loregym.corpora.overlap import Fingerprint, copied_windows
from loregym.evaluation.corpus_stats import corpus_stats

SENTENCES = [window.tokens for window in load_corpus().windows("train")]
NOTICE = tuple("All rights are reserved by the publisher and no part may be printed again".split())  # noqa: SIM905


def document(name, sentences):
    return [Window(f"{name}-{i}", name, tuple(tokens)) for i, tokens in enumerate(sentences)]


def articles(prefix, first, count, size=10):
    starts = range(first, first + count * size, size)
    return [w for at in starts for w in document(f"{prefix}{at}", SENTENCES[at : at + size])]


TRAIN = articles("train", 0, 20)
TRAINED = Fingerprint.of(TRAIN)
WORDS = [token for tokens in SENTENCES[:10] for token in tokens]  # of the first article


def edited(words, rate, seed):
    rng = random.Random(seed)
    changed = []
    for word in words:
        changed += rng.choice([[], ["new"], [word, "extra"]]) if rng.random() < rate else [word]
    return changed


@pytest.mark.parametrize(
    "sentences",
    [
        SENTENCES[:10],
        [WORDS],
        [WORDS[at : at + 7] for at in range(0, len(WORDS), 7)],
        [[word.upper() for word in WORDS if word.isalnum()]],
        SENTENCES[:10][::-1],
        SENTENCES[2:7],
        [*SENTENCES[:10], *SENTENCES[500:503]],
        *([edited(WORDS, 0.1, seed)] for seed in range(5)),
    ],
)
def test_a_copy_is_found_however_it_is_named_cut_or_lightly_edited(sentences):
    copy = document("other name", sentences)
    assert copied_windows(copy, TRAINED) == copy


def test_sentences_are_found_as_documents_of_their_own_and_the_other_way_round():
    loose = [w for i in range(10) for w in document(f"s{i}", [SENTENCES[i]])]
    assert len(copied_windows(loose, TRAINED)) >= 8
    assert copied_windows(TRAIN, Fingerprint.of(loose)) == TRAIN[:10]


def test_sentences_are_found_when_they_are_shuffled_into_new_documents():
    sentences = random.Random(0).sample(SENTENCES[:200], 40)
    mixed = [w for i in range(0, 40, 10) for w in document(f"m{i}", sentences[i : i + 10])]
    assert copied_windows(mixed, TRAINED) == mixed
    in_train = copied_windows(TRAIN, Fingerprint.of(mixed))
    assert len({window.tokens for window in in_train} & set(sentences)) >= 36


def test_very_short_documents_are_found_when_they_are_merged():
    sentences = [[f"Firm{i}", "hired", f"Person{i}", "today"] for i in range(20)]
    short = [w for i, tokens in enumerate(sentences) for w in document(f"s{i}", [tokens])]
    merged = document("merged", sentences)
    assert copied_windows(merged, Fingerprint.of(short)) == merged
    assert copied_windows(short, Fingerprint.of(merged)) == short


def test_one_sentence_out_of_a_document_is_a_copy_only_if_it_has_an_event():
    trained = Fingerprint.of(document("article", [*SENTENCES[:10], NOTICE]))
    (notice,) = document("quote", [NOTICE])
    assert not copied_windows([notice], trained)
    assert copied_windows([replace(notice, events=(Event(Span(3, 4), "Reserve"),))], trained)


def test_many_versions_of_a_document_are_no_stock_phrase():
    versions = [w for seed in range(8) for w in document(f"v{seed}", [edited(WORDS, 0.03, seed)])]
    train = [*versions, *articles("other", 10, 100, size=5)]
    original = document("original", [WORDS])
    assert copied_windows(train, Fingerprint.of(original)) == versions
    assert copied_windows(original, Fingerprint.of(train)) == original


def test_documents_that_are_mostly_one_form_are_no_copies():
    forms = [document(f"form{i}", [WORDS, SENTENCES[100 + i]]) for i in range(30)]
    train = [window for form in forms[1:] for window in form]
    assert copied_windows(train, Fingerprint.of(forms[0])) == []


def test_only_the_copied_part_of_a_long_document_is_found():
    long = document("long", [*SENTENCES[400:430], *SENTENCES[:10], *SENTENCES[430:460]])
    assert copied_windows(long, TRAINED) == long[30:40]
    other = document("other", [*SENTENCES[500:530], *SENTENCES[400:412], *SENTENCES[530:560]])
    assert copied_windows(other, Fingerprint.of(long)) == other[30:42]


@pytest.mark.parametrize("count", [1, 20])
def test_a_stock_sentence_makes_no_copy(count):
    def with_notice(windows):
        firsts = [window for window in windows if window.id.endswith("-0")][:count]
        return [*windows, *(replace(w, id=f"{w.id}-notice", tokens=NOTICE) for w in firsts)]

    test = with_notice(articles("test", 200, 20))
    assert copied_windows(test, Fingerprint.of(with_notice(TRAIN))) == []


def test_a_very_short_document_is_a_copy_only_if_it_is_the_same_and_has_an_event():
    def short(text, *events):
        return [Window(text, text, tuple(text.split()), events=events)]

    hire = Event(Span(1, 2), "Hire")
    known = Fingerprint.of(short("Thank you .") + short("Acme hired a welder today ."))
    assert copied_windows(short("Acme hired a welder today", hire), known)
    assert not copied_windows(short("Borg hired a welder today .", hire), known)
    assert not copied_windows(short("Thank you ."), known)
    stock = Fingerprint.of(*[short("Acme hired a welder today .")] * 5)
    assert not copied_windows(short("Acme hired a welder today .", hire), stock)


def test_a_copy_is_left_out_of_train_and_still_counts_in_all(tmp_path):
    write_textee(tmp_path / "train.jsonl", TRAIN)
    write_textee(tmp_path / "dev.jsonl", articles("dev", 300, 2))
    write_textee(tmp_path / "test.jsonl", document("renamed", [edited(WORDS, 0.05, 0)]))
    corpus = load_corpus(tmp_path)
    assert [window.id for window in corpus.windows("train")] == [w.id for w in TRAIN[10:]]
    assert "10 of its 200 windows, from 'train0'" in corpus.notes[0]
    assert len(corpus.windows("all")) == 221
    assert corpus_stats(corpus)["repeats"] == 10


@pytest.mark.slow
def test_a_catalog_corpus_keeps_its_published_split_and_counts_its_repeats(shared):
    corpus = load_corpus("phee")
    assert len(corpus.windows("train")) == 2897
    assert corpus_stats(corpus, "dev")["repeats"] == 6
