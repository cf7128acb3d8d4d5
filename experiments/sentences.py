"""Measure where loregym ends sentences, on real text in several layouts.

    python experiments/sentences.py DATA

DATA holds the folders phee, cg2013 and genia2013, as `loregym corpus get` leaves them. If it also
holds casie/annotation, from github.com/Ebiquity/CASIE, news and headlines are measured too. The
rules were chosen on the training parts and CASIE's even files. This script reads the other parts.
"""

import json
import random
import re
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path

from loregym.corpora import text_windows

WIDTHS = (20, 40, 60, 72, 80, 120, 200)
LIST_SIZES = (2, 3, 5, 10, 30)


def sentence_starts(text: str) -> set[int]:
    """Return the offsets at which loregym starts a sentence."""
    return {window.token_offsets[0][0] for window in text_windows("text", text) if window.tokens}


def line_starts(text: str) -> set[int]:
    """Return the offsets at which the text goes on after a line end."""
    return {found.end() for found in re.finditer(r"\n\s*(?=\S)", text)}


def report(name: str, errors: int, total: int) -> None:
    """Print one row: how many of the cases were wrong."""
    print(f"  {name:<42}{errors:>6} of {total:<6} {100 * errors / total:5.1f}%")


def count_joined(name: str, texts: Iterable[str]) -> None:
    """Count the line ends that end no sentence, in texts where every one should."""
    errors = 0
    total = 0
    for text in texts:
        errors += len(line_starts(text) - sentence_starts(text))
        total += len(line_starts(text))
    report(name, errors, total)


def count_cut(name: str, paragraphs: list[str]) -> None:
    """Count the sentences that a paragraph gains from being wrapped at each of `WIDTHS`."""
    errors = {"all": 0, "before a capital": 0}
    totals = dict(errors)
    for paragraph in paragraphs:
        paragraph = " ".join(paragraph.split())
        right = sentence_starts(paragraph)
        for width in WIDTHS:
            wrapped = wrap(paragraph, width)
            found = sentence_starts(wrapped)
            for start in line_starts(wrapped) - right:
                kinds = ["all", "before a capital"] if wrapped[start].isupper() else ["all"]
                for kind in kinds:
                    errors[kind] += start in found
                    totals[kind] += 1
    for kind, total in totals.items():
        if total:
            report(f"{name}, {kind}", errors[kind], total)


def wrap(paragraph: str, width: int) -> str:
    """Wrap a paragraph. Only spaces become line ends, so no offset moves."""
    return textwrap.fill(paragraph, width, break_long_words=False, break_on_hyphens=False)


def as_lists(lines: list[str]) -> list[str]:
    """Deal the lines out into texts of `LIST_SIZES` lines."""
    chooser = random.Random(0)
    texts = []
    start = 0
    while start < len(lines):
        end = start + chooser.choice(LIST_SIZES)
        texts.append("\n".join(lines[start:end]))
        start = end
    return texts


def read_phee(path: Path) -> list[str]:
    """Read PHEE's tokens as sentences, without the spaces around their punctuation."""
    sentences = [" ".join(json.loads(line)["sentence"]) for line in path.read_bytes().splitlines()]
    return [re.sub(r" (?=[-/,.;:%)\]])|(?<=[-/(\[]) ", "", sentence) for sentence in sentences]


def read_texts(folder: Path) -> list[str]:
    """Read the texts of a standoff folder."""
    return [path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.txt"))]


def read_casie(folder: Path) -> list[tuple[str, str]]:
    """Read the headline and the first few sentences of each odd file."""
    articles = []
    for path in sorted(folder.glob("*.json"))[1::2]:
        article = json.loads(path.read_bytes())
        headline = article["info"].get("title", "").strip()
        opening = article["content"][:800].rpartition(". ")[0] + "."
        if headline:
            articles.append((headline, opening))
    return articles


def main(data: Path) -> None:
    """Print the error rate in each layout."""
    phee = read_phee(data / "phee/eeqa/dev.json") + read_phee(data / "phee/eeqa/test.json")
    bare = [sentence.rstrip(". ") for sentence in phee]
    cg = read_texts(data / "cg2013/devel")
    genia = read_texts(data / "genia2013/devel")
    news = read_casie(data / "casie/annotation")

    print("Separate lines that were joined")
    count_joined("PHEE without stops", as_lists(bare))
    count_joined("the same in lower case", as_lists([line.lower() for line in bare]))
    count_joined("the same with bullets", as_lists([f"- {line}" for line in bare]))
    mixed = [f"{line}." if number % 2 else line for number, line in enumerate(bare)]
    count_joined("the same with every second stop", as_lists(mixed))
    count_joined("CG and Genia as they are", cg + genia)
    if news:
        count_joined("CASIE headlines", as_lists([headline for headline, _ in news]))
        count_joined("a headline over its article", map("\n".join, news))
        missed = [
            len(headline) + 1 not in sentence_starts(f"{headline}\n{wrap(article, 80)}")
            for headline, article in news
        ]
        report("the same, with the article wrapped at 80", sum(missed), len(missed))

    print("Wrapped lines that were cut apart")
    count_cut("CG", [text.splitlines()[-1] for text in cg])
    count_cut("Genia", [text.strip().splitlines()[-1] for text in genia[::2]])
    count_cut("single PHEE sentences", phee[:400])
    count_cut("CASIE", [article for _, article in news[:200]])
    count_cut("CASIE in lower case", [article.lower() for _, article in news[:100]])

    print("Stops after one capital, as in 'hepatitis C.', that ended no sentence")
    endings = [sentence for sentence in phee if re.search(r"\b[A-Z]\.$", sentence)]
    pairs = [(ending, sentence) for ending in endings for sentence in phee[:20]]
    missed = [len(first) + 1 not in sentence_starts(f"{first} {second}") for first, second in pairs]
    report(f"{len(endings)} PHEE sentences, each before 20 others", sum(missed), len(missed))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
