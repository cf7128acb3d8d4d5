"""A network with its optimiser, and with a running mean of its weights."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from loregym.agents.weights import frozen_state, load_state, prefixed, state_of, under

MAX_GRADIENT = 5.0


class Optimised:
    """Outside `training`, the network holds the running mean."""

    def __init__(
        self, network: nn.Module, rate: float, encoder_rate: float = 0.0, averaging: float = 0.0
    ) -> None:
        self.network, self._rates, self._averaging = network, (rate, encoder_rate), averaging
        self._tuned = {
            name: weight for name, weight in network.named_parameters() if weight.requires_grad
        }
        groups = [
            {
                "params": [
                    w
                    for name, w in self._tuned.items()
                    if name.startswith("encoder.") == pretrained
                ]
            }
            for pretrained in (False, True)
        ]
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

    def step(self, loss: Tensor, pace: float, share: float = 0.0) -> None:
        """`pace` scales the learning rates. The new weights get at least `share` of the mean."""
        for group, rate in zip(self.optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * pace
        self.optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT)
        self.optimizer.step()
        for name, mean in self._aside.items():
            mean.lerp_(self._tuned[name].detach(), max(1 - self._averaging, share))

    def _swap(self) -> None:
        for name, aside in self._aside.items():
            self._aside[name] = self._tuned[name].detach().clone()
            self._tuned[name].data.copy_(aside)

    def state(self) -> dict[str, Tensor]:
        latest = {name: weight.to("cpu", copy=True) for name, weight in self._aside.items()}
        return state_of(self.network, self.optimizer, trained_only=True) | prefixed(
            "latest", latest
        )

    def restore(self, state: Mapping[str, Tensor]) -> None:
        load_state(self.network, self.optimizer, frozen_state(self.network) | dict(state))
        for name, weight in under("latest", state).items():
            self._aside[name] = weight.to(self._tuned[name].device, copy=True)
