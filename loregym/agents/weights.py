"""A network and its optimiser as a flat dict of tensors, which safetensors can store."""

from collections.abc import Mapping

from torch import Tensor, nn
from torch.optim import Optimizer

from loregym.errors import LoregymError


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name[len(prefix) + 1 :]: tensor
        for name, tensor in tensors.items()
        if name.startswith(f"{prefix}.")
    }


def state_of(
    network: nn.Module, optimizer: Optimizer | None = None, trained_only: bool = False
) -> dict[str, Tensor]:
    state = prefixed("network", network.state_dict())
    for name in frozen_state(network) if trained_only else ():
        del state[name]
    for index, moments in optimizer.state_dict()["state"].items() if optimizer else ():
        state |= prefixed(f"optimizer.{index}", moments)
    # Copies, because safetensors refuses tensors that share memory, as a shared features extractor's do.
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in state.items()}


def frozen_state(network: nn.Module) -> dict[str, Tensor]:
    """The weights that training never changes, under the names that `state_of` gives them."""
    weights = network.named_parameters(remove_duplicate=False)
    return prefixed(
        "network", {name: weight.detach() for name, weight in weights if not weight.requires_grad}
    )


def load_state(
    network: nn.Module, optimizer: Optimizer | None, state: Mapping[str, Tensor]
) -> None:
    try:
        network.load_state_dict(under("network", state))
    except RuntimeError as error:
        cause = str(error).splitlines()[1].strip()
        raise LoregymError(
            f"the stored weights do not fit this env's observations and actions: {cause}"
        ) from error
    if optimizer:
        groups = optimizer.state_dict()["param_groups"]
        moments = {
            index: under(f"optimizer.{index}", state)
            for group in groups
            for index in group["params"]
        }
        optimizer.load_state_dict(
            {"param_groups": groups, "state": {i: m for i, m in moments.items() if m}}
        )
