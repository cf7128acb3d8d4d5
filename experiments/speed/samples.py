"""The text and the small extractors that `extract` is timed with."""

from pathlib import Path

from timing import LOREGYM, RUNS, command

from loregym.corpora import load_corpus

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [" ".join(window.tokens) for window in load_corpus("phee").windows("dev")[:500]]


def trained(layers: int, *options: str) -> Path:
    """Return the folder of an extractor that keeps so many of the encoder's layers.

    After one epoch it finds about as many events as a finished run, and so costs the same.
    """
    folder = RUNS / f"extract-{layers}"
    training = (
        f"train EventExtraction-v0 --corpus phee --reward supervised --encoder {ENCODER} "
        f"--epochs 1 --set tuned_layers=0 --set encoder_layers={layers} --resume"
    )
    command(LOREGYM, *training.split(), "--out", folder, *options)
    return folder
