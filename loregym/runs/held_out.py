"""The guard that keeps a run from being scored, as held out, on text that it was trained on."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from loregym.corpora.annotations import Corpus
from loregym.corpora.loading import corpus_of, is_named
from loregym.envs.events.task import tasks_of
from loregym.errors import LoregymError
from loregym.runs.config import RunConfig
from loregym.runs.folder import TRAINED_TEXT, RunFolder
from loregym.runs.migrations import Format1TrainedText
from loregym.runs.trained_text import TrainedText

_log = logging.getLogger("loregym")


class CheckedSplit(NamedTuple):
    """The split on which a run may be scored."""

    arguments: dict[str, Any]  # for the env
    caveat: str | None  # why it is not certain that the split is held out
    trained: TrainedText | Format1TrainedText

    def check_env(self, env: Any) -> None:
        """Check an env that has read a corpus of its own choice, as a subclass may."""
        for task in tasks_of(env):
            if task.corpus is not self.arguments["corpus"]:
                _refuse_training_text(self.trained, task.corpus, self.arguments["split"])


def checked_split(
    folder: RunFolder, config: RunConfig, arguments: Mapping[str, Any]
) -> CheckedSplit:
    """Read the corpus that the env arguments name, and refuse training text in its dev or test."""
    schema = config.training_schema
    assert schema is not None
    corpus = _read_corpus(config, arguments)
    trained = (
        folder.trained_text() if folder.has(TRAINED_TEXT) else Format1TrainedText(config, corpus)
    )

    split = arguments["split"]
    claims_held_out = split in ("dev", "test")
    if corpus.unsplit and not trained.seen(corpus.windows("all")):
        _log.warning("%s has no split and is new to this run, so all of it is scored.", corpus.name)
        corpus = replace(corpus, notes=())
        split = "all"
    windows = corpus.windows(split)
    _refuse_training_text(trained, corpus, split)

    unknown = sum(event.type not in schema.roles for window in windows for event in window.events)
    if unknown:
        _log.warning("%s gold events have types that this run was not trained on.", f"{unknown:,}")
    read = {"corpus": corpus, "format": None, "corpus_options": None}
    return CheckedSplit(
        arguments={**arguments, **read, "split": split, "schema": schema},
        caveat=trained.caveat(windows) if claims_held_out else None,
        trained=trained,
    )


def _refuse_training_text(
    trained: TrainedText | Format1TrainedText, corpus: Corpus, split: str
) -> None:
    windows = corpus.windows(split)
    seen = trained.seen(windows) if split in ("dev", "test") else []
    if seen:
        advice = "the split `all` scores regardless"
        if corpus.unsplit:
            advice = "a made split moves with the files, so fix it with folders named dev and test"
        raise LoregymError(
            f"this run was trained on {len(seen):,} of the {len(windows):,} windows in the {split} "
            f"split of {corpus.name}, the first in {seen[0].doc_id!r}, so the score would not be "
            f"held out; {advice}"
        )


def _read_corpus(config: RunConfig, arguments: Mapping[str, Any]) -> Corpus:
    source = arguments["corpus"]
    is_the_runs = source == config.env_arguments["corpus"]
    if is_the_runs and not is_named(source) and not Path(source).exists():
        raise LoregymError(f"this run's corpus {source} is gone; say where it is now with --corpus")
    return corpus_of(arguments)
