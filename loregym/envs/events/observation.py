"""What an agent sees: four rows of token features, then the state of the process as flags."""

from collections.abc import Sequence
from weakref import WeakValueDictionary

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from loregym.corpora.annotations import Window
from loregym.corpora.layers import MAX_LAYERS
from loregym.encoders.features import Featurizer, Texts, load_featurizer
from loregym.envs.events import batch as column
from loregym.envs.events.batch import EpisodeBatch
from loregym.envs.events.decisions import Kind
from loregym.envs.events.process import DecisionProcess
from loregym.errors import LoregymError

FEATURE_LIMIT = 1e4  # the largest size of a token's feature

# A window's rows in the table of features: its mean, zeros, a row for each token, and zeros.
# The zeros stand for the neighbours of the first and last tokens.
_ROWS_BEFORE = 2
_EXTRA_ROWS = 3

# The tokens shown: the span's first, those before and after the span, and the trigger.
_TOKEN_COLUMNS = np.array([column.START, column.START, column.END, column.TRIGGER])
_TOKEN_OFFSETS = np.array([0, -1, 0, 0])

# The distance from the trigger, or without one from the window's start, is shown as its bucket.
_DISTANCE_EDGES = np.array([-20, -12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9, 13, 21])

# Envs side by side share one table, for as long as any of them lives.
_tables: WeakValueDictionary[object, NDArray[np.float32]] = WeakValueDictionary()


class Observer:
    """Makes the observations of an `EpisodeBatch` of `size` envs on these windows.

    An observation has three parts: the features of four tokens, one-hot groups that describe the
    decision, and a flag for each action taken in this pass.
    """

    def __init__(
        self,
        process: DecisionProcess,
        windows: Sequence[Window],
        encoder: str | Featurizer,
        size: int,
    ) -> None:
        texts = tuple(window.tokens for window in windows)
        self._table = _shared_table(encoder, texts)
        first_tokens = np.cumsum([_ROWS_BEFORE] + [len(text) + _EXTRA_ROWS for text in texts])
        self._row_offsets = first_tokens[:, None] + _TOKEN_OFFSETS

        action_count = len(process.actions.names)
        group_widths = {
            column.KIND: len(Kind),
            column.LAYER: MAX_LAYERS,
            column.EVENT_TYPE: len(process.schema.roles) + 1,
            column.MARK: process.marks.count,
            column.EARLIER: action_count,
            column.PREVIOUS: action_count,
            column.START: len(_DISTANCE_EDGES) + 1,  # `observe` puts the distance here
        }
        self._group_columns = np.array(list(group_widths))
        text_width = len(_TOKEN_COLUMNS) * self._table.shape[1]
        *group_starts, groups_end = text_width + np.cumsum([0, *group_widths.values()])
        width = groups_end + action_count
        self._blank_groups = np.zeros((size, groups_end - text_width), np.float32)
        # Where each group starts in the flattened observations: (envs, groups).
        self._group_starts = np.arange(size)[:, None] * width + group_starts

        in_text = np.arange(width) < text_width
        low = np.where(in_text, -FEATURE_LIMIT, 0)
        high = np.where(in_text, FEATURE_LIMIT, 1)
        self.space = Box(low.astype(np.float32), high.astype(np.float32))

    def observe(self, batch: EpisodeBatch) -> NDArray[np.float32]:
        """Return a new array of the current observations: (envs, width)."""
        now = batch.now
        tokens = now.take(_TOKEN_COLUMNS, 1)  # (envs, 4)
        rows = tokens + self._row_offsets.take(now[:, column.WINDOW], 0)
        text = self._table.take(rows, 0).reshape(len(now), -1)
        observations = np.concatenate((text, self._blank_groups, batch.used), 1)

        hot = now.take(self._group_columns, 1)  # (envs, groups)
        distances = now[:, column.START] - now[:, column.TRIGGER]
        hot[:, -1] = _DISTANCE_EDGES.searchsorted(distances, "right")
        observations.put(hot + self._group_starts, 1)
        return observations


def _shared_table(encoder: str | Featurizer, texts: Texts) -> NDArray[np.float32]:
    featurizer = load_featurizer(encoder)
    if not isinstance(encoder, str):  # A user's featurizer may change, or be unhashable.
        return _table(featurizer, texts)
    table = _tables.get((featurizer, texts))
    if table is None:
        table = _table(featurizer, texts)
        _tables[featurizer, texts] = table
    return table


def _table(featurizer: Featurizer, texts: Texts) -> NDArray[np.float32]:
    """Encode the texts into one table of features: (rows, features)."""
    features = np.asarray(featurizer.encode(texts))
    tokens = sum(map(len, texts))
    if features.ndim != 2 or len(features) != tokens:
        raise LoregymError(
            f"{featurizer!r} gave shape {features.shape} for {tokens} tokens, not one row for each"
        )
    if not -FEATURE_LIMIT <= features.min() <= features.max() <= FEATURE_LIMIT:
        raise LoregymError(
            f"{featurizer!r} gave a feature that is NaN or beyond {FEATURE_LIMIT:g} in size"
        )
    table = np.zeros((tokens + _EXTRA_ROWS * len(texts), features.shape[1]), np.float32)
    tokens_done = 0
    for index, text in enumerate(texts):
        token_features = features[tokens_done : tokens_done + len(text)]
        mean_row = tokens_done + _EXTRA_ROWS * index
        table[mean_row] = token_features.sum(0) / max(len(text), 1)
        first_row = mean_row + _ROWS_BEFORE
        table[first_row : first_row + len(text)] = token_features
        tokens_done += len(text)
    return table
