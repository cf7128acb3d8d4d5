"""Whether a policy that was built for one observation space can read another's observations."""

from typing import Any

from gymnasium.spaces import Dict, Space


def shape_of(space: Space) -> Any:
    """Return a space's shape, or for a Dict the shape of each key."""
    if isinstance(space, Dict):
        return {key: shape_of(part) for key, part in space.items()}
    return space.shape


def can_read(policy_space: Space, env_space: Space) -> bool:
    """Tell whether both have the same keys and shapes. SB3 puts an image's channels first."""
    if isinstance(policy_space, Dict) and isinstance(env_space, Dict):
        same_keys = policy_space.keys() == env_space.keys()
        return same_keys and all(can_read(policy_space[key], env_space[key]) for key in env_space)
    shape = shape_of(env_space)
    if env_space.dtype == "uint8" and len(shape) == 3:
        height, width, channels = shape
        return shape_of(policy_space) in (shape, (channels, height, width))
    return shape_of(policy_space) == shape
