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
from loregym.envs.events.process import Process
from loregym.errors import LoregymError

FEATURE_LIMIT = 1e4
# Distances from the trigger, or without one from the window's start, fall into buckets at these
# edges.
_DISTANCES = np.array([-20, -12, -8, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9, 13, 21])
_FLAGS = np.array(
    [
        column.KIND,
        column.LAYER,
        column.EVENT_TYPE,
        column.MARK,
        column.EARLIER,
        column.PREVIOUS,
        column.START,
    ]
)
# The span's first token, the tokens before and after the span, and the trigger.
_ROWS = np.array([column.START, column.START, column.END, column.TRIGGER])
_ROW_OFFSETS = np.array([0, -1, 0, 0])

_tables: WeakValueDictionary[object, NDArray[np.float32]] = WeakValueDictionary()


class Observer:
    def __init__(
        self, process: Process, windows: Sequence[Window], encoder: str | Featurizer, size: int
    ) -> None:
        texts = tuple(window.tokens for window in windows)
        featurizer = load_featurizer(encoder)
        if isinstance(encoder, str):  # Envs side by side share one table.
            table = _tables.get((featurizer, texts))
            self._table = _tables[featurizer, texts] = (
                _table(featurizer, texts) if table is None else table
            )
        else:
            self._table = _table(featurizer, texts)
        self._rows = np.cumsum([2] + [len(text) + 3 for text in texts])[:, None] + _ROW_OFFSETS

        actions = len(process.actions.names)
        flags = (
            len(Kind),
            MAX_LAYERS,
            len(process.schema.roles) + 1,
            process.marks.count,
            actions,
            actions,
        )
        text_width = len(_ROWS) * self._table.shape[1]
        *firsts, last = text_width + np.cumsum([0, *flags, len(_DISTANCES) + 1])
        self._no_flags = np.zeros((size, last - text_width), np.float32)
        self._flag_places = np.arange(size)[:, None] * (last + actions) + firsts

        in_text = np.arange(last + actions) < text_width
        low = np.where(in_text, -FEATURE_LIMIT, 0)
        high = np.where(in_text, FEATURE_LIMIT, 1)
        self.space = Box(low.astype(np.float32), high.astype(np.float32))

    def observe(self, batch: EpisodeBatch) -> NDArray[np.float32]:  # (envs, width)
        now = batch.now
        rows = now.take(_ROWS, 1) + self._rows.take(now[:, column.WINDOW], 0)
        text = self._table.take(rows, 0).reshape(len(now), -1)
        observations = np.concatenate((text, self._no_flags, batch.used), 1)
        flags = now.take(_FLAGS, 1)
        flags[:, -1] = _DISTANCES.searchsorted(
            now[:, column.START] - now[:, column.TRIGGER], "right"
        )
        observations.put(flags + self._flag_places, 1)
        return observations


def _table(featurizer: Featurizer, texts: Texts) -> NDArray[np.float32]:
    """For each window: its mean, a row of zeros, its tokens, and a row of zeros."""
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
    table = np.zeros((tokens + 3 * len(texts), features.shape[1]), np.float32)
    first = 0
    for i, text in enumerate(texts):
        rows = features[first : first + len(text)]
        place = first + 3 * i
        table[place] = rows.sum(0) / max(len(text), 1)
        table[place + 2 : place + 2 + len(text)] = rows
        first += len(text)
    return table
