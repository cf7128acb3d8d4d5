"""Linear layers at the speed that the CPU allows."""

from typing import Literal, TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)
Precision = Literal["auto", "bf16", "fp32"]  # of training; "auto" is bf16 where the hardware has it
_LARGE = 2**24  # multiplications; below this, converting the input costs what oneDNN saves
_LARGE_IN_BF16 = 2**22


def in_bf16(precision: Precision, device: str) -> bool:
    if precision != "auto":
        return precision == "bf16"
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and (
        torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    )


class _Linear(nn.Linear):
    trains_in_bf16 = False

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.is_cpu and inputs.dtype is torch.float32 and not torch.is_autocast_enabled("cpu"):
            size = inputs.numel() * self.out_features
            if self.trains_in_bf16 and size >= _LARGE_IN_BF16 and torch.is_grad_enabled():
                bias = None if self.bias is None else self.bias.bfloat16()
                return nn.functional.linear(inputs.bfloat16(), self.weight.bfloat16(), bias).float()
            if size >= _LARGE:
                return super().forward(inputs.to_mkldnn()).to_dense()
        return super().forward(inputs)


def quickened(network: Network, precision: Precision = "fp32") -> Network:
    """Send the network's large products to oneDNN. Torch's default, MKL, leaves AMD's AVX-512 unused.

    `precision` is that of the products that take gradients. Weights, actions and rewards stay in fp32.
    """
    if torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512":
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.__class__ = _Linear
                layer.trains_in_bf16 = in_bf16(precision, "cpu")  # type: ignore[assignment]
    return network
