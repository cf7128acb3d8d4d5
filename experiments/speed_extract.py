"""`loregym.extract` against transformers' token-classification pipeline on the same encoder, and its memory.

loregym corpus get phee
python experiments/speed_extract.py [--memory]
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import transformers
from study import RESULTS, RUNS

import loregym
from loregym.corpora import load_corpus
from loregym.storage import write_json

ENCODER, LAYERS, ROUNDS = "sentence-transformers/all-MiniLM-L6-v2", (3, 6), 3
FOLDER, RESULT = RUNS / "speed_extract", RESULTS / "speed_extract.json"
SENTENCES = [" ".join(window.tokens) for window in load_corpus("phee").windows("dev")[:500]]


def trained(layers: int, **changes: int) -> Path:
    """One epoch is enough to find about as many events as a finished run, and so to cost the same."""
    settings = {"encoder": ENCODER, "encoder_layers": layers, "tuned_layers": 0, "epochs": 1} | changes
    choices = {"reward": "supervised", "env_arguments": {"corpus": "phee"}, "settings": settings}
    loregym.train("EventExtraction-v0", folder := FOLDER / str(layers), resume=True, **choices)
    return folder


def rates(layers: int) -> dict[str, float]:
    """The median sentences a second, from text to results, with both models loaded."""
    extractor, text = loregym.load_extractor(trained(layers)), "\n\n".join(SENTENCES)
    model = transformers.AutoModelForTokenClassification.from_pretrained(ENCODER, num_hidden_layers=layers)
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    pipeline = transformers.pipeline("token-classification", model=model, tokenizer=tokenizer)
    # Random labels would make the pipeline report half of all pieces. This way it reports none.
    model.config.id2label = dict.fromkeys(model.config.id2label, "O")
    works = {
        "extract": lambda: list(loregym.extract(extractor, text=text)),
        "pipeline": lambda: pipeline(SENTENCES),
    }
    events = sum(len(line["event_mentions"]) for line in works["extract"]())
    pipeline(SENTENCES[:50])
    seconds: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(ROUNDS):
        for name, work in works.items():
            started = time.perf_counter()
            work()
            seconds[name].append(time.perf_counter() - started)
    result = {"events": events}
    for name, own in seconds.items():
        result[name] = round(len(SENTENCES) / statistics.median(own))
        result[f"{name} range"] = [round(len(SENTENCES) / taken) for taken in (max(own), min(own))]
    return result


def command(megabytes: int) -> dict[str, float]:
    """The whole command, on an encoder of one layer, writing JSON Lines and the page."""
    text, path = ("\n\n".join(SENTENCES) + "\n\n").encode(), FOLDER / "text.txt"
    copies = round(megabytes * 1e6 / len(text))
    path.write_bytes(text * copies)
    program = [
        str(Path(sys.executable).with_name("loregym")),
        "extract",
        str(trained(1, hidden=32)),
        str(path),
    ]
    outputs = ["--out", str(FOLDER / "events.jsonl"), "--html", str(FOLDER / "events.html"), "--overwrite"]
    started = time.perf_counter()
    with subprocess.Popen([*program, *outputs]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds = time.perf_counter() - started
    return {
        "sentences": copies * len(SENTENCES),
        "seconds": round(seconds),
        "peak MB": usage.ru_maxrss // 1024,
    }


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    results = json.loads(RESULT.read_bytes()) if RESULT.exists() else {}
    if "--memory" in sys.argv:
        results |= {f"{size} MB": command(size) for size in (1, 10)}
    else:
        results |= {f"{layers} layers": rates(layers) for layers in LAYERS}
    write_json(RESULT, results)
    print(json.dumps(results, indent=1))
