"""A trained run, loaded once and played on a stream of text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from loregym.agents.confidence import Confidences
from loregym.agents.rollouts import Player
from loregym.corpora.formats.brat.configuration import Configuration
from loregym.corpora.options import Options
from loregym.corpora.text.streaming import Passage, passages
from loregym.devices import limit_kernel_caches
from loregym.errors import LoregymError
from loregym.inference.documents import InputDocument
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
    min_confidence: float = 0.0

    def find(self, documents: Iterable[InputDocument]) -> Iterator[Finding]:
        """Every passage of every document, in order. Short documents share a batch."""
        for batch in _batches(self._passages(documents)):
            windows = [passage.window for passage in batch if passage.window]
            rollouts = iter(self.player.play(windows) if windows else ())
            for passage in batch:
                if passage.window is None:
                    yield Finding(passage, Confidences({}))
                    continue
                rollout = next(rollouts)
                found = rollout.episode.found
                window = replace(
                    passage.window, entities=tuple(found.entities), events=tuple(found.events)
                )
                yield Finding(passage._replace(window=window), Confidences.of(rollout))

    def _passages(self, documents: Iterable[InputDocument]) -> Iterator[Passage]:
        for document in documents:
            yield from passages(document.id, document.blocks, self.window_sentences, self.language)


def load_extractor(run: FilePath) -> TextExtractor:
    """Load a run's best agent, to pass to `extract` or `write_events` in place of its folder."""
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
    if config.env_arguments.get("gold_entities"):
        raise LoregymError(
            f"{run} was trained with gold_entities=True, which gives the agent the entities, and "
            "plain text marks none; train without it"
        )
    options = Options.checked(config.env_arguments.get("corpus_options"))
    return TextExtractor(
        trained.text_player(),
        options.window_sentences,
        options.language,
        trained.folder.brat_configuration,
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
