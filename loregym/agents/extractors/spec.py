"""What a network takes from its training data and its pretrained model, beside weights."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from loregym.corpora.annotations import Window
from loregym.corpora.schema import distance

NEAR_SHARE = 0.995  # of the training arguments lie within `radius` of their trigger
MIN_RADIUS = 25


class NetworkSpec(BaseModel, frozen=True):
    words: list[str]  # in lower case
    radius: NonNegativeInt
    tags: list[str] = []
    relations: list[str] = []
    tokenizer: dict[str, Any] | None = None
    encoder: dict[str, Any] | None = None  # a Hugging Face config
    vector_words: list[str] = []  # of a word2vec file
    vector_shape: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)


def network_spec(windows: Sequence[Window], **pretrained: Any) -> NetworkSpec:
    """A word that occurs once counts as unknown, so that the network learns to meet such words."""
    counts = Counter(token.lower() for window in windows for token in window.tokens)
    reaches = [
        distance(e.trigger, a.span)
        for window in windows
        for e in window.events
        for a in e.arguments
    ]
    return NetworkSpec(
        words=sorted(word for word, count in counts.items() if count > 1),
        radius=max(MIN_RADIUS, int(np.quantile(reaches or [0], NEAR_SHARE, method="higher"))),
        **pretrained,
    )


def describe_tokenizer(tokenizer: Any) -> dict[str, Any]:
    return {
        "pipeline": json.loads(tokenizer.backend_tokenizer.to_str()),
        "model_max_length": tokenizer.model_max_length,
        "pad_token": tokenizer.pad_token,
    }


def restore_tokenizer(described: dict[str, Any]) -> Any:
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(described["pipeline"])),
        model_max_length=described["model_max_length"],
        pad_token=described["pad_token"],
    )
