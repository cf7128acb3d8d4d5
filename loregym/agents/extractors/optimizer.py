"""An optimiser that also keeps a running mean of a network's weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from loregym.agents.extractors.adapters import AdaptedLinear
from loregym.agents.weights import frozen_state, load_state, prefixed, state_of, unprefixed

MAX_GRAD_NORM = 5.0
ADAPTER_RATE = 10  # An adapter needs about this many times the learning rate of a whole layer.


class AveragingOptimizer:
    """Runs Adam, with a learning rate of its own for the encoder, and averages the weights.

    `averaging` is the decay of the running mean at each step, and 0 keeps no mean. The network
    holds the latest weights inside `training`, and their mean outside it.
    """

    def __init__(
        self, network: nn.Module, rate: float, encoder_rate: float = 0.0, averaging: float = 0.0
    ) -> None:
        self.network = network
        is_adapted = any(isinstance(layer, AdaptedLinear) for layer in network.modules())
        self._rates = (rate, encoder_rate * ADAPTER_RATE if is_adapted else encoder_rate)
        self._averaging = averaging
        self._trained = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        in_encoder = []
        others = []
        for name, weight in self._trained.items():
            if name.startswith("encoder."):
                in_encoder.append(weight)
            else:
                others.append(weight)
        groups = [{"params": others}, {"params": in_encoder}]
        self.optimizer = torch.optim.Adam(groups, fused=True)

        # The copy that the network does not hold: the mean while training, or else the latest.
        self._shadow: dict[str, Tensor] = {}
        if averaging:
            self._shadow = {name: weight.detach().clone() for name, weight in self._trained.items()}

    @contextmanager
    def training(self) -> Iterator[None]:
        """Put the network in training mode, with its latest weights in place of their mean."""
        self._swap()
        self.network.train()
        yield
        self._swap()

    def step(self, loss: Tensor, rate_share: float, newest_share: float = 0.0) -> None:
        """Take a gradient step at `rate_share` of the learning rates.

        The new weights make up at least `newest_share` of the mean.
        """
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_share
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRAD_NORM)
        self.optimizer.step()
        share = max(1 - self._averaging, newest_share)
        for name, mean in self._shadow.items():
            mean.lerp_(self._trained[name].detach(), share)

    def _swap(self) -> None:
        for name, shadow in self._shadow.items():
            self._shadow[name] = self._trained[name].detach().clone()
            self._trained[name].data.copy_(shadow)

    def state(self) -> dict[str, Tensor]:
        """Return the mean, the latest weights and Adam's moments. Call it outside `training`."""
        latest = {name: weight.to("cpu", copy=True) for name, weight in self._shadow.items()}
        state = state_of(self.network, self.optimizer, trained_only=True)
        return state | prefixed("latest", latest)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        """Go on from a stored `state`."""
        load_state(self.network, self.optimizer, frozen_state(self.network) | dict(state))
        for name, weight in unprefixed("latest", state).items():
            self._shadow[name] = weight.to(self._trained[name].device, copy=True)
