"""What yes-or-no answers are worth as training data, on CG's triggers.

A run on a tenth of the training documents asks about the rest, and the gold answers. New runs then
train on that tenth alone, with the answers as partial labels, or with the answered sentences as if
their yeses were all their events. The encoder is lexical, so that a seed takes little time.
"""

import random
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from study import Study, print_row, spread

import loregym
from loregym.corpora import Event, Window, load_corpus, write_textee
from loregym.corpora.annotations import Corpus, documents
from loregym.corpora.formats.answer_lines import read_answers
from loregym.inference.questions import Annotator, Question, Reply
from loregym.storage import write_json

SEEDS = 3
LABELLED_SHARE = 0.1
QUESTIONS = 400
SETTINGS = {"encoder": "lexical", "hidden": 64, "epochs": 6, "epoch_tokens": 16_000}
SETTINGS |= {"name_weight": 0, "rare_examples": 0}  # as for the stored figures
STUDY = Study("answers")


def gold_annotator(windows: Sequence[Window]) -> Annotator:
    """Answer from the gold, about a text for each window that has the window's id."""
    gold = set()
    for window in windows:
        first = window.token_offsets[0][0]
        for event in window.events:
            start, end = window.characters(event.trigger)
            gold.add((window.id, (start - first, end - first), event.type))

    def reply(question: Question) -> Reply:
        window, proposal, _, _ = question
        asked = (window.doc_id, window.characters(proposal.trigger), proposal.type)
        return "yes" if asked in gold else "no"

    return reply


def as_full_labels(path: Path) -> list[Window]:
    """Read each answered sentence as if it had no events but those that were confirmed."""
    windows: dict[tuple[str, ...], Window] = {}
    for window, proposal, is_right in read_answers(path):
        name = f"answered{len(windows)}"
        known = windows.setdefault(window.tokens, replace(window, id=name, doc_id=name))
        if is_right:
            events = (*known.events, Event(proposal.trigger, proposal.type))
            windows[window.tokens] = replace(known, events=events)
    return list(windows.values())


def train(folder: Path, corpus: Corpus, windows: Sequence[Window], seed: int, **settings) -> dict:
    """Train on these windows, and return the run's TC on the corpus's dev and test."""
    for split, members in {**corpus.splits, "train": windows}.items():
        write_textee(folder / "corpus" / f"{split}.jsonl", members, gold=True)
    history = loregym.train(
        "EventDetection-v0",
        folder / "run",
        reward="supervised",
        seed=seed,
        env_arguments={"corpus": folder / "corpus"},
        settings=SETTINGS | settings,
    )
    test = loregym.evaluate(folder / "run", split="test")["TC"]
    figures = {name: test[name] for name in ("precision", "recall", "f1")}
    figures["dev"] = max(point.score for point in history)
    return {name: round(value, 2) for name, value in figures.items()}


def run_seed(corpus: Corpus, seed: int, folder: Path) -> dict[str, dict]:
    """Return the figures of each row. The seed also draws the labelled documents."""
    shuffled = documents(corpus.windows("train"))
    random.Random(seed).shuffle(shuffled)
    count = round(LABELLED_SHARE * len(shuffled))
    labelled = [window for document in shuffled[:count] for window in document.windows]
    others = [window for document in shuffled[count:] for window in document.windows]

    rows = {"no answers": train(folder / "first", corpus, labelled, seed)}
    answers = folder / "answers.jsonl"
    loregym.write_events(
        folder / "first" / "run",
        text={window.id: window.source_text for window in others},
        out=folder / "events.jsonl",
        ask=QUESTIONS,
        answers=answers,
        annotator=gold_annotator(others),
    )
    rows["partial labels"] = train(folder / "partial", corpus, labelled, seed, answers=answers)
    as_gold = [*labelled, *as_full_labels(answers)]
    rows["unasked as no event"] = train(folder / "full", corpus, as_gold, seed)
    return rows


def main() -> None:
    results = STUDY.results()
    corpus = load_corpus("cg2013")
    for seed in range(SEEDS):
        if str(seed) in results.get("no answers", {}):
            continue
        with tempfile.TemporaryDirectory() as folder:
            for row, figures in run_seed(corpus, seed, Path(folder)).items():
                results.setdefault(row, {})[str(seed)] = figures
        write_json(STUDY.path, results)
    columns = ("dev", "precision", "recall", "f1")
    print_row("TC", *columns)
    for row, by_seed in results.items():
        cells = (spread((figures[name] for figures in by_seed.values()), 1) for name in columns)
        print_row(row, *cells)


if __name__ == "__main__":
    main()
