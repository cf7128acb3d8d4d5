"""Sentences a second, from text to results, against transformers' token-classification pipeline."""

import time

import transformers
from samples import ENCODER, SENTENCES, trained
from timing import keep, rates

import loregym

LAYERS = (3, 5, 6)  # By default, `train` keeps 5 of this encoder's 6 layers.
ROUNDS = 5


def compare(layers: int) -> dict[str, object]:
    """Both models are loaded beforehand, and have the same layers of the same encoder."""
    extractor = loregym.load_extractor(trained(layers))
    text = "\n\n".join(SENTENCES)
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        ENCODER, num_hidden_layers=layers
    )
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
    measured = rates(works, ROUNDS, time.perf_counter)
    speedup = measured["extract"]["median"] / measured["pipeline"]["median"]
    return {**measured, "times": round(speedup, 2), "events": events}


transformers.logging.set_verbosity_error()
keep("extract", {f"{layers} layers": compare(layers) for layers in LAYERS})
