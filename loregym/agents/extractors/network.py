"""What the trainer and the extractor ask of a network."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

from torch import Tensor

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.agents.extractors.decoding import Floats
from loregym.agents.extractors.layers import Module
from loregym.agents.extractors.rollouts import Answers
from loregym.corpora.annotations import Syntax, Window
from loregym.envs.events.decisions import Extraction
from loregym.envs.events.process import Process

Reading = TypeVar("Reading")  # a batch of texts, encoded


class Text(NamedTuple):
    """All that a network sees of a window. It holds no gold label but those that the task gives."""

    tokens: tuple[str, ...]
    sentence_starts: tuple[int, ...]
    marks: list[int]
    syntax: Syntax | None


def texts_of(process: Process, windows: Sequence[Window]) -> list[Text]:
    return [
        Text(
            w.tokens,
            w.sentence_starts,
            process.token_marks(len(w.tokens), process.given(w)),
            w.syntax,
        )
        for w in windows
    ]


class Vocabulary(dict[str, int]):
    """Numbers from 1. Anything unknown is 0."""

    def __init__(self, known: Iterable[str]) -> None:
        super().__init__((name, i) for i, name in enumerate(known, 1))
        self.size = len(self) + 1

    def __missing__(self, name: str) -> int:
        return 0


class Network(Module, ABC, Generic[Reading]):
    def remember(self, texts: Sequence[Text]) -> None:
        """Work out once what stays the same in every epoch, for texts that are read often."""

    @abstractmethod
    def frozen_features(self, texts: Sequence[Text]) -> Sequence[Tensor]:
        """For the discriminator: each text's (tokens, width), which training never changes."""

    @abstractmethod
    def read(self, texts: Sequence[Text]) -> Reading: ...

    def focus(self, reading: Reading, found: Sequence[Extraction]) -> Reading:
        """The reading, ready for the role passes of these events."""
        return reading

    @abstractmethod
    def scores(self, reading: Reading, decisions: Decisions, previous: Ints) -> Tensor:
        """Logits or Q values for whole passes, given each previous action: (decisions, actions)."""

    @abstractmethod
    def choose(self, reading: Reading, decisions: Decisions, noise: Floats) -> Ints:
        """One after another, the legal actions whose score plus noise is highest."""

    @abstractmethod
    def answer(self, reading: Reading, decisions: Decisions) -> Answers:
        """The actions of the trained agent."""
