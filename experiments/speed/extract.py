"""Sentences a second, from text to results, against transformers' token-classification pipeline."""

import time
from pathlib import Path

import transformers
from timing import RUNS, keep, rates

import loregym
from loregym.corpora import load_corpus

ENCODER, LAYERS, ROUNDS = "sentence-transformers/all-MiniLM-L6-v2", (3, 6), 3
SENTENCES = [" ".join(window.tokens) for window in load_corpus("phee").windows("dev")[:500]]


def trained(layers: int, **changes: int) -> Path:
    """One epoch is enough to find about as many events as a finished run, and so to cost the same."""
    settings = {"encoder": ENCODER, "encoder_layers": layers, "tuned_layers": 0, "epochs": 1} | changes
    choices = {"reward": "supervised", "env_arguments": {"corpus": "phee"}, "settings": settings}
    loregym.train("EventExtraction-v0", folder := RUNS / f"extract-{layers}", resume=True, **choices)
    return folder


def compare(layers: int) -> dict[str, object]:
    """Both models are loaded beforehand, and have the same layers of the same encoder."""
    extractor, text = loregym.load_extractor(trained(layers)), "\n\n".join(SENTENCES)
    model = transformers.AutoModelForTokenClassification.from_pretrained(ENCODER, num_hidden_layers=layers)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    pipeline = transformers.pipeline("token-classification", model=model, tokenizer=tokenizer)
    # Random labels would make the pipeline report half of all pieces. This way it reports none.
    model.config.id2label = dict.fromkeys(model.config.id2label, "O")
    events = sum(len(line["event_mentions"]) for line in loregym.extract(extractor, text=text))
    pipeline(SENTENCES[:50])
    works = {
        "extract": (lambda: list(loregym.extract(extractor, text=text)), len(SENTENCES)),
        "pipeline": (lambda: pipeline(SENTENCES), len(SENTENCES)),
    }
    found = rates(works, ROUNDS, time.perf_counter)
    return found | {
        "times": round(found["extract"]["median"] / found["pipeline"]["median"], 2),
        "events": events,
    }


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    keep("extract", {f"{layers} layers": compare(layers) for layers in LAYERS})
