"""`extract` in int8 and in fp32, beside the pipelines of transformers and spaCy.

It times each on short sentences and on long documents, and scores what int8 costs on dev. A row
that the result file has is not measured again.
"""

import json
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import spacy
import transformers
from timing import LOREGYM, RESULTS, RUNS, command, keep, rates, with_speedups

import loregym
from loregym.agents.rollouts import Rollout
from loregym.corpora import load_corpus
from loregym.corpora.annotations import Window
from loregym.corpora.scoring import score
from loregym.inference.extractor import TextExtractor
from loregym.runs.folder import RunFolder

# Each workload has a corpus, and the number of its dev windows that a round reads.
WORKLOADS = {"short sentences": ("phee", 120), "long documents": ("genia2013", 12)}
SPACY_MODEL = "en_core_web_sm"
ROUNDS = 3
CALLED_SINGLY = 20  # so many texts also get a call each


@cache
def run_of(corpus: str) -> Path:
    """Return the folder of the default recipe's run, which is trained unless it is there."""
    folder = RUNS / f"default-{corpus}"
    if not (folder / "calibration.json").exists():
        training = f"train EventExtraction-v0 --corpus {corpus} --resume --out"
        command(LOREGYM, *training.split(), folder)
    return folder


@cache
def extractor_of(corpus: str, int8: bool) -> TextExtractor:
    return loregym.load_extractor(run_of(corpus), int8=int8)


def encoder_of(corpus: str) -> tuple[str, int]:
    """Return the name of the run's encoder, and how many of its layers the run keeps."""
    folder = RunFolder(run_of(corpus))
    name = folder.config().settings.encoder.partition("@")[0]
    return name, folder.frozen_parts().description["encoder"]["num_hidden_layers"]


def transformers_pipeline(encoder: str, layers: int) -> Callable[[list[str]], object]:
    """Return a token classifier with these layers, which reads a long text in chunks."""
    transformers.logging.set_verbosity_error()
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        encoder, num_hidden_layers=layers
    )
    # Random labels would make the pipeline report half of all pieces. This way it reports none.
    model.config.id2label = dict.fromkeys(model.config.id2label, "O")
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder, model_max_length=512)
    return transformers.pipeline(
        "token-classification", model, tokenizer=tokenizer, aggregation_strategy="simple", stride=0
    )


def documents(windows: list[Window]) -> list[str]:
    """Return the text of each document that these windows come from."""
    parts: dict[str, list[str]] = {}
    for window in windows:
        parts.setdefault(window.doc_id, []).append(window.source_text or " ".join(window.tokens))
    return ["\n\n".join(texts) for texts in parts.values()]


def loaded_rates(corpus: str, count: int) -> dict[str, Any]:
    """Tokens a CPU second, from text to results, with every model loaded beforehand."""
    windows = load_corpus(corpus).windows("dev")[:count]
    texts = documents(windows)
    quick = extractor_of(corpus, int8=True)
    exact = extractor_of(corpus, int8=False)
    component = spacy.blank("en")
    component.add_pipe("loregym", config={"run": str(run_of(corpus))}).extractor = quick
    spacy_model = spacy.load(SPACY_MODEL)
    readers: dict[str, Callable[[list[str]], object]] = {
        "extract in fp32": lambda texts: list(loregym.extract(exact, text=texts)),
        "extract": lambda texts: list(loregym.extract(quick, text=texts)),
        "spaCy component": lambda texts: list(component.pipe(texts)),
        "transformers": transformers_pipeline(*encoder_of(corpus)),
        SPACY_MODEL: lambda texts: list(spacy_model.pipe(texts)),
    }
    for read in readers.values():
        read([texts[0][:200]])
    tokens = sum(len(window.tokens) for window in windows)
    works = {name: (partial(read, texts), tokens) for name, read in readers.items()}
    if len(texts) > CALLED_SINGLY:
        few = texts[:CALLED_SINGLY]
        few_tokens = sum(len(window.tokens) for window in windows[:CALLED_SINGLY])
        for name in ("extract in fp32", "extract"):
            singly = partial(one_by_one, readers[name], few)
            works[f"{name}, a call for each text"] = (singly, few_tokens)
    measured = with_speedups(rates(works, ROUNDS), "extract in fp32")
    return {"encoder": encoder_of(corpus), "texts": len(texts), "tokens": tokens, **measured}


def one_by_one(read: Callable[[list[str]], object], texts: list[str]) -> None:
    for text in texts:
        read([text])


def command_cost(corpus: str, count: int | None) -> dict[str, Any]:
    """What `loregym extract` takes for the first dev windows, from the start of its process."""
    windows = load_corpus(corpus).windows("dev")[:count]
    source = RUNS / "texts.jsonl"
    lines = (json.dumps({"text": text}) + "\n" for text in documents(windows))
    source.write_text("".join(lines), encoding="utf-8")
    tokens = sum(len(window.tokens) for window in windows)
    cost = command(LOREGYM, "extract", run_of(corpus), source)["CPU seconds"]
    return {"tokens": tokens, "CPU seconds": cost, "tokens a CPU second": round(tokens / cost)}


def dev_scores(corpus: str) -> dict[str, Any]:
    """F1 and CPU seconds on all of dev, in fp32 and in int8, which take turns."""
    windows = load_corpus(corpus).windows("dev")
    half = len(windows) // 2
    found: dict[str, list[Rollout]] = {"fp32": [], "int8": []}
    cost = dict.fromkeys(found, 0.0)
    for part in (windows[:half], windows[half:]):
        for name, rollouts in found.items():
            player = extractor_of(corpus, int8=name == "int8").player
            started = time.process_time()
            rollouts += player.play(part)
            cost[name] += time.process_time() - started
    result = {}
    for name, rollouts in found.items():
        events = {each.episode.window.id: each.episode.found.events for each in rollouts}
        scores = score(windows, events)
        result[name] = {metric: round(scores[metric]["f1"], 2) for metric in scores}
        result[name]["CPU seconds"] = round(cost[name], 1)
    return result


def batch_dependence(corpus: str, count: int) -> dict[str, int]:
    """How many texts get other output, confidences and all, alone than in a reversed batch."""
    windows = load_corpus(corpus).windows("dev")[:count]
    texts = {str(i): documents([window])[0] for i, window in enumerate(windows)}
    extract = partial(loregym.extract, extractor_of(corpus, int8=True))
    together = list(extract(text=dict(reversed(texts.items()))))
    changed = 0
    for name, text in texts.items():
        in_batch = [line for line in together if line["doc_id"] == name]
        changed += in_batch != list(extract(text={name: text}))
    return {"texts": len(texts), "changed": changed}


def main() -> None:
    rows: dict[str, Callable[[], object]] = {}
    for workload, (corpus, count) in WORKLOADS.items():
        rows[f"{workload}: loaded"] = partial(loaded_rates, corpus, count)
        rows[f"{workload}: dev"] = partial(dev_scores, corpus)
        rows[f"{workload}: batches"] = partial(batch_dependence, corpus, count // 2)
        rows[f"{workload}: command"] = partial(command_cost, corpus, None)
    rows["one sentence: command"] = partial(command_cost, "phee", 1)

    stored = RESULTS / "extract.json"
    results = json.loads(stored.read_bytes()) if stored.exists() else {}
    for row, measure in rows.items():
        if row not in results:
            results[row] = measure()
            keep("extract", results)


if __name__ == "__main__":
    main()
