"""Small layers that the networks share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.decisions import Ints


class Module(nn.Module):
    def tensor(self, values: Any) -> Tensor:
        """On this module's device."""
        return torch.as_tensor(values, device=next(self.parameters()).device)


def embedding(count: int, width: int, scale: float = 0.3) -> nn.Embedding:
    table = nn.Embedding(count, width)
    nn.init.normal_(table.weight, std=scale)
    return table


def padded(rows: Sequence[Iterable[int]], length: int) -> Ints:
    """The rows, filled up with zeros."""
    table = np.zeros((len(rows), length), np.int64)
    for row, values in zip(table, map(list, rows), strict=True):
        row[: len(values)] = values
    return table


class SequenceDropout(nn.Dropout):
    """Drops the same features at every place of a sequence: (sequences, places, features)."""

    def forward(self, states: Tensor) -> Tensor:
        return states * super().forward(torch.ones_like(states[:, :1])) if self.training else states


class BiLSTM(Module):
    """Padding changes no result. Two plain LSTMs are several times faster on a CPU than packed sequences."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(width, hidden, batch_first=True)
        self.back = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Ints) -> Tensor:  # (sequences, places, 2 * hidden)
        count, longest, _ = inputs.shape
        mirrored = (lengths[:, None] - 1 - np.arange(longest)) % longest + longest * np.arange(
            count
        )[:, None]
        order = self.tensor(mirrored.ravel())

        def mirror(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).unflatten(0, (count, longest))

        return torch.cat((self.ahead(inputs)[0], mirror(self.back(mirror(inputs))[0])), 2)


def tokens_at(states: Tensor, rows: Ints, places: Ints) -> Tensor:
    """`states[rows, places]`, with a faster and deterministic gradient."""
    index = torch.as_tensor(rows * states.shape[1] + places, device=states.device)
    return nn.functional.embedding(index, states.flatten(0, 1))


def spans(states: Tensor, rows: Ints, starts: Ints, ends: Ints) -> Tensor:
    """The mean of each span's first and last token."""
    return (tokens_at(states, rows, starts) + tokens_at(states, rows, ends - 1)) / 2


class Transitions(Module):
    """What an action adds to the scores of the next in its pass."""

    RATE = 3  # Adam moves every weight at the same pace, and these have far to go.

    def __init__(self, actions: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(actions, actions))

    def forward(self, previous: Ints) -> Tensor:  # (decisions, actions)
        return nn.functional.embedding(self.tensor(previous), self.RATE * self.weight)

    def table(self) -> np.ndarray:
        return self.RATE * self.weight.numpy(force=True)
