"""From the `oracle=` argument of an environment to an oracle."""

from loregym.errors import LoregymError
from loregym.wiki_cache.oracle import Oracle
from loregym.wiki_cache.packaged import StoredOracle


def load_oracle(oracle: str | Oracle | None = None) -> Oracle:
    """None gives the packaged answers, and an `Oracle` gives itself."""
    if oracle is None:
        return StoredOracle()
    if isinstance(oracle, Oracle):
        return oracle
    raise LoregymError(f"the oracle {oracle!r} is not available yet")
