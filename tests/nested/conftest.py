"""A small corpus in BioNLP's layout, from sentences of our own."""

import itertools
import random
import re

import pytest
from typer.testing import CliRunner

from loregym.cli import app

GENES = ["Abc", "Def", "Ghi", "Jkl", "Mno", "Pqr"]
# A sentence, and its events. An event is its type and trigger, then its arguments, where E1 is the
# sentence's first event. The genes are given, and any other span is in the .a2 file.
SENTENCES = {
    "{0} and {1} induce expression of {2}.": [
        "Gene_expression:expression Theme:{2}",
        "Positive_regulation:induce Theme:E1 Cause:{0}",
        "Positive_regulation:induce Theme:E1 Cause:{1}",
    ],
    "{0} binds {1} and {2}.": [
        "Binding:binds Theme:{0} Theme2:{1}",
        "Binding:binds Theme:{0} Theme2:{2}",
    ],
    "{0} overexpression blocks phosphorylation of {1} tails near {2}.": [
        "Gene_expression:overexpression Theme:{0}",
        "Positive_regulation:overexpression Theme:E1",
        "Phosphorylation:phosphorylation Theme:{1} Site:tails",
        "Negative_regulation:blocks Theme:E3 Cause:E2",
    ],
}


def write_document(stem, text, events):
    """Write a text with its .a1 and .a2 files. Each word that an event names occurs once."""
    ids = {}
    lines = {".a1": [], ".a2": []}

    def span(word, label, ending):
        if (word, label) not in ids:
            ids[word, label] = f"T{len(ids) + 1}"
            start, end = re.search(rf"\b{word}\b", text).span()
            lines[ending].append(f"{ids[word, label]}\t{label} {start} {end}\t{word}")
        return ids[word, label]

    genes = {gene: span(gene, "Gene_or_gene_product", ".a1") for gene in GENES if gene in text}
    for number, event in enumerate(events, 1):
        (event_type, trigger), *arguments = (field.split(":") for field in event.split())
        fields = [f"{event_type}:{span(trigger, event_type, '.a2')}"]
        for role, target in arguments:
            if not re.fullmatch(r"E\d+", target):
                target = genes.get(target) or span(target, "Protein_domain_or_region", ".a2")
            fields.append(f"{role}:{target}")
        lines[".a2"].append(f"E{number}\t{' '.join(fields)}")
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".txt").write_text(text)
    for ending, written in lines.items():
        stem.with_suffix(ending).write_text("".join(f"{line}\n" for line in written))
    return stem.parent


@pytest.fixture
def document(tmp_path):
    """Write one document, and give its folder."""
    return lambda text, events, name="gold/a": write_document(tmp_path / name, text, events)


@pytest.fixture(scope="session")
def genes(tmp_path_factory):
    """A folder of 48, 6 and 6 documents, with each sentence equally often."""
    folder = tmp_path_factory.mktemp("genes")
    triples = iter(random.Random(0).sample(list(itertools.permutations(GENES, 3)), 60))
    for split, size in (("train", 48), ("dev", 6), ("test", 6)):
        for number, sentence in zip(range(size), itertools.cycle(SENTENCES)):
            names = next(triples)
            events = [event.format(*names) for event in SENTENCES[sentence]]
            write_document(folder / split / f"{split}{number}", sentence.format(*names), events)
    return folder


@pytest.fixture
def command():
    """Run a command of loregym, and give its result."""
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def spelled():
    """The events of a window as sorted strings, such as `Binding:binds(Theme=Abc)`."""

    def spell(window, event):
        arguments = sorted(
            f"{each.role}={spell(window, each.event) if each.event else window.words(each.span)}"
            for each in event.arguments
        )
        return f"{event.type}:{window.words(event.trigger)}({', '.join(arguments)})"

    return lambda window, events: sorted(spell(window, event) for event in events)
