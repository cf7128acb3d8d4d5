"""An optimiser that also keeps a running mean of a network's weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from loregym.agents.weights import frozen_state, load_state, prefixed, state_of, under

MAX_GRADIENT = 5.0


class AveragingOptimizer:
    """Adam, with a rate apart for the encoder. Outside `training`, the network holds the mean."""

    def __init__(
        self, network: nn.Module, rate: float, encoder_rate: float = 0.0, averaging: float = 0.0
    ) -> None:
        self.network = network
        self._rates = (rate, encoder_rate)
        self._averaging = averaging
        self._tuned = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        encoder = [weight for name, weight in self._tuned.items() if name.startswith("encoder.")]
        rest = [weight for name, weight in self._tuned.items() if not name.startswith("encoder.")]
        groups = [{"params": rest}, {"params": encoder}]
        self.optimizer = torch.optim.Adam(groups, fused=True)
        # The mean while training, and otherwise the latest weights.
        self._aside = {
            name: weight.detach().clone() for name, weight in self._tuned.items() if averaging
        }

    @contextmanager
    def training(self) -> Iterator[None]:
        self._swap()
        self.network.train()
        yield
        self._swap()

    def step(self, loss: Tensor, rate_share: float, newest_share: float = 0.0) -> None:
        """Step at that share of the rates. The new weights get at least their share of the mean."""
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * rate_share
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
        self.optimizer.step()
        for name, mean in self._aside.items():
            mean.lerp_(self._tuned[name].detach(), max(1 - self._averaging, newest_share))

    def _swap(self) -> None:
        for name, aside in self._aside.items():
            self._aside[name] = self._tuned[name].detach().clone()
            self._tuned[name].data.copy_(aside)

    def state(self) -> dict[str, Tensor]:
        latest = {name: weight.to("cpu", copy=True) for name, weight in self._aside.items()}
        state = state_of(self.network, self.optimizer, trained_only=True)
        return state | prefixed("latest", latest)

    def restore(self, state: Mapping[str, Tensor]) -> None:
        load_state(self.network, self.optimizer, frozen_state(self.network) | dict(state))
        for name, weight in under("latest", state).items():
            self._aside[name] = weight.to(self._tuned[name].device, copy=True)
