"""Reading a vector env's `info`, which holds an array for each key."""

from collections import defaultdict
from typing import Any


def split_info(info: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """Turn a vector env's dict of arrays into one dict for each of its `count` envs."""
    infos: list[dict[str, Any]] = [{} for _ in range(count)]
    _distribute(info, infos)
    return infos


def _distribute(info: dict[str, Any], infos: Any) -> None:
    """Copy each env's values into `infos[env]`, at every depth of nesting."""
    for key, values in info.items():
        present = info.get(f"_{key}")  # Gymnasium's mask of the envs that have this key
        if present is None:
            continue
        envs = present.nonzero()[0].tolist()
        if isinstance(values, dict):
            nested = defaultdict[int, dict[str, Any]](dict)
            _distribute(values, nested)
            values = [nested[env] for env in envs]
        elif len(envs) < len(present):
            values = values[present]
        for env, value in zip(envs, values, strict=True):
            infos[env][key] = value
