"""Which device a network runs on, and at which precision. Nothing else asks torch for a GPU.

Torch is imported where it is used, because it is slow to load and scripted agents do without it.
"""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal

from numpy.typing import NDArray
from pydantic import Field

from loregym.errors import LoregymError

if TYPE_CHECKING:
    import torch

Device = Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")]
Precision = Literal["auto", "bf16", "fp32"]  # of training; "auto" is bf16 where the hardware has it

CACHED_KERNELS = 32  # enough for one batch, and for PPO under a GAIL reward, which uses 15

_default_device = ContextVar("default_device", default="auto")


@contextmanager
def default_device(name: str) -> Iterator[None]:
    """Within this block, "auto" means the named device.

    A run's `device` reaches the encoders and QA models of its envs this way, because an env's
    arguments describe the task and say nothing of the machine.
    """
    token = _default_device.set(_default_device.get() if name == "auto" else name)
    try:
        yield
    finally:
        _default_device.reset(token)


def choose_device(name: str = "auto") -> "torch.device":
    """The device of that name. "auto" is the `default_device`, or else CUDA where there is one."""
    import torch

    if name == "auto":
        name = _default_device.get()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        if device.type == "cuda" and not torch.cuda.is_available():
            # As in SB3, so that a run which began on a GPU can be resumed without one.
            _warn_of_missing_cuda(name)
            return torch.device("cpu")
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:  # It varies by backend.
        raise LoregymError(f"this machine has no device {name!r}; set device=cpu") from error
    return device


@cache
def _warn_of_missing_cuda(name: str) -> None:
    logging.getLogger("loregym").warning("device=%s, but torch finds no GPU: using the CPU.", name)


def limit_kernel_caches() -> None:
    """Keep memory flat on the CPU while a network reads text in batches of ever new shapes.

    oneDNN compiles a kernel for each shape, and both it and torch keep 1,024 of them, which takes
    hundreds of MB. The only controls are these variables, which are read at the first kernel.
    Training does not call this, because its shapes return in every epoch.
    """
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, str(CACHED_KERNELS))


def to_device(values: NDArray[Any], device: "torch.device") -> "torch.Tensor":
    """Copy an array to a device, without waiting for the device where that is safe."""
    import torch

    tensor = torch.as_tensor(values)
    if device.type == "mps" and tensor.dtype is torch.float64:  # Metal has no doubles.
        tensor = tensor.float()
    # Only CUDA is sure to have read the array when an asynchronous copy returns.
    return tensor.to(device, non_blocking=device.type == "cuda")


def in_bf16(precision: Precision, device_type: str) -> bool:
    """Whether that precision means bf16 on that type of device."""
    import torch

    if precision != "auto":
        return precision == "bf16"
    if device_type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device_type == "cpu" and _cpu_has_bf16()


def _cpu_has_bf16() -> bool:
    import torch

    # These are private, but torch.cpu.get_capabilities is too recent for every supported torch.
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
