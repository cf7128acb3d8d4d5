"""The paper's Table 1: answers scored against the game's table."""

import hashlib
from collections.abc import Mapping

SPLIT_SEED = 0


def split_monsters(pages: Mapping[str, str]) -> dict[str, list[str]]:
    """The monsters of the dev and the test half. The halves are of distinct pages, so none is in both."""
    ranked = sorted(
        set(pages.values()), key=lambda text: hashlib.sha256(f"{SPLIT_SEED}:{text}".encode()).digest()
    )
    dev = set(ranked[: len(ranked) // 2])
    return {
        "dev": [monster for monster, text in pages.items() if text in dev],
        "test": [monster for monster, text in pages.items() if text not in dev],
    }
