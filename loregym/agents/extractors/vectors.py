"""Frozen word vectors, from a word2vec file or from the embedding table of a Hugging Face model."""

from collections.abc import Sequence
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from loregym.agents.extractors.layers import Module
from loregym.agents.extractors.spec import NetworkSpec, describe_tokenizer, restore_tokenizer
from loregym.encoders.pieces import check_tokenizer, normalized
from loregym.encoders.pretrained import load_pretrained
from loregym.errors import LoregymError

MAX_WORDS = 200_000  # A word2vec file lists its commonest words first.
MAX_WORD_PIECES = 32


class WordVectors(Module):
    """A word is its own row or the mean of its pieces' rows, at unit variance.

    An unknown word is zeros.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(spec.vector_shape), requires_grad=False)
        self.width = spec.vector_shape[1]
        self._tokenizer = spec.tokenizer and restore_tokenizer(spec.tokenizer)
        self._rows = {word: [row] for row, word in enumerate(spec.vector_words)}

    def forward(self, tokens: Sequence[str]) -> Tensor:  # (tokens, width)
        if not self.width:
            return self.table.new_zeros(len(tokens), 0)
        words = {word: i for i, word in enumerate(dict.fromkeys(tokens))}
        rows = self._rows_of(list(words))
        flat = self.tensor([*chain.from_iterable(rows)]).long()
        offsets = self.tensor([0, *accumulate(map(len, rows[:-1]))])
        means = nn.functional.embedding_bag(flat, self.table, offsets)  # (words, width)
        return normalized(means)[self.tensor([words[token] for token in tokens])]

    def _rows_of(self, words: Sequence[str]) -> list[list[int]]:
        """Each word's rows in the table."""
        if not self._tokenizer:
            return [self._rows.get(word) or self._rows.get(word.lower(), []) for word in words]
        # After a space, as in running text: byte-pair tokenizers tell the difference.
        spaced = [f" {word}" for word in words]
        encoded = self._tokenizer(
            spaced, add_special_tokens=False, truncation=True, max_length=MAX_WORD_PIECES
        )
        return encoded.input_ids


def fetch_vectors(source: str) -> tuple[dict[str, Any], Tensor]:
    """What the spec holds of the vectors, and their table. "lexical" gives none."""
    if source == "lexical":
        return {}, torch.zeros(0, 0)
    described: dict[str, Any]
    if Path(source).is_file():
        words, table = _read_word2vec(Path(source))
        described = {"vector_words": words}
    else:
        tokenizer, model = load_pretrained(source, "AutoModel")
        check_tokenizer(tokenizer, model, source)
        table = model.get_input_embeddings().weight.detach()
        described = {"tokenizer": describe_tokenizer(tokenizer)}
    return described | {"vector_shape": tuple(table.shape)}, table


def _read_word2vec(path: Path) -> tuple[list[str], Tensor]:
    try:
        from gensim.models import KeyedVectors
    except ImportError as error:
        raise LoregymError(f"{path}: reading a word2vec file needs `pip install gensim`") from error
    binary = ".bin" in path.suffixes[-2:]
    try:
        vectors = KeyedVectors.load_word2vec_format(path, binary=binary, limit=MAX_WORDS)
    except (ValueError, EOFError, OSError, MemoryError) as error:
        expected = "binary" if binary else "UTF-8 text"
        raise LoregymError(
            f"{path}: not in word2vec's {expected} format, whose first line is the number of words "
            f"and their width (a binary file must be named .bin or .bin.gz): {error}"
        ) from error
    # A repeated word leaves a gap.
    words = [word for word in vectors.index_to_key if word is not None]
    table = torch.tensor(vectors.vectors[: len(words)])
    if not words or not table.isfinite().all():
        raise LoregymError(
            f"{path}: it has no vectors, or one with a value that is no finite number"
        )
    return words, table
