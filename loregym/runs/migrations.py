"""Runs of format 1, which releases up to 0.3.0 stored. They are migrated as they are read."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from loregym.corpora.annotations import Corpus, Window, digest
from loregym.corpora.loading import corpus_of, is_named
from loregym.envs.registry import env_spec, is_registered, split_id
from loregym.errors import LoregymError, printable
from loregym.runs.config import RunConfig
from loregym.runs.trained_text import TrainedText

# How the transformer agent of format 1 trained, in settings that it did not have.
_TRANSFORMER_1 = {
    "size": None,
    "adapter_rank": 0,
    "max_epoch_tokens": None,
    "rare_examples": 0,
    "name_weight": 0,
}


def migrated(config: Any) -> Any:
    """The contents of a `run.json` in today's format. The file itself is never rewritten."""
    if not isinstance(config, dict) or config.get("format") != 1:
        return config
    config = config | {"format": 2}
    if isinstance(config.get("settings"), dict):
        config["settings"] = {"precision": "fp32"} | config["settings"]
        if config.get("agent") == "paper":  # It has no such setting.
            del config["settings"]["precision"]
        if config.get("agent") == "transformer":
            config["settings"] = _TRANSFORMER_1 | config["settings"]
    if config.get("training_schema"):
        config["goal"] = _goal(str(config.get("env")))
    return config


def _goal(env_id: str) -> str:
    """Format 1 has no goal, so only the env's id can tell it."""
    _, name = split_id(env_id)
    if not is_registered(name):
        raise LoregymError(
            f"unknown env {name!r} in this run, and loregym imports no module that a run "
            "names; import yours first in Python, or name it where the command takes "
            f"an env, as in MODULE:{printable(name)}"
        )
    return env_spec(name).kwargs.get("goal", "events")


class Format1TrainedText:
    """Stands in for the `TrainedText` of a run that has none, on the corpus `scored`.

    Format 1 holds a hash of each training window together with its document's name. The text cannot
    be had from that, so the hashes are checked as they are. Any window that they still find in the
    run's corpus is then compared by its text as well.
    """

    def __init__(self, config: RunConfig, scored: Corpus) -> None:
        hashes = set(config.trained_windows)
        trained_on = scored
        with suppress(LoregymError):  # The run's corpus may be gone.
            trained_on = corpus_of(config.env_arguments)

        train = trained_on.splits.get("train", ())
        if digest(train) == config.data_hash:
            found, self._missing = list(train), False
        else:
            found = max((_find(hashes, trained_on), _find(hashes, scored)), key=len)
            self._missing = not hashes or not hashes <= _hashes(*found)

        # What the corpus itself has in train too was never refused, and is not refused now.
        self._hashes = hashes - _hashes(*scored.splits.get("train", ()), *scored.copies)
        held_out = [trained_on.splits.get(split, ()) for split in ("dev", "test")]
        self._text = TrainedText.of(found, *held_out)
        published = is_named(config.env_arguments.get("corpus", ""))
        self._strict_text = self._text if published else TrainedText.of(found)

    def seen(self, windows: Sequence[Window]) -> list[Window]:
        by_text = {window.id for window in self._text.seen(windows)}
        return [
            window for window in windows if window.id in by_text or self._hashes & _hashes(window)
        ]

    def caveat(self, windows: Sequence[Window]) -> str | None:
        copies = self._strict_text.seen(windows)
        if copies:
            return (
                f"{len(copies):,} of these {len(windows):,} windows are copies of text that this "
                "run was trained on. Train it again for a held-out score."
            )
        if self._missing:
            return (
                "This run knows its training text only under the documents' names, and some of it "
                "was not found, so a renamed copy could be in this score. Train again to be sure."
            )
        return None


def found_training_text(config: RunConfig) -> TrainedText:
    """The `TrainedText` of a run that has none, if its corpus still holds all of that text."""
    corpus = corpus_of(config.env_arguments)
    found = corpus.splits.get("train", ())
    if digest(found) != config.data_hash:
        hashes = set(config.trained_windows)
        found = tuple(_find(hashes, corpus))
        if not hashes or not hashes <= _hashes(*found):
            raise LoregymError(
                f"{corpus.name} no longer has all the text that the earlier run was trained on, "
                "and that run keeps no fingerprint of it, so it could leak into a score; "
                "put it back, or train afresh"
            )
    published = is_named(config.env_arguments.get("corpus", ""))
    held_out = [corpus.splits.get(split, ()) for split in ("dev", "test") if published]
    trained = TrainedText.of(found, *held_out)
    # The hashes say nothing of annotations, so every window counts as new.
    return replace(trained, annotated=trained.annotated[:0])


def _find(hashes: set[str], corpus: Corpus) -> list[Window]:
    windows = chain(*corpus.splits.values(), corpus.copies)
    return [window for window in windows if hashes & _hashes(window)]


def _hashes(*windows: Window) -> set[str]:
    """Releases up to 0.2.0 hashed a document's name with its folders, and 0.3.0 without."""
    return {
        hashlib.shake_128(json.dumps([name, window.tokens]).encode()).hexdigest(6)
        for window in windows
        for name in {window.doc_id, window.doc_id.rpartition("/")[2]}
    }
