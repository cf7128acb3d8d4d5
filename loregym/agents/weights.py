"""A network and its optimiser as a flat dict of tensors, which safetensors can store."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.optim import Optimizer

from loregym.errors import LoregymError


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Put the prefix and a dot before each name."""
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the tensors whose names have the prefix, under their names without it."""
    start = f"{prefix}."
    return {
        name.removeprefix(start): tensor
        for name, tensor in tensors.items()
        if name.startswith(start)
    }


def state_of(
    network: nn.Module, optimizer: Optimizer | None = None, trained_only: bool = False
) -> dict[str, Tensor]:
    """Copy the network's weights, and any optimiser's moments, to the CPU."""
    state = prefixed("network", network.state_dict())
    if trained_only:
        for name in frozen_state(network):
            del state[name]
    if optimizer:
        for index, moments in optimizer.state_dict()["state"].items():
            state |= prefixed(f"optimizer.{index}", moments)
    # safetensors refuses tensors that share memory, as those of a shared features extractor do.
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in state.items()}


def frozen_state(network: nn.Module) -> dict[str, Tensor]:
    """Return the weights that training never changes, named as `state_of` names them."""
    weights = network.named_parameters(remove_duplicate=False)
    frozen = {name: weight.detach() for name, weight in weights if not weight.requires_grad}
    return prefixed("network", frozen)


def narrowed(weight: Tensor) -> Tensor:
    """Return the weight in fp16 if that loses nothing, as with most pretrained models."""
    half = weight.half()
    return half if half.to(weight.dtype).equal(weight) else weight


def load_state(
    network: nn.Module, optimizer: Optimizer | None, state: Mapping[str, Tensor]
) -> None:
    """Load what `state_of` gave into a network, and into its optimiser if there is one."""
    try:
        network.load_state_dict(unprefixed("network", state))
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise LoregymError(
            f"the stored weights do not fit this env's observations and actions: {cause}"
        ) from error
    if optimizer:
        _load_moments(optimizer, state)


def _load_moments(optimizer: Optimizer, state: Mapping[str, Tensor]) -> None:
    groups = optimizer.state_dict()["param_groups"]
    moments = {}
    for group in groups:
        for index in group["params"]:
            stored = unprefixed(f"optimizer.{index}", state)
            if stored:  # A weight that never had a gradient has no moments.
                moments[index] = stored
    optimizer.load_state_dict({"param_groups": groups, "state": moments})
