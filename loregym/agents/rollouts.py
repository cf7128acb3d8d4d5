"""What an agent did on a whole window of text, and the agents that play such windows."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Pass
from loregym.envs.events.process import DecisionProcess, Episode


class Move(NamedTuple):
    """A move is one pass, with the action and the confidence at each of its decisions.

    A span's confidence is the product of those of its decisions.
    """

    asked: Pass
    actions: Sequence[int]
    confidences: Sequence[float]


class Rollout(NamedTuple):
    """A rollout is one window's episode, with the moves that were made in it so far."""

    episode: Episode
    moves: list[Move]


class Player(Protocol):
    """A player is an agent that can play any windows, with no env around it."""

    @property
    def process(self) -> DecisionProcess:
        """The decision process that it was trained on."""

    def play(self, windows: Sequence[Window]) -> list[Rollout]:
        """Return a finished rollout for each window, in their order."""


@runtime_checkable
class Quantizable(Protocol):
    """A player may also be able to trade a little accuracy for speed."""

    def set_int8(self, wanted: bool) -> None:
        """Compute in 8-bit integers where that is faster, or else as in training."""


def new_rollouts(process: DecisionProcess, windows: Sequence[Window]) -> list[Rollout]:
    """Begin a rollout on each window."""
    return [Rollout(Episode(process, window), []) for window in windows]


def replay(finished: Episode) -> Rollout:
    """Play a finished episode again to recover its moves, each with a confidence of 1."""
    episode = Episode(finished.process, finished.window)
    moves = []
    for actions in finished.answers:
        assert episode.asked is not None
        moves.append(Move(episode.asked, actions, [1.0] * len(actions)))
        episode.answer(actions)
    return Rollout(episode, moves)
