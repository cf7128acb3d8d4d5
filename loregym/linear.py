"""Linear layers at the speed that the CPU allows."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import TypeVar, cast

import torch
from torch import Tensor, nn

from loregym.devices import Precision, in_bf16

Model = TypeVar("Model", bound=nn.Module)

# These count multiplications. Below them, converting the input costs what oneDNN saves.
_LARGE = 2**24
_LARGE_IN_BF16 = 2**22

_in_training_loop = ContextVar("in_training_loop", default=False)
_twice_differentiable = ContextVar("twice_differentiable", default=False)


def quickened(network: Model, precision: Precision = "fp32") -> Model:
    """Send the network's large products to oneDNN, and return the network.

    Torch's default, MKL, leaves AMD's AVX-512 unused. Each `nn.Linear` in the network is replaced
    by a layer with the same parameters, so optimisers and stored weights still fit it.

    `precision` is that of the products that take gradients, and of those within `training_loop`.
    All else, and the weights, stay in fp32.
    """
    if not _onednn_is_faster():
        return network
    return cast(Model, _with_quick_layers(network, in_bf16(precision, "cpu")))


def _onednn_is_faster() -> bool:
    has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return has_avx512 and torch.backends.mkldnn.is_available()


def is_plain_linear(layer: nn.Module) -> bool:
    """Whether the layer only multiplies by its weight and adds its bias, so another can do that."""
    # A pruned or normalised layer computes its weight in a hook, which a new layer would lack.
    return type(layer) in (nn.Linear, _QuickLinear) and isinstance(layer.weight, nn.Parameter)


def set_batch_invariant(network: nn.Module, invariant: bool) -> None:
    """Have a network's linear layers give a row the same bits in a batch of any size.

    They then send even small products to oneDNN, as MKL's sums are ordered by the batch's size.
    """
    if invariant:
        _with_quick_layers(network, trains_in_bf16=False)
    for layer in network.modules():
        if isinstance(layer, _QuickLinear):
            layer.batch_invariant = invariant


def training_loop() -> AbstractContextManager[None]:
    """Within this block, rollouts and rewards have the precision of training too."""
    return _switched_on(_in_training_loop)


def twice_differentiable() -> AbstractContextManager[None]:
    """Within this block, layers avoid oneDNN's own tensors, which have no second derivative."""
    return _switched_on(_twice_differentiable)


@contextmanager
def _switched_on(flag: ContextVar[bool]) -> Iterator[None]:
    token = flag.set(True)
    try:
        yield
    finally:
        flag.reset(token)


def _with_quick_layers(module: nn.Module, trains_in_bf16: bool) -> nn.Module:
    if type(module) is nn.Linear and is_plain_linear(module):
        return _QuickLinear(module, trains_in_bf16)
    for name, child in list(module.named_children()):
        module.add_module(name, _with_quick_layers(child, trains_in_bf16))
    if type(module) is nn.Sequential:
        # ReLU gives the same in either precision, so bf16 can pass through it to the next layer.
        layers = [layer for layer in module if not _passes_bf16(layer)]
        for layer, following in pairwise(layers):
            if isinstance(layer, _QuickLinear) and isinstance(following, _QuickLinear):
                layer.gives_bf16 = following.takes_bf16 = True
    return module


def _passes_bf16(layer: nn.Module) -> bool:
    return type(layer) is nn.ReLU or (type(layer) is nn.Dropout and not layer.p)


class _QuickLinear(nn.Linear):
    """A linear layer that shares another's parameters, and gives large products to oneDNN."""

    gives_bf16 = False  # to the next layer, where this one computes in bf16
    takes_bf16 = False  # from the layer before
    batch_invariant = False

    def __init__(self, plain: nn.Linear, trains_in_bf16: bool) -> None:
        # On the meta device, no weights are allocated and no random numbers are drawn.
        super().__init__(plain.in_features, plain.out_features, device="meta")
        self.weight = plain.weight
        self.bias = plain.bias
        self.trains_in_bf16 = trains_in_bf16
        self.train(plain.training)

    def forward(self, inputs: Tensor) -> Tensor:
        size = inputs.numel() * self.out_features
        if not inputs.is_cpu or torch.is_autocast_enabled("cpu"):
            return super().forward(inputs)
        if self.takes_bf16 and inputs.dtype is not self.weight.dtype:
            return self._in_bf16(inputs)
        if inputs.dtype is not torch.float32:
            return super().forward(inputs)
        training = torch.is_grad_enabled() or _in_training_loop.get()
        if self.trains_in_bf16 and training and size >= _LARGE_IN_BF16:
            return self._in_bf16(inputs.bfloat16())
        if self.batch_invariant and inputs.numel() == self.in_features:
            # A lone row has a kernel of its own, so it is given a twin.
            return self._in_onednn(torch.stack((inputs, inputs)))[0]
        gains = size >= _LARGE and _onednn_is_faster()
        if (self.batch_invariant or gains) and not _twice_differentiable.get():
            return self._in_onednn(inputs)
        return super().forward(inputs)

    def _in_onednn(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs.to_mkldnn()).to_dense()

    def _in_bf16(self, inputs: Tensor) -> Tensor:
        bias = None if self.bias is None else self.bias.bfloat16()
        outputs = nn.functional.linear(inputs, self.weight.bfloat16(), bias)
        return outputs if self.gives_bf16 else outputs.float()
