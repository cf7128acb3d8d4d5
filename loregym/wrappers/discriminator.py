"""The discriminator D(s, a): the probability that action a in state s is the expert's."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from loregym.devices import Precision, to_device
from loregym.linear import quickened
from loregym.wrappers.objective import gail_reward
from loregym.wrappers.occupancy import occupancy_reward

MAX_OUTPUTS = 2**14  # heads times actions, up to which every head scores every action
_NEVER = -30.0  # the logit of an action that a head does not score
_LARGEST_INPUT = 10

# Kept outside the layers, since the arrays of a copied layer would not share its memory.
_layer_arrays: WeakKeyDictionary[nn.Module, tuple[Any, Sequence[Any]]] = WeakKeyDictionary()


class Discriminator(nn.Module):
    """A shared trunk, and for each head an output layer that gives a logit for each action.

    `head_actions` lists the actions that can be legal under each head. Where heads and actions are
    both many, each head scores only its own, so that memory does not grow with their product.
    """

    scale: Tensor
    absorbing_logit: Tensor | None  # Only one that compares occupancies has it.

    def __init__(
        self,
        width: int,
        actions: int,
        heads: int,
        hidden: Sequence[int],
        dropout: float,
        precision: Precision = "fp32",
        head_actions: Sequence[Sequence[int]] | None = None,
    ) -> None:
        super().__init__()
        self.shape = (width, actions, heads)
        sizes = (width, *hidden)
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(sizes):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True), nn.Dropout(dropout)]
        self.trunk = quickened(nn.Sequential(*layers), precision)

        self._head_actions = head_actions if heads * actions > MAX_OUTPUTS else None
        counts = map(len, self._head_actions) if self._head_actions else [actions] * heads
        self.heads = nn.ModuleList(nn.Linear(sizes[-1], count) for count in counts)
        # Plain lists, since finding a layer in a module takes as long as running it on one state.
        self._hidden_layers = list(self.trunk)[::3]
        self._head_layers = list(self.heads)
        self.register_buffer("scale", torch.ones(width))
        self.register_buffer("absorbing_logit", None)
        self.register_load_state_dict_pre_hook(Discriminator._adopt_full_heads)
        self.register_load_state_dict_pre_hook(Discriminator._keep_absorbing_logit)
        self.eval()

    def fit_scale(self, observations: Tensor) -> None:
        """Shrink large inputs, such as pixels. Standardising would blow up rare flags."""
        if observations.is_cpu:  # where this check is quicker than what follows
            values = observations.numpy()
            if max(values.max(), -values.min()) <= _LARGEST_INPUT:
                return
        largest = observations.abs().amax(0)  # (width,)
        torch.minimum(self.scale, _LARGEST_INPUT / largest, out=self.scale)

    def forward(self, observations: Tensor, heads: NDArray[np.int64]) -> Tensor:
        """Return the logits of D: (batch, actions)."""
        unscaled = self.scale.is_cpu and (self.scale.numpy() == 1).all()
        features = self.trunk(observations if unscaled else observations * self.scale)
        counts = np.bincount(heads)
        present = counts.nonzero()[0]
        if len(present) == 1:
            return self._logits(present.item(), features)
        # In the order of the heads, each head reads one slice and no GPU is waited for.
        order = heads.argsort(kind="stable")
        in_order = features.index_select(0, to_device(order, features.device))
        by_head = zip(present.tolist(), in_order.split(counts[present].tolist()), strict=True)
        logits = torch.cat([self._logits(head, rows) for head, rows in by_head])
        return logits.index_select(0, to_device(order.argsort(), features.device))

    def reward(
        self,
        observations: NDArray[np.float32],
        heads: NDArray[np.int64],
        actions: NDArray[np.int64],
        ceilings: Any,
    ) -> NDArray[np.float32]:
        """Return each action's reward, but at most `ceilings`, for a batch of flat observations."""
        if len(actions) == 1 and self.scale.is_cpu and not self._head_actions:
            taken = self._one_logit(observations, heads.item(), actions.item())
        else:
            with torch.no_grad():
                logits = self(to_device(observations, self.scale.device), heads).cpu().numpy()
            taken = logits[np.arange(len(actions)), actions]
        if self.absorbing_logit is None:
            rewards = gail_reward(taken)
        else:
            rewards = occupancy_reward(taken, self.absorbing_logit.item())
        return np.minimum(rewards, ceilings, dtype=np.float32)

    def _one_logit(self, observations: NDArray[np.float32], head: int, action: int) -> Any:
        """Do `forward` for one state and action in numpy, where torch's calls cost the most."""
        features = observations[0] * self.scale.numpy()
        for layer in self._hidden_layers:
            weight, bias = _arrays(layer)
            features = np.maximum(weight.dot(features) + bias, 0)
        weight, bias = _arrays(self._head_layers[head])
        return (weight.dot(features) + bias)[action : action + 1]

    def _logits(self, head: int, features: Tensor) -> Tensor:
        logits = self.heads[head](features)
        if not self._head_actions:
            return logits
        actions = torch.as_tensor(self._head_actions[head], device=logits.device)
        all_logits = logits.new_full((len(logits), self.shape[1]), _NEVER)
        return all_logits.index_copy(1, actions, logits)

    def _keep_absorbing_logit(self, stored: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """Load weights that have none, as in runs of format 1. The next update measures it."""
        if self.absorbing_logit is not None:
            stored.setdefault(f"{prefix}absorbing_logit", self.absorbing_logit)

    def _adopt_full_heads(self, stored: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
        """Take the shape of heads that all score every action, as all runs of format 1 have.

        No migration can do this, since only the env knows which actions a head needs.
        """
        actions, heads = self.shape[1:]
        biases = (stored.get(f"{prefix}heads.{head}.bias", ()) for head in range(heads))
        if not self._head_actions or any(len(bias) != actions for bias in biases):
            return
        self._head_actions = None
        # In place, because an optimiser holds these parameters.
        for weight in self.heads.parameters():
            weight.data = weight.new_zeros(actions, *weight.shape[1:])


def _arrays(layer: Any) -> Sequence[NDArray[np.float32]]:
    """Return a linear layer's weight and bias as arrays that share their memory."""
    weight = layer.weight
    bias = layer.bias
    addresses = (weight.data_ptr(), bias.data_ptr())
    known_addresses, arrays = _layer_arrays.get(layer, (None, ()))
    if addresses != known_addresses:
        arrays = (weight.detach().numpy(), bias.detach().numpy())
        _layer_arrays[layer] = (addresses, arrays)
    return arrays
