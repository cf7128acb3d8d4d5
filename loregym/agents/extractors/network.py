"""What a network sees, what it is built from, and what the trainer and the extractor ask of it."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from torch import Tensor

from loregym.agents.extractors.batches import Answers, Decisions, Floats, Ints
from loregym.agents.extractors.decoding import Option
from loregym.agents.extractors.layers import DeviceModule, padded
from loregym.corpora.annotations import Syntax, Window
from loregym.corpora.schema import distance
from loregym.envs.events.decisions import Extraction
from loregym.envs.events.process import DecisionProcess

if TYPE_CHECKING:  # transformers is slow to import, and lexical features do not need it.
    from transformers import PreTrainedTokenizerFast

NEAR_SHARE = 0.995  # This share of the training arguments lies within `radius` of the trigger.
MIN_RADIUS = 25

Encoding = TypeVar("Encoding")  # a batch of texts, as a network has encoded it


class NetworkInput(NamedTuple):
    """Holds all that a network sees of a window: no gold label but those that the task gives."""

    tokens: tuple[str, ...]
    sentence_starts: tuple[int, ...]
    marks: list[int]  # the given entity or trigger on each token; see `DecisionProcess.marks`
    syntax: Syntax | None


def texts_of(process: DecisionProcess, windows: Sequence[Window]) -> list[NetworkInput]:
    """Return what a network may see of each window."""
    texts = []
    for window in windows:
        marks = process.token_marks(len(window.tokens), process.given(window))
        texts.append(NetworkInput(window.tokens, window.sentence_starts, marks, window.syntax))
    return texts


class Vocabulary(dict[str, int]):
    """Numbers the known names from 1. Anything unknown is 0."""

    def __init__(self, known: Iterable[str]) -> None:
        super().__init__((name, i) for i, name in enumerate(known, 1))
        self.size = len(self) + 1

    def __missing__(self, name: str) -> int:
        return 0

    def word_ids(self, texts: Sequence[NetworkInput], length: int) -> Ints:
        """Return the number of each token in lower case, padded with 0: (texts, length)."""
        ids = [[self[token.lower()] for token in text.tokens] for text in texts]
        return padded(ids, length)


class NetworkSpec(BaseModel, frozen=True):
    """Holds what a network takes from its training data and its pretrained model, beside weights.

    A run stores it as `network.json`, so that the network can be built again without either.
    """

    words: list[str]  # in lower case
    radius: NonNegativeInt  # how many tokens from a trigger its arguments are sought
    tags: list[str] = []  # parts of speech
    relations: list[str] = []  # labels of dependencies
    tokenizer: dict[str, Any] | None = None  # see `describe_tokenizer`
    encoder: dict[str, Any] | None = None  # a Hugging Face config
    vector_words: list[str] = []  # of a word2vec file
    vector_shape: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)


def network_spec(windows: Sequence[Window], **other_fields: Any) -> NetworkSpec:
    """Make a spec whose `words` and `radius` fit the training windows."""
    counts = Counter(token.lower() for window in windows for token in window.tokens)
    # A word that occurs once counts as unknown, so that the network learns to meet such words.
    words = sorted(word for word, count in counts.items() if count > 1)

    distances = []
    for window in windows:
        for event in window.events:
            distances += [distance(event.trigger, argument.span) for argument in event.arguments]
    near = int(np.quantile(distances or [0], NEAR_SHARE, method="higher"))
    return NetworkSpec(words=words, radius=max(MIN_RADIUS, near), **other_fields)


def describe_tokenizer(tokenizer: "PreTrainedTokenizerFast") -> dict[str, Any]:
    """Return a tokenizer as JSON values, for a spec."""
    return {
        "pipeline": json.loads(tokenizer.backend_tokenizer.to_str()),
        "model_max_length": tokenizer.model_max_length,
        "pad_token": tokenizer.pad_token,
    }


def restore_tokenizer(description: dict[str, Any]) -> "PreTrainedTokenizerFast":
    """Build the tokenizer that `describe_tokenizer` described."""
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(description["pipeline"])),
        model_max_length=description["model_max_length"],
        pad_token=description["pad_token"],
    )


class Network(DeviceModule, ABC, Generic[Encoding]):
    """An extractor's network encodes a batch of windows once, and scores all decisions from that.

    Call `encode` first, and `encode_triggers` before any decision on roles.
    """

    # The weights that have a row for each label or word; see `transfer.row_names` for the kinds.
    TABLES: ClassVar[dict[str, tuple[str, ...]]]

    def __init__(self, process: DecisionProcess, settings: Any, spec: NetworkSpec) -> None:
        """Build the layers. Each network has its own subclass of `ExtractorSettings`."""
        super().__init__()

    @staticmethod
    @abstractmethod
    def prepare(settings: Any, windows: Sequence[Window]) -> tuple[NetworkSpec, dict[str, Tensor]]:
        """Return the spec and the pretrained weights of a new network for these windows."""

    def precompute(self, texts: Sequence[NetworkInput], to_train_on: bool) -> None:
        """Work out once what stays the same in every epoch, for texts that are read often.

        Texts to train on may have the precision of training. Those to score may not.
        """

    def set_int8(self, wanted: bool) -> None:
        """Trade a little accuracy for speed, if the network can. It cannot train until undone."""

    @abstractmethod
    def frozen_features(self, texts: Sequence[NetworkInput]) -> Sequence[Tensor]:
        """Return the discriminator's input, which training never changes: (tokens, width) each."""

    @abstractmethod
    def encode(self, texts: Sequence[NetworkInput]) -> Encoding:
        """Encode a batch of texts."""

    def encode_triggers(self, encoding: Encoding, found: Sequence[Extraction]) -> Encoding:
        """Return the encoding, made ready for the role passes of the events that were found."""
        return encoding

    @abstractmethod
    def scores(self, encoding: Encoding, decisions: Decisions, previous: Ints) -> Tensor:
        """Return logits or Q values, given each previous action: (decisions, actions)."""

    @abstractmethod
    def explore(self, encoding: Encoding, decisions: Decisions, noise: Floats) -> Ints:
        """Choose, one after another, the legal actions whose score plus noise is highest."""

    @abstractmethod
    def decode(self, encoding: Encoding, decisions: Decisions) -> Answers:
        """Return the actions of the trained agent, and its confidence in each."""

    def options(self, encoding: Encoding, decisions: Decisions, floor: float) -> list[Option]:
        """List the spans that are likelier than `floor`, if the network can weigh unmarked ones."""
        return []
