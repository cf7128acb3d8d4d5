"""`extract` in int8 and in fp32, beside the pipelines of transformers and spaCy.

It times each on short sentences and on long documents, and scores what int8 costs on dev. A row
that the result file has is not measured again.
"""

import json
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import spacy
import torch
import transformers
from timing import LOREGYM, RESULTS, RUNS, command, keep, rates, with_speedups

import loregym
from loregym.agents.rollouts import Rollout
from loregym.corpora import load_corpus
from loregym.corpora.annotations import Window
from loregym.corpora.scoring import score
from loregym.inference.extractor import TextExtractor
from loregym.runs.folder import RunFolder


class Run(NamedTuple):
    """Names a run of the default recipe."""

    corpus: str
    size: str


TIMED = Run("genia2013", "base")
SCORED = (TIMED, Run("phee", "small"))
# Each workload has a corpus, and the number of its dev windows that a round reads.
WORKLOADS = {"short sentences": ("phee", 64), "long documents": ("genia2013", 5)}
ROUNDS_PER_COMMAND = 4  # A command reads so many times what a round does.
SPACY_MODEL = "en_core_web_sm"
ROUNDS = 3
CALLED_SINGLY = 8  # so many texts also get a call each


@cache
def folder_of(run: Run) -> Path:
    """Return the run's folder. It is trained unless it has a checkpoint."""
    folder = RUNS / f"{run.corpus}-{run.size}"
    if not (folder / "best.safetensors").exists():
        training = f"train EventExtraction-v0 --corpus {run.corpus} --size {run.size} --resume"
        command(LOREGYM, *training.split(), "--out", folder)
    return folder


@cache
def extractor_of(run: Run, int8: bool) -> TextExtractor:
    return loregym.load_extractor(folder_of(run), int8=int8)


def encoder_of(run: Run) -> tuple[str, int]:
    """Return the name of the run's encoder, and how many of its layers the run keeps."""
    folder = RunFolder(folder_of(run))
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
    quick = extractor_of(TIMED, int8=True)
    exact = extractor_of(TIMED, int8=False)
    component = spacy.blank("en")
    component.add_pipe("loregym", config={"run": str(folder_of(TIMED))}).extractor = quick
    spacy_model = spacy.load(SPACY_MODEL)
    readers: dict[str, Callable[[list[str]], object]] = {
        "extract in fp32": lambda texts: list(loregym.extract(exact, text=texts)),
        "extract": lambda texts: list(loregym.extract(quick, text=texts)),
        "spaCy component": lambda texts: list(component.pipe(texts)),
        "transformers": transformers_pipeline(*encoder_of(TIMED)),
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
    return {"encoder": encoder_of(TIMED), "texts": len(texts), "tokens": tokens, **measured}


def one_by_one(read: Callable[[list[str]], object], texts: list[str]) -> None:
    for text in texts:
        read([text])


def command_cost(corpus: str, count: int) -> dict[str, Any]:
    """What `loregym extract` takes for the first dev windows, from the start of its process."""
    windows = load_corpus(corpus).windows("dev")[:count]
    source = RUNS / "texts.jsonl"
    lines = (json.dumps({"text": text}) + "\n" for text in documents(windows))
    source.write_text("".join(lines), encoding="utf-8")
    tokens = sum(len(window.tokens) for window in windows)
    cost = command(LOREGYM, "extract", folder_of(TIMED), source)["CPU seconds"]
    return {"tokens": tokens, "CPU seconds": cost, "tokens a CPU second": round(tokens / cost)}


def dev_scores(run: Run) -> dict[str, Any]:
    """F1 and CPU seconds on all of dev, in fp32 and in int8, which take turns."""
    windows = load_corpus(run.corpus).windows("dev")
    half = len(windows) // 2
    found: dict[str, list[Rollout]] = {"fp32": [], "int8": []}
    cost = dict.fromkeys(found, 0.0)
    for part in (windows[:half], windows[half:]):
        for name, rollouts in found.items():
            player = extractor_of(run, int8=name == "int8").player
            started = time.process_time()
            rollouts += player.play(part)
            cost[name] += time.process_time() - started
    history = json.loads((folder_of(run) / "history.json").read_bytes())
    epochs = RunFolder(folder_of(run)).config().settings.epochs
    result: dict[str, Any] = {"epochs trained": f"{len(history)} of {epochs}"}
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
    extract = partial(loregym.extract, extractor_of(TIMED, int8=True))
    together = list(extract(text=dict(reversed(texts.items()))))
    changed = 0
    for name, text in texts.items():
        in_batch = [line for line in together if line["doc_id"] == name]
        changed += in_batch != list(extract(text={name: text}))
    return {"texts": len(texts), "changed": changed}


def main() -> None:
    rows: dict[str, Callable[[], object]] = {"CPU": torch.backends.cpu.get_cpu_capability}
    for workload, (corpus, count) in WORKLOADS.items():
        rows[f"{workload}: loaded"] = partial(loaded_rates, corpus, count)
        rows[f"{workload}: batches"] = partial(batch_dependence, corpus, max(4, count // 3))
        rows[f"{workload}: command"] = partial(command_cost, corpus, count * ROUNDS_PER_COMMAND)
    rows["one sentence: command"] = partial(command_cost, "phee", 1)
    for run in SCORED:
        rows[f"{run.corpus}, {run.size}: dev"] = partial(dev_scores, run)

    stored = RESULTS / "extract.json"
    results = json.loads(stored.read_bytes()) if stored.exists() else {}
    for row, measure in rows.items():
        if row not in results:
            results[row] = measure()
            keep("extract", results)


if __name__ == "__main__":
    main()
