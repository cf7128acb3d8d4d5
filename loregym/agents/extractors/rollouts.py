"""What an agent did on one window, pass by pass."""

from collections.abc import Sequence
from typing import NamedTuple

from loregym.envs.events.decisions import Pass
from loregym.envs.events.episode import Episode


class Move(NamedTuple):
    """One pass and its answer. The product of `confidences` over a span's decisions is that of the span."""

    asked: Pass
    actions: Sequence[int]
    confidences: Sequence[float]


class Rollout(NamedTuple):
    episode: Episode  # finished
    moves: list[Move]
