"""The text and the small extractors that `extract` is timed with."""

from pathlib import Path

from timing import LOREGYM, RUNS, command

from loregym.corpora import load_corpus

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [" ".join(window.tokens) for window in load_corpus("phee").windows("dev")[:500]]


def trained(layers: int, *options: str) -> Path:
    """One epoch is enough to find about as many events as a finished run, and so to cost the same."""
    folder = RUNS / f"extract-{layers}"
    given = f"--corpus phee --reward supervised --encoder {ENCODER} --epochs 1 --set tuned_layers=0 --resume"
    options = (*given.split(), "--set", f"encoder_layers={layers}", *options)
    command(LOREGYM, "train", "EventExtraction-v0", "--out", folder, *options)
    return folder
