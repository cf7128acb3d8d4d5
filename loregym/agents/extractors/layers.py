"""Small layers that the networks share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from loregym.agents.extractors.decisions import Ints
from loregym.agents.extractors.decoding import TransitionTable
from loregym.envs.events.actions import Actions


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
    """A BiLSTM that ignores padding. On a CPU, two plain LSTMs far outrun packed sequences."""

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


class TagTransitions(Module):
    """What an action adds to the scores of the next in its pass.

    Up to `MAX_ROWS` actions, each has a row of scores. Beyond, there is one row for "none", one for
    the I tags and one for the rest. Each label still learns how long its spans are, because only
    its own tags can come before its I tag.
    """

    RATE = 3  # Adam moves every weight at the same pace, and these have far to go.
    MAX_ROWS = 512

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        count = len(actions.names)
        self._rows = np.arange(count)
        if count > self.MAX_ROWS:
            self._rows = np.minimum(self._rows, 1)
            self._rows[actions.inside] = 2
        self.weight = nn.Parameter(torch.zeros(self._rows.max() + 1, count))
        self.register_load_state_dict_pre_hook(TagTransitions._adopt_full_table)

    def forward(self, previous: Ints) -> Tensor:  # (decisions, actions)
        return nn.functional.embedding(self.tensor(self._rows[previous]), self.RATE * self.weight)

    def table(self) -> TransitionTable:
        return TransitionTable(self.RATE * self.weight.numpy(force=True), self._rows)

    def _adopt_full_table(self, stored: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
        """Before loading a stored table with a row for each action, take its shape."""
        count = len(self._rows)
        if len(stored.get(f"{prefix}weight", ())) == count != len(self.weight):
            self._rows = np.arange(count)
            # In place, because an optimiser holds this parameter.
            self.weight.data = self.weight.new_zeros(count, count)
