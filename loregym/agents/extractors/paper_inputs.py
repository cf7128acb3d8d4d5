"""What the paper's network knows of a token beside its word: its syntax and a pretrained vector.

Parts of speech and dependencies are the corpus's own, or else spaCy's on the same tokens. The
vectors come from a word2vec file, or from the embedding table of a Hugging Face model.
"""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from loregym.agents.extractors.layers import DeviceModule
from loregym.agents.extractors.network import (
    NetworkInput,
    NetworkSpec,
    describe_tokenizer,
    restore_tokenizer,
)
from loregym.corpora.annotations import Span, Syntax, Window
from loregym.encoders.pieces import check_tokenizer, normalized
from loregym.encoders.pretrained import load_pretrained
from loregym.errors import LoregymError

if TYPE_CHECKING:  # spaCy is slow to import.
    from spacy.language import Language

MAX_WORDS = 200_000  # A word2vec file lists its commonest words first.
MAX_WORD_PIECES = 32

_NO_SYNTAX = Syntax((), (), ())


def syntax_of(texts: Sequence[NetworkInput], parser: str) -> list[Syntax]:
    """Return each text's own syntax, or else what the spaCy pipeline named `parser` finds."""
    unparsed = [text.tokens for text in texts if text.tokens and not text.syntax]
    distinct = list(dict.fromkeys(unparsed))
    parsed = {}
    if distinct:
        parsed = dict(zip(distinct, _parse(distinct, parser), strict=True))
    return [text.syntax or parsed.get(text.tokens, _NO_SYNTAX) for text in texts]


def labels_of(windows: Sequence[Window], parser: str) -> tuple[list[str], list[str]]:
    """Return the parts of speech and the relations that `syntax_of` can give for these windows."""
    parses = [window.syntax for window in windows if window.syntax]
    tags = {tag for syntax in parses for tag in syntax.tags}
    relations = {label for syntax in parses for label in syntax.relations}
    if any(window.tokens and not window.syntax for window in windows):
        from spacy.parts_of_speech import IDS  # type: ignore[import-not-found]

        labels = _pipeline(parser).pipe_labels
        tags.update(labels.get("tagger", IDS))
        relations.update(labels.get("parser", ()))
    return sorted(tags), sorted(relations)


def _parse(texts: Sequence[Sequence[str]], parser: str) -> list[Syntax]:
    from spacy.tokens import Doc

    pipeline = _pipeline(parser)
    # spaCy refuses an empty token.
    docs = (Doc(pipeline.vocab, [token or " " for token in text]) for text in texts)
    return [
        Syntax(
            tags=tuple(token.tag_ or token.pos_ for token in doc),
            heads=tuple(token.head.i for token in doc),
            relations=tuple(token.dep_ for token in doc),
        )
        for doc in pipeline.pipe(docs)
    ]


@cache
def _pipeline(name: str) -> "Language":
    import spacy

    is_folder = Path(name, "config.cfg").is_file()
    # spaCy would import any installed package of that name, and call its `load`.
    if not is_folder and name not in spacy.util.get_installed_models():
        raise LoregymError(
            "the paper's agent needs parts of speech and dependencies, and spaCy has no pipeline "
            f"{name!r}; run `python -m spacy download en_core_web_sm`, or name another with "
            "--set parser=NAME"
        )
    pipeline = spacy.load(Path(name) if is_folder else name, exclude=["ner", "lemmatizer"])
    if not pipeline.has_pipe("parser"):
        raise LoregymError(f"the spaCy pipeline {name!r} has no dependency parser")
    return pipeline


def relation(syntax: Syntax, trigger: Span, argument: Span) -> tuple[str, bool]:
    """Return the label of an arc between the spans, and whether it leads down from the trigger.

    The label is "" if there is no such arc.
    """
    for dependent, governor in ((argument, trigger), (trigger, argument)):
        for token in range(*dependent):
            head = syntax.heads[token]
            if head != token and governor.start <= head < governor.end:
                return syntax.relations[token], dependent is argument
    return "", False


class WordVectors(DeviceModule):
    """Holds frozen word vectors. A word is its own row, or the mean of its pieces' rows.

    Each vector is scaled to unit variance. An unknown word is zeros.
    """

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(spec.vector_shape), requires_grad=False)
        self.width = spec.vector_shape[1]
        self._tokenizer = spec.tokenizer and restore_tokenizer(spec.tokenizer)
        self._rows = {word: [row] for row, word in enumerate(spec.vector_words)}

    def forward(self, tokens: Sequence[str]) -> Tensor:  # (tokens, width)
        """Return each token's vector."""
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
    """Return the vectors' fields of the spec, and their table. "lexical" gives no vectors."""
    if source == "lexical":
        return {}, torch.zeros(0, 0)
    spec_fields: dict[str, Any]
    if Path(source).is_file():
        words, table = _read_word2vec(Path(source))
        spec_fields = {"vector_words": words}
    else:
        tokenizer, model = load_pretrained(source, "AutoModel")
        check_tokenizer(tokenizer, model, source)
        table = model.get_input_embeddings().weight.detach()
        spec_fields = {"tokenizer": describe_tokenizer(tokenizer)}
    return spec_fields | {"vector_shape": tuple(table.shape)}, table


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
