"""Linear layers at the speed that the CPU allows."""

from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)
_LARGE = 2**24  # multiplications; below this, converting the input costs what oneDNN saves


class _Linear(nn.Linear):
    def forward(self, inputs: Tensor) -> Tensor:
        plain = inputs.is_cpu and inputs.dtype is torch.float32 and not torch.is_autocast_enabled("cpu")
        if plain and inputs.numel() * self.out_features >= _LARGE:
            return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)


def quickened(network: Network) -> Network:
    """Send the network's large fp32 products to oneDNN. Torch's default, MKL, leaves AMD's AVX-512 unused."""
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = _Linear
    return network
