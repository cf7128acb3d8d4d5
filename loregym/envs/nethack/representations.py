"""The five ways in which the corpse bandit shows a monster (the query paper's Figure 1)."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from loregym.encoders.features import Featurizer, load_featurizer
from loregym.envs.checks import checked_count
from loregym.wiki_cache import Oracle, load_pages, monster_table

GOALS = ("fire", "shock", "sleep", "poison", "cold")
REPRESENTATIONS = ("one_hot", "tokens", "language_model", "qa", "truth")
VOCABULARY = 2**13  # Words are hashed, so that both splits share their ids. 0 is padding.
_CLIP = 5.0
_TOKEN = re.compile(r"\w+|[^\w\s]")


@dataclass(frozen=True)
class Representation:
    """A vector and a text for each monster, and the bounds of the vectors' values."""

    vectors: NDArray[np.float32]  # (monsters, width)
    texts: Sequence[str]  # The same facts in words.
    low: float = 0.0
    high: float = 1.0


def one_hot(monsters: Sequence[str]) -> Representation:
    """Show each monster's identity, which tells nothing about a monster unseen in training."""
    return Representation(np.eye(len(monsters), dtype=np.float32), monsters)


def truth(monsters: Sequence[str]) -> Representation:
    """Show the goals that each corpse confers, by the game's table."""
    return _conferred([monster_table()[monster].confers for monster in monsters])


def qa(monsters: Sequence[str], oracle: Oracle) -> Representation:
    """Show the goals that each corpse confers, by the oracle's reading of the wiki."""
    return _conferred([answer.kinds for answer in oracle.answer(monsters, "confers")])


def tokens(monsters: Sequence[str], max_tokens: int) -> Representation:
    """Show the first words of each monster's page, as hashed ids."""
    max_tokens = checked_count("max_tokens", max_tokens)
    return _hashed(_pages(monsters), max_tokens)


def language_model(
    monsters: Sequence[str], encoder: str | Featurizer, train: Sequence[int]
) -> Representation:
    """Show each page's mean token features, standardised over the rows in `train`."""
    pages = _pages(monsters)
    # (monsters, features)
    means = _cached_means(pages, encoder) if isinstance(encoder, str) else _means(pages, encoder)
    # Pages' means lie close together, and unscaled they would give the learner little to tell them
    # apart by.
    seen = means[list(train)]
    scores = (means - seen.mean(0)) / (seen.std(0) + 1e-6)
    return Representation(scores.clip(-_CLIP, _CLIP), pages, -_CLIP, _CLIP)


def _conferred(kinds: Sequence[frozenset[str]]) -> Representation:
    vectors = []
    texts = []
    for conferred in kinds:
        vectors.append([goal in conferred for goal in GOALS])
        listed = ", ".join(goal for goal in GOALS if goal in conferred)
        texts.append(f"confers {listed or 'none of the five resistances'}")
    return Representation(np.array(vectors, np.float32), texts)


def _pages(monsters: Sequence[str]) -> tuple[str, ...]:
    """Return each monster's page. One that the user's store lacks is empty."""
    pages = load_pages()
    return tuple(pages.get(monster, "") for monster in monsters)


# The caches let the envs of a vector share one table.
@lru_cache(maxsize=2)
def _hashed(pages: tuple[str, ...], max_tokens: int) -> Representation:
    vectors = np.zeros((len(pages), max_tokens), np.float32)
    texts = []
    for row, page in zip(vectors, pages, strict=True):
        words = _TOKEN.findall(page.lower())[:max_tokens]
        row[: len(words)] = [_word_id(word) for word in words]
        texts.append(" ".join(words))
    return Representation(vectors, texts, high=VOCABULARY - 1)


def _word_id(word: str) -> int:
    return 1 + zlib.crc32(word.encode()) % (VOCABULARY - 1)


def _means(pages: tuple[str, ...], encoder: str | Featurizer) -> NDArray[np.float32]:
    # Monsters share pages, and each page is encoded once. An empty one still needs a token.
    words = {page: _TOKEN.findall(page) or ["."] for page in pages}
    features = load_featurizer(encoder).encode(list(words.values()))
    page_ends = np.cumsum([len(page_words) for page_words in words.values()])
    parts = np.split(features, page_ends[:-1])
    means = {page: part.mean(0) for page, part in zip(words, parts, strict=True)}
    return np.stack([means[page] for page in pages]).astype(np.float32)


_cached_means = lru_cache(maxsize=2)(_means)
