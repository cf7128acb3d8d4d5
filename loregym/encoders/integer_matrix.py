"""Exact products of 8-bit integers, by oneDNN, on the CPUs where they outrun fp32."""

from functools import cache
from typing import Any

import torch
from torch import Tensor

LARGEST_INPUT = 255
LARGEST_WEIGHT = 127
# Without VNNI, the CPU adds each two products in 16 bits, where larger weights would saturate.
LARGEST_WEIGHT_WITHOUT_VNNI = 63


class IntegerMatrix:
    """Holds int8 weights in the layout in which oneDNN multiplies by them."""

    def __init__(self, weight: Tensor) -> None:  # (outputs, inputs)
        self._packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._scales = torch.ones(len(weight))
        self._zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def __reduce__(self) -> tuple[Any, ...]:
        """oneDNN's own tensors can be neither pickled nor copied."""
        return type(self), (self._packed.to_dense().t().contiguous(),)

    def __call__(self, rows: Tensor) -> Tensor:
        """Return `rows @ weight.T` in fp32. The rows must be uint8, as int8 has no fast kernel."""
        # torchao compiles its layers to this operator. Uncompiled, they are slower than fp32.
        return torch.ops.onednn.qlinear_pointwise(
            qx=rows,
            x_scale=1.0,
            x_zero_point=0,
            qw=self._packed,
            w_scale=self._scales,
            w_zero_point=self._zero_points,
            bias=None,
            output_scale=1.0,
            output_zero_point=0,
            output_dtype=torch.float32,
            post_op_name="none",
            post_op_args=[],
            post_op_algorithm="",
        )


@cache
def largest_weight() -> int | None:
    """The largest weight whose products are exact on this CPU, or None if fp32 is as fast."""
    capability = torch.backends.cpu.get_cpu_capability()
    if capability not in ("AVX2", "AVX512") or not torch.backends.mkldnn.is_available():
        return None
    if _is_exact(LARGEST_WEIGHT):
        return LARGEST_WEIGHT
    # AVX-512 without VNNI does only a third more work in int8 than in fp32.
    if capability == "AVX2" and _is_exact(LARGEST_WEIGHT_WITHOUT_VNNI):
        return LARGEST_WEIGHT_WITHOUT_VNNI
    return None


def _is_exact(weight: int) -> bool:
    width = 256
    rows = torch.full((width, width), LARGEST_INPUT, dtype=torch.uint8)
    try:
        product = IntegerMatrix(torch.full((width, width), weight, dtype=torch.int8))(rows)
    except (AttributeError, RuntimeError):  # Another release of torch may change the operators.
        return False
    return bool((product == width * LARGEST_INPUT * weight).all())
