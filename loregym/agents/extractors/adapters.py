"""Low-rank adapters (Hu et al., 2021), which tune a layer without a gradient for its weights."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from loregym.linear import is_plain_linear, quickened


class AdaptedLinear(nn.Linear):
    """A linear layer whose weight is another's, which stays frozen, plus `up @ down`."""

    def __init__(self, plain: nn.Linear, rank: int) -> None:
        super().__init__(plain.in_features, plain.out_features, device="meta")
        self.weight = plain.weight
        self.bias = plain.bias
        self.down = nn.Parameter(torch.randn(rank, self.in_features) / math.sqrt(self.in_features))
        self.up = nn.Parameter(torch.zeros(self.out_features, rank))
        self._bf16_weight: Tensor | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer. Outside training, the result is exactly that of `merged`."""
        if not self.training:
            return self.merged()(inputs)
        weight: Tensor = self.weight
        if torch.is_autocast_enabled(inputs.device.type):
            # Autocast would convert the inputs twice, and the frozen weight at every step.
            inputs = inputs.bfloat16()
            if self._bf16_weight is None:
                self._bf16_weight = self.weight.bfloat16()
            weight = self._bf16_weight
        return linear(inputs, weight, self.bias) + linear(linear(inputs, self.down), self.up)

    @torch.no_grad()
    def merged(self) -> nn.Linear:
        """Return a plain, frozen layer that does what this one does now."""
        plain = nn.Linear(self.in_features, self.out_features, device="meta")
        plain.weight = nn.Parameter(self.weight.addmm(self.up, self.down), requires_grad=False)
        plain.bias = self.bias
        return quickened(plain.eval())


def add_adapters(layer: nn.Module, rank: int) -> bool:
    """Give each linear layer within `layer` an adapter, and tell whether there was any."""
    plain = {name: child for name, child in layer.named_modules() if is_plain_linear(child)}
    for name, child in plain.items():
        assert isinstance(child, nn.Linear)
        layer.set_submodule(name, AdaptedLinear(child, rank))
    return bool(plain)


def merge_adapters(network: nn.Module) -> None:
    """Fold the adapters into their layers, which makes a trained network quicker."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, AdaptedLinear):
            network.set_submodule(name, layer.merged())
