"""Small layers that the extractors' networks and their discriminator share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from loregym.agents.extractors.batches import Decisions, Ints
from loregym.agents.extractors.decoding import TransitionTable
from loregym.envs.events.actions import Actions
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess

_MAX_LOG_ODDS = 15


class DeviceModule(nn.Module):
    """A torch module that can bring arrays to the device of its own weights."""

    def tensor(self, values: ArrayLike | Tensor) -> Tensor:
        """Return the values as a tensor on this module's device."""
        return torch.as_tensor(values, device=next(self.parameters()).device)


class WithoutRandomWeights(TorchFunctionMode):
    """Within this block, new layers draw no random weights, which takes an encoder a second."""

    _DRAWS = ("normal_", "uniform_", "kaiming_uniform_")  # of `nn.init` and of tensors

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "__name__", None) in self._DRAWS:
            weight = args[0] if args else kwargs["tensor"]
            if isinstance(weight, nn.Parameter):  # A buffer may be left out of the stored weights.
                return weight
        return func(*args, **kwargs)


def embedding(count: int, width: int, scale: float = 0.3) -> nn.Embedding:
    """Make an embedding table whose weights start with the standard deviation `scale`."""
    table = nn.Embedding(count, width)
    nn.init.normal_(table.weight, std=scale)
    return table


def padded(rows: Sequence[Iterable[int]], length: int) -> Ints:
    """Fill the rows up with zeros, to make one (rows, length) array."""
    table = np.zeros((len(rows), length), np.int64)
    for row, values in zip(table, map(list, rows), strict=True):
        row[: len(values)] = values
    return table


class SequenceDropout(nn.Dropout):
    """Drops the same features at every place of a sequence: (sequences, places, features)."""

    def forward(self, states: Tensor) -> Tensor:
        """Drop features in training, and do nothing otherwise."""
        if not self.training:
            return states
        kept = super().forward(torch.ones_like(states[:, :1]))  # (sequences, 1, features)
        return states * kept


class BiLSTM(DeviceModule):
    """A BiLSTM that ignores padding. On a CPU, two plain LSTMs far outrun packed sequences."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(width, hidden, batch_first=True)
        self.back = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, inputs: Tensor, lengths: Ints) -> Tensor:  # (sequences, places, 2 * hidden)
        """Return the states of both directions, side by side."""
        count, longest, _ = inputs.shape
        # Each sequence is reversed within its own length, so that its padding stays at the end.
        mirrored = (lengths[:, None] - 1 - np.arange(longest)) % longest  # (sequences, places)
        row_starts = longest * np.arange(count)[:, None]
        order = self.tensor((row_starts + mirrored).ravel())

        def mirror(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, order).unflatten(0, (count, longest))

        forward_states, _ = self.ahead(inputs)
        backward_states, _ = self.back(mirror(inputs))
        return torch.cat((forward_states, mirror(backward_states)), 2)


def tokens_at(states: Tensor, rows: Ints, places: Ints) -> Tensor:
    """Return `states[rows, places]`, with a faster and deterministic gradient."""
    index = torch.as_tensor(rows * states.shape[1] + places, device=states.device)
    return nn.functional.embedding(index, states.flatten(0, 1))


def span_states(states: Tensor, rows: Ints, starts: Ints, ends: Ints) -> Tensor:
    """Return the mean of each span's first and last token: (spans, width)."""
    first = tokens_at(states, rows, starts)
    last = tokens_at(states, rows, ends - 1)
    return (first + last) / 2


class TagTransitions(DeviceModule):
    """Learns what an action adds to the scores of the next in its pass.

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
        """Return what each previous action adds to the scores of the next."""
        rows = self.tensor(self._rows[previous])
        return nn.functional.embedding(rows, self.RATE * self.weight)

    def table(self) -> TransitionTable:
        """Return the same scores as numpy arrays, for decoding."""
        return TransitionTable(self.RATE * self.weight.numpy(force=True), self._rows)

    def _adopt_full_table(self, stored: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
        """Take the shape of a table that has a row for each action, as all runs of format 1 do.

        No migration can do this, since fewer rows could not give the same scores.
        """
        count = len(self._rows)
        stored_rows = len(stored.get(f"{prefix}weight", ()))
        if stored_rows == count and len(self.weight) != count:
            self._rows = np.arange(count)
            # In place, because an optimiser holds this parameter.
            self.weight.data = self.weight.new_zeros(count, count)


def with_prior(logits: Tensor, decisions: Decisions, penalty: float) -> Tensor:
    """Lower the logit of each role that training never shows with the types in question."""
    if decisions.kind is not Kind.ROLE or decisions.process.schema.unseen_pairs is None:
        return logits
    return logits - penalty * torch.as_tensor(decisions.unseen, device=logits.device)


class LabelCompetition(nn.Module):
    """Lowers a label's score at one token where other tokens want that label too.

    A label's log-odds fall by `strength * log(1 + its odds elsewhere)`. At strength 1 that is a
    softmax over the places, which suits a label that occurs about once. At 0 the places are
    independent.
    """

    RATE = 3  # The strength starts at 1, and must soon reach 0 for a label that is common.
    begins: Tensor  # (actions,): whether the action begins a span or makes a choice

    def __init__(self, process: DecisionProcess) -> None:
        super().__init__()
        action_count = len(process.actions.names)
        begins = ~np.isin(range(action_count), [0, *process.actions.inside])
        self.register_buffer("begins", torch.tensor(begins), persistent=False)
        self.relief = nn.Parameter(torch.zeros(action_count))  # how far each strength has fallen

    def forward(self, logits: Tensor, decisions: Decisions, groups: Ints) -> Tensor:
        """Lower the logits. `groups` numbers the sets of decisions that compete, in order."""
        if decisions.lengths.max() == 1:
            return logits
        offered = torch.as_tensor(decisions.offered, device=logits.device)
        labels = (offered.any(0) & self.begins).nonzero()[:, 0]
        log_odds = logits[:, labels] - logits[:, :1]  # against "none"
        log_odds = log_odds.clamp(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
        elsewhere = _sum_of_others(log_odds.exp() * offered[:, labels], groups)
        strength = 1 - self.RATE * self.relief[labels]
        return logits.index_add(1, labels, -strength * elsewhere.clamp(min=0).log1p())


def _sum_of_others(odds: Tensor, groups: Ints) -> Tensor:  # (decisions, labels)
    """For each decision, the sum of the odds at the others of its group.

    The largest is summed apart, because taking it from a sum that it dominates would lose the rest.
    """
    group = torch.as_tensor(groups, device=odds.device)
    zeros = odds.new_zeros(groups[-1] + 1, odds.shape[1])  # (groups, labels)
    largest = zeros.scatter_reduce(0, group[:, None].expand_as(odds), odds.detach(), "amax")
    leads = odds == largest.index_select(0, group)
    sum_of_rest = zeros.index_add(0, group, odds * ~leads)
    sum_of_leaders = zeros.index_add(0, group, odds * leads)
    other_rest = sum_of_rest.index_select(0, group) - odds * ~leads
    other_leaders = sum_of_leaders.index_select(0, group) - odds * leads
    return other_rest + other_leaders
