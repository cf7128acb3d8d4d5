"""How other packages add agents, envs and formats to every process that uses loregym.

A package names a module under the entry-point group `loregym.plugins`. Importing that module adds
its rows to loregym's tables.
"""

from functools import cache
from importlib.metadata import entry_points


@cache
def load_plugins() -> None:
    """Import the plugins of all installed packages, once."""
    for plugin in entry_points(group="loregym.plugins"):
        plugin.load()
