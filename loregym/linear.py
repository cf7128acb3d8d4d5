"""Linear layers at the speed that the CPU allows."""

from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from loregym.devices import Precision, in_bf16

Model = TypeVar("Model", bound=nn.Module)

# These count multiplications. Below them, converting the input costs what oneDNN saves.
_LARGE = 2**24
_LARGE_IN_BF16 = 2**22


def quickened(network: Model, precision: Precision = "fp32") -> Model:
    """Send the network's large products to oneDNN, and return the network.

    Torch's default, MKL, leaves AMD's AVX-512 unused. Each `nn.Linear` in the network is replaced
    by a layer with the same parameters, so optimisers and stored weights still fit it.

    `precision` is that of the products that take gradients. Weights, actions and rewards stay in
    fp32.
    """
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    if not (has_avx512 and torch.backends.mkldnn.is_available()):
        return network
    return cast(Model, _with_quick_layers(network, in_bf16(precision, "cpu")))


def _with_quick_layers(module: nn.Module, trains_in_bf16: bool) -> nn.Module:
    # A pruned or normalised layer computes its weight in a hook, which a new layer would lack.
    if type(module) is nn.Linear and isinstance(module.weight, nn.Parameter):
        return _QuickLinear(module, trains_in_bf16)
    for name, child in list(module.named_children()):
        module.add_module(name, _with_quick_layers(child, trains_in_bf16))
    return module


class _QuickLinear(nn.Linear):
    """A linear layer that shares another's parameters, and gives large products to oneDNN."""

    def __init__(self, plain: nn.Linear, trains_in_bf16: bool) -> None:
        # On the meta device, no weights are allocated and no random numbers are drawn.
        super().__init__(plain.in_features, plain.out_features, device="meta")
        self.weight = plain.weight
        self.bias = plain.bias
        self.trains_in_bf16 = trains_in_bf16
        self.train(plain.training)

    def forward(self, inputs: Tensor) -> Tensor:
        fp32_on_cpu = inputs.is_cpu and inputs.dtype is torch.float32
        if not fp32_on_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        size = inputs.numel() * self.out_features
        if self.trains_in_bf16 and size >= _LARGE_IN_BF16 and torch.is_grad_enabled():
            bias = None if self.bias is None else self.bias.bfloat16()
            return nn.functional.linear(inputs.bfloat16(), self.weight.bfloat16(), bias).float()
        if size >= _LARGE:
            return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)
