"""An encoder's linear layers in 8-bit integers, on a CPU that multiplies those fast.

Each word piece is rounded on a scale of its own, and sums of integers are exact. So a piece's
result does not depend on what else is in its batch, provided that its padding does not.
"""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from loregym.encoders.integer_matrix import LARGEST_INPUT, IntegerMatrix, largest_weight
from loregym.linear import is_plain_linear

# From some texts, each a list of tokens, to a state of unit variance for each token.
TextEncoder = Callable[[list[list[str]]], Tensor]

# These texts are fixed, because scales that were fitted to a user's text would depend on the batch.
CALIBRATION_TEXT = (
    "On 3 May 2019, Dr. Okafor's team (in Lagos) said that hackers stole $4.5 million; two banks "
    "were fined. After 20 mg of warfarin a day, a 67-year-old woman developed acute renal failure, "
    "which IL-2 expression didn't predict ."
)
CHECK_TEXT = "Police arrested 14 people in Lyon , where the strike had closed every school ."

# The root mean square error that int8 may put into the states. RoBERTa's is 0.02 to 0.03.
MAX_ERROR = 0.06

MIN_WEIGHTS = 128 * 128  # In a smaller layer, rounding the inputs costs more than int8 saves.

_TINY = 1e-12  # keeps a scale above 0


@runtime_checkable
class Mergeable(Protocol):
    """A layer whose weight is made of parts, as one with an adapter is."""

    def merged(self) -> nn.Linear:
        """Return a plain layer that does what this one does now."""


@torch.no_grad()
def quantize(model: nn.Module, encode: TextEncoder) -> None:
    """Put the model's linear layers in int8, if that is fast here and keeps its states close.

    `encode` must run the model. The int8 layers hold the weights as they are now, so `dequantize`
    the model before it trains.
    """
    on_cpu = next(model.parameters()).is_cpu
    if not (on_cpu and torch.backends.mkldnn.enabled and largest_weight()) or is_quantized(model):
        return
    exact = encode([CHECK_TEXT.split()])
    samples = _layer_inputs(model, encode)
    for name, layer in list(model.named_modules()):
        if isinstance(layer, nn.Linear) and layer in samples:
            model.set_submodule(name, Int8Linear(layer, torch.cat(samples[layer])))
    error = (encode([CHECK_TEXT.split()]) - exact).square().mean().sqrt()
    if not error <= MAX_ERROR:  # It may be NaN.
        dequantize(model)


def dequantize(model: nn.Module) -> None:
    """Give the model back the layers that it had before `quantize`."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, Int8Linear):
            model.set_submodule(name, layer.original.train(layer.training))


def is_quantized(model: nn.Module) -> bool:
    """Whether any of the model's layers is in int8."""
    return any(isinstance(layer, Int8Linear) for layer in model.modules())


def _suits_int8(layer: nn.Module) -> bool:
    is_large = isinstance(layer, nn.Linear) and layer.weight.numel() >= MIN_WEIGHTS
    return is_large and (is_plain_linear(layer) or isinstance(layer, Mergeable))


def _layer_inputs(model: nn.Module, encode: TextEncoder) -> dict[nn.Module, list[Tensor]]:
    """What each call of each linear layer is given on the calibration text: (rows, inputs)."""
    samples: dict[nn.Module, list[Tensor]] = {}

    def record(layer: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        samples.setdefault(layer, []).append(_as_rows(arguments[0]).clone())

    with ExitStack() as hooks:
        for layer in filter(_suits_int8, model.modules()):
            hooks.enter_context(layer.register_forward_pre_hook(record))
        encode([CALIBRATION_TEXT.split()])
    return samples


class Int8Linear(nn.Linear):
    """A linear layer that shares another's parameters, and multiplies by a copy of them in int8.

    A few of an encoder's features are far larger than the rest, and would take up the whole range
    of int8. So each feature is centred and shrunk, and the weights and the bias undo that. This is
    SmoothQuant's equation 4 (Xiao et al., 2023), with its alpha at 0.5.
    """

    original: nn.Linear

    def __init__(self, original: nn.Linear, sample: Tensor) -> None:
        """`sample` holds typical inputs: (rows, inputs)."""
        super().__init__(original.in_features, original.out_features, device="meta")
        self.weight = original.weight
        self.bias = original.bias
        vars(self)["original"] = original  # As a submodule, it would add names to the weights.
        self.train(original.training)

        plain = original.merged() if isinstance(original, Mergeable) else original
        weight = plain.weight.detach()  # (outputs, inputs)
        self._centres = sample.mean(0)
        ranges = (sample - self._centres).abs().amax(0)
        # A feature that is quiet in the sample may be as loud as most in other text.
        ranges = ranges.clamp(min=ranges.median().item() + _TINY)
        weight_ranges = weight.abs().amax(0) + _TINY
        self._smoothing = (weight_ranges / ranges).sqrt()
        self._offsets = (weight * self._centres).sum(1)
        if plain.bias is not None:
            self._offsets += plain.bias.detach()
        integers, self._steps = _rounded_weights(weight / self._smoothing)
        self._matrix = IntegerMatrix(integers)
        self._sums = integers.sum(1).float()

    def forward(self, inputs: Tensor) -> Tensor:
        """Return nearly what the original layer would, without gradients."""
        # No step may round twice, as the CPU might fuse the two for some rows and not for others.
        smoothed = (_as_rows(inputs) - self._centres).mul_(self._smoothing)
        integers, row_steps, zero_points = _rounded_inputs(smoothed)
        outputs = self._matrix(integers).addcmul_(-zero_points, self._sums)  # whole numbers
        outputs.mul_(self._steps).mul_(row_steps).add_(self._offsets)
        return outputs.view(*inputs.shape[:-1], self.out_features)


def _as_rows(states: Tensor) -> Tensor:
    return states.detach().reshape(-1, states.shape[-1]).contiguous()


def _rounded_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Round each output's weights to int8, and give the size of its step."""
    largest = largest_weight()
    assert largest is not None
    steps = weight.abs().amax(1).clamp(min=_TINY) / largest
    return (weight / steps[:, None]).round_().to(torch.int8), steps


def _rounded_inputs(rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Round each row to uint8, and give its step and the integer that stands for 0: (rows, 1).

    `rows` is overwritten.
    """
    lowest = rows.amin(1, keepdim=True).clamp_(max=0)
    highest = rows.amax(1, keepdim=True).clamp_(min=_TINY)
    # One step is spare, since both ends may be rounded outwards.
    scales = (LARGEST_INPUT - 1) / (highest - lowest)
    zero_points = -(lowest * scales).round_()
    integers = rows.mul_(scales).round_().add_(zero_points).to(torch.uint8)
    return integers, scales.reciprocal(), zero_points
