"""Playing many windows through the process together, and what was done on each, pass by pass."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from loregym.agents.extractors.decisions import Decisions, Ints
from loregym.corpora.annotations import Window
from loregym.envs.events.decisions import Kind, Pass
from loregym.envs.events.process import Episode, Process


class Move(NamedTuple):
    """One pass and its answer. A span's confidence is the product of those of its decisions."""

    asked: Pass
    actions: Sequence[int]
    confidences: Sequence[float]


class Rollout(NamedTuple):
    episode: Episode
    moves: list[Move]


Answers = tuple[Ints, np.ndarray]  # for each decision, the action and its confidence


def begin(process: Process, windows: Sequence[Window]) -> list[Rollout]:
    return [Rollout(Episode(process, window), []) for window in windows]


def advance(
    rollouts: Sequence[Rollout], kind: Kind, decide: Callable[[Decisions], Answers]
) -> None:
    """Answer every pass of this kind, in all windows together. Call it for the kinds in order."""
    rows = list(range(len(rollouts)))
    while True:
        pending = {row: rollouts[row].episode.asked for row in rows}
        asked = {
            row: waiting for row, waiting in pending.items() if waiting and waiting.kind is kind
        }
        if not asked:
            return
        rows = list(asked)
        decisions = Decisions(rollouts[0].episode.process, rows, list(asked.values()))
        actions, confidences = map(decisions.split, decide(decisions))
        for row, move in zip(rows, map(Move, asked.values(), actions, confidences), strict=True):
            rollouts[row].episode.answer(move.actions)
            rollouts[row].moves.append(move)


def replay(episode: Episode) -> Rollout:
    """The moves of a finished episode."""
    again = Rollout(Episode(episode.process, episode.window), [])
    for actions in episode.answers:
        assert again.episode.asked is not None
        again.moves.append(Move(again.episode.asked, actions, [1.0] * len(actions)))
        again.episode.answer(actions)
    return again
