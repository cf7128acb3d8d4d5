"""From the `oracle=` argument of an environment to an oracle."""

from pathlib import Path

from loregym.errors import LoregymError
from loregym.wiki_cache.live import LiveOracle
from loregym.wiki_cache.methods import WITHOUT_MODEL
from loregym.wiki_cache.oracle import Oracle
from loregym.wiki_cache.packaged import StoredOracle

ORACLE_NAMES = ("live", *WITHOUT_MODEL)  # These never mean a folder, which is reached as `./name`.


def load_oracle(oracle: str | Oracle | None = None) -> Oracle:
    """Return the oracle that an env's `oracle=` argument names.

    None gives the packaged answers, "live" the default model, and "keyword" or "rules" that method.
    A path that ends in .json is a file from `loregym wiki answers`. Another string is a model or
    its folder.
    """
    if oracle is None:
        return StoredOracle()
    if isinstance(oracle, Oracle):
        return oracle
    if not isinstance(oracle, str):
        raise LoregymError(
            f"an oracle is a string, or has `answer` and `provenance`; got {oracle!r}"
        )
    if oracle in WITHOUT_MODEL:
        return LiveOracle(oracle)
    if oracle.endswith(".json"):
        return StoredOracle(Path(oracle))
    return LiveOracle(model=None if oracle == "live" else oracle)
