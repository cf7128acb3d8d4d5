"""The versions that a run or an entry is stamped with."""

from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

_PACKAGES = "loregym gymnasium stable-baselines3 sb3-contrib torch numpy transformers minihack nle"


def versions() -> dict[str, str]:
    found = {}
    for name in _PACKAGES.split():
        with suppress(PackageNotFoundError):  # NetHack is an extra.
            found[name] = version(name)
    return found
