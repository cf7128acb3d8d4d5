"""A trained run, loaded once and played on a stream of text."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

from loregym.agents.confidence import Confidences
from loregym.agents.rollouts import Player, Quantizable, Rollout
from loregym.corpora.formats.brat.configuration import Configuration
from loregym.corpora.options import Options
from loregym.corpora.text.streaming import Passage
from loregym.devices import limit_kernel_caches
from loregym.errors import LoregymError
from loregym.evaluation.reliability import confident, found_window
from loregym.inference.documents import InputDocument, document_passages
from loregym.runs.calibration import Calibration
from loregym.storage import FilePath

# An agent is handed a batch of windows once it reaches one of these sizes.
BATCH_PASSAGES = 512
BATCH_TOKENS = 16_384
BATCH_CHARACTERS = 200_000


class Finding(NamedTuple):
    """A passage whose window holds the entities and events that were found."""

    passage: Passage
    confidences: Confidences


@dataclass(frozen=True)
class TextExtractor:
    """A trained agent, with the way in which its corpus was cut into windows."""

    player: Player
    window_sentences: int = 1
    language: str = "en"
    brat_configuration: Callable[[], Configuration] = dict  # gives the corpus's .conf files
    calibration: Calibration | None = None
    min_confidence: float = 0.0  # What has a lower confidence is left out.

    def __post_init__(self) -> None:
        threshold = self.min_confidence
        if not isinstance(threshold, Real) or not 0 <= threshold <= 1:
            raise LoregymError(
                f"the minimum confidence is a number from 0 to 1, such as 0.8, not {threshold!r}"
            )
        if threshold and self.calibration is None:
            _warn_of_raw_confidences()

    def find(self, documents: Iterable[InputDocument]) -> Iterator[Finding]:
        """Every passage of every document, in order, with what was found in it."""
        for passage, rollout in self.play(documents):
            yield self._finding(passage, rollout) if rollout else Finding(passage, Confidences({}))

    def play(self, documents: Iterable[InputDocument]) -> Iterator[tuple[Passage, Rollout | None]]:
        """Every passage, with its window's rollout if it has one. Short documents share a batch."""
        for batch in _batches(self._passages(documents)):
            windows = [passage.window for passage in batch if passage.window]
            rollouts = iter(self.player.play(windows) if windows else ())
            for passage in batch:
                yield passage, next(rollouts) if passage.window else None

    def _finding(self, passage: Passage, rollout: Rollout) -> Finding:
        confidences = Confidences.of(rollout)
        if self.calibration:
            confidences = self.calibration.apply(confidences)
        window = confident(found_window(rollout), confidences, self.min_confidence)
        return Finding(passage._replace(window=window), confidences)

    def _passages(self, documents: Iterable[InputDocument]) -> Iterator[Passage]:
        for document in documents:
            process = self.player.process
            yield from document_passages(document, process, self.window_sentences, self.language)


def load_extractor(run: FilePath, *, int8: bool = True) -> TextExtractor:
    """Load a run's best agent, to pass to `extract` or `write_events` in place of its folder.

    Args:
        run: The run's folder.
        int8: Whether its encoder may compute in 8-bit integers, on a CPU where that is faster.
            Without, it finds just what `evaluate` does.
    """
    from loregym.runs.trained import TrainedAgent  # It needs torch, which is slow to import.

    limit_kernel_caches()
    trained = TrainedAgent(run)
    config = trained.config
    if config.training_schema is None:
        raise LoregymError(
            f"{run} was trained on {config.env}, which has no corpus, so it extracts no events; "
            "give a run of EventExtraction-v0 or EventDetection-v0"
        )
    if config.goal == "arguments":
        raise LoregymError(
            f"{run} was trained on {config.env}, which gives the agent the triggers, and plain "
            "text marks none; train on EventExtraction-v0"
        )
    options = Options.checked(config.env_arguments.get("corpus_options"))
    player = trained.text_player()
    if isinstance(player, Quantizable):
        player.set_int8(int8)
    return TextExtractor(
        player,
        options.window_sentences,
        options.language,
        trained.folder.brat_configuration,
        trained.folder.calibration(),
    )


@cache
def _warn_of_raw_confidences() -> None:
    logging.getLogger("loregym").warning(
        "This run is not calibrated, so the minimum applies to its raw confidences. If its corpus "
        "has a dev split, `loregym train ENV --out RUN --resume` finishes and calibrates it."
    )


def _batches(read: Iterable[Passage]) -> Iterator[list[Passage]]:
    batch: list[Passage] = []
    tokens = 0
    characters = 0
    for passage in read:
        batch.append(passage)
        tokens += len(passage.window.tokens) if passage.window else 0
        characters += len(passage.text)
        if len(batch) == BATCH_PASSAGES or tokens >= BATCH_TOKENS or characters >= BATCH_CHARACTERS:
            yield batch
            batch = []
            tokens = 0
            characters = 0
    if batch:
        yield batch
